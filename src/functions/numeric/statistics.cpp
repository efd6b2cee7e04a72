// The standard deviation, norms and the median.
#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/sorting.hpp>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

Variable root_of(const char* label, const Variable& squares) {
  return elementwise(label, [](E square) { return root(square); }, squares);
}

// The norm of x / unit, times unit. The unit is the magnitude that dominates the sum, so no power overflows.
Variable scaled_norm(const Variable& x, double p, const ReduceOptions& over) {
  const Variable sizes = absolute(x);
  const Variable extreme = (p > 0 ? max : min)(sizes.detach(), over);
  const Variable unit = elementwise("norm", [](E v) { return where((v == 0) | (v == infinity), 1, v); }, extreme);
  const auto power = [](E v, E exponent) { return where((v == 0) & (exponent > 0), 0, pow(v, exponent)); };
  if (p == 2) return root_of("norm", summed_squares(x / unit, over)) * unit;
  return elementwise("norm", power, sum(elementwise("norm", power, sizes / unit, p), over), 1 / p) * unit;
}

Variable norm_over(const Variable& x, double p, const ReduceOptions& over) {
  if (p == 0) return cast(sum(x != 0, over), x.dtype());
  if (p == 1 || x.size() == 0) return sum(absolute(x), over);
  if (std::isinf(p)) return (p > 0 ? max : min)(absolute(x), over);
  // On the host it is cheap to check whether the plain squares are in range.
  if (p == 2 && x.device().is_host() && may_fuse_layers()) {
    const Variable squares = summed_squares(x, over);
    const auto fits = [&](Reduction extreme) {
      return squares_are_in_range(reduce_all(extreme, squares.array()).item<double>());
    };
    if (fits(Reduction::min) && fits(Reduction::max)) return sqrt(squares);
  }
  return scaled_norm(x, p, over);
}

}  // namespace

Variable stddev(const Variable& x, const VarOptions& options) {
  check_floating("stddev", "x", x.array());
  normalize_axes("stddev", options.axis, x.shape());
  return as_dtype(root_of("stddev", var(widened(x), options)), loss_dtype(x.dtype()));
}

Variable norm(const Variable& x, const NormOptions& options) {
  check_floating("norm", "x", x.array());
  if (std::isnan(options.ord)) fail<ValueError>("norm: ord is NaN");
  const Ints axes = normalize_axes("norm", options.axis, x.shape());
  const Variable y = norm_over(widened(x), options.ord, {axes, true});
  return as_dtype(reshape(y, reduced_shape(x.shape(), axes, options.keepdims)), loss_dtype(x.dtype()));
}

Variable median(const Variable& x, const ReduceOptions& options) {
  check_floating("median", "x", x.array());
  const Ints axes = normalize_axes("median", options.axis, x.shape());
  const std::int64_t count = reduced_count(x.shape(), axes);
  if (count == 0) fail<ShapeError>("median: axes {} of shape {} hold no element", axes, x.shape());
  const Variable rows = reshape(transpose(x, join(other_axes(axes, x.ndim()), axes)), {x.size() / count, count});
  // NaN sorts last, so the last element shows whether there is one.
  const Variable places = take(argsort(rows), indices_on(x.device(), {(count - 1) / 2, count / 2, count - 1}), 1);
  const std::vector<Variable> picks = split_axis(take_along_axis(rows, places, 1), 3, 1);
  const auto middle = [](E low, E high, E last) { return where(isnan(last), last, 0.5 * low + 0.5 * high); };
  return reshape(elementwise("median", middle, picks[0], picks[1], picks[2]),
                 reduced_shape(x.shape(), axes, options.keepdims));
}

// A scan in steps that double: after each, every element holds the sum of twice as many before it.
Variable logcumsumexp(const Variable& x, std::int64_t axis) {
  const int along = floating_axis("logcumsumexp", x, axis);
  const auto log_add = [](E a, E b) {
    const Expr high = where(a > b, a, b);
    const Expr low = where(a > b, b, a);
    return where((abs(high) == infinity) & !isnan(low), high, high + log1p(exp(low - high)));
  };
  const std::int64_t size = x.shape()[along];
  Variable y = widened(x);
  for (std::int64_t gap = 1; gap < size; gap *= 2) {
    const Variable sums =
        elementwise("logcumsumexp", log_add, narrow(y, along, 0, size - gap), narrow(y, along, gap, size - gap));
    y = concat({narrow(y, along, 0, gap), sums}, along);
  }
  return as_dtype(y, loss_dtype(x.dtype()));
}

}  // namespace catena::functions
