#include "onnx/import/operators/common.hpp"

#include <catena/functions/activation.hpp>
#include <catena/functions/normalization.hpp>

#include "functions/nn/resampled.hpp"
#include "kernels/reduction.hpp"

namespace catena::detail::importer {

Ints axes_in(const Variable& x, const Ints& axes) {
  const Ints sorted = normalize_axes("the operator", axes, x.shape());
  Ints given = axes.empty() ? sorted : axes;
  for (std::int64_t& axis : given) axis = axis_in(x, axis);
  return given;
}

void check_count(std::string_view name, std::int64_t count, std::int64_t wanted) {
  if (count != wanted) fail<ShapeError>("{} has {} entries but needs {}", name, count, wanted);
}

Variable wrapped(const Variable& indices, std::int64_t size) {
  check_integer("the operator", "an index", indices.array());
  const Variable wide = F::as_dtype(indices, Dtype::int64);
  return F::where(wide < 0, wide + size, wide);
}

Variable along(const Variable& vector, int axis, int ndim) {
  return F::reshape(vector, join(-1, F::ones_list(std::max(ndim - 1 - axis, 0))));
}

Variable padded(const Variable& x, const Ints& before, const Ints& after, const F::PadOptions& options) {
  std::vector<std::pair<std::int64_t, std::int64_t>> widths;
  Variable y = x;
  bool grows = false;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const std::int64_t size = x.shape()[axis];
    const auto clamped = [&](std::int64_t width) { return std::clamp<std::int64_t>(width, -(1LL << 40), 1LL << 40); };
    const std::int64_t total = size + clamped(before[axis]) + clamped(after[axis]);
    if (total < 0) fail<ShapeError>("it crops more than x of shape {} has", x.shape());
    const std::int64_t start = std::clamp<std::int64_t>(-clamped(before[axis]), 0, size);
    const std::int64_t stop = std::clamp(size + clamped(after[axis]), start, size);
    if (stop - start < size) y = sliced(y, axis, {start, stop});
    // A crop that is longer than x goes on into the padding of the other side.
    const std::int64_t added = total - (stop - start);
    const std::int64_t first = std::clamp<std::int64_t>(before[axis], 0, added);
    widths.emplace_back(first, added - first);
    grows = grows || added > 0;
  }
  return grows ? F::pad(y, widths, options) : y;
}

Variable from_real(const Variable& y, Dtype dtype) {
  if (is_floating(dtype)) return F::as_dtype(y, dtype);
  require_all((F::absolute(y) < 0x1p53).array(), raise_as<ValueError>, "an integer result is too large to be exact");
  return F::as_dtype(F::cast(y, Dtype::int64), dtype);
}

Scalar extreme_value(Dtype dtype, bool highest) {
  if (is_floating(dtype)) return highest ? HUGE_VAL : -HUGE_VAL;
  const std::int64_t largest = INT64_MAX >> (63 - dtype_traits(dtype).digits);
  if (highest) return largest;
  return dtype_traits(dtype).kind == 'i' ? -largest - 1 : 0;
}

Variable weighted_along(const Variable& x, int axis, const AxisWeights& weights) {
  std::int64_t taps = 1;
  for (int i = 0; i < weights.outputs(); ++i) taps = std::max(taps, weights.starts[i + 1] - weights.starts[i]);
  const Shape shape{weights.outputs(), taps};
  check_room("resampling", shape.total_size(), 2 * F::index_list_bytes);
  std::vector<std::int64_t> sources;
  std::vector<double> factors;
  for (int i = 0; i < weights.outputs(); ++i) {
    for (auto k = static_cast<int>(weights.starts[i]); k < weights.starts[i] + taps; ++k) {
      sources.push_back(k < weights.starts[i + 1] ? weights.sources[k] : 0);
      factors.push_back(k < weights.starts[i + 1] ? weights.weights[k] : 0);
    }
  }
  const Variable factor =
      make_array(factors, join(shape, F::ones_list(x.ndim() - 1 - axis))).astype(x.dtype()).to(x.device());
  // A weight of 0 would turn an infinity into NaN.
  return F::sum(F::where(factor == 0, 0, F::take(x, make_array(sources, shape, x.device()), axis) * factor),
                {.axis = axis + 1});
}

Variable layer_normalized(const Variable& x, int axis, const Variable& gamma, const Variable& beta, double eps) {
  const Shape row = F::sizes_from(x, axis);
  const Variable rows = row.ndim() == 1 ? x : F::reshape(x, join(part(x.shape(), 0, axis), row.total_size()));
  const auto is_plain = [&](const Variable& v) { return !v.defined() || (row.ndim() == 1 && v.shape() == row); };
  if (row.ndim() == 1 && is_plain(gamma) && is_plain(beta)) return F::layer_normalization(x, gamma, beta, eps);
  Variable y = F::reshape(F::layer_normalization(F::widened(rows), {}, {}, eps), x.shape());
  if (gamma.defined()) y *= F::widened(gamma);
  return F::as_dtype(beta.defined() ? y + F::widened(beta) : y, x.dtype());
}

Variable over_trailing_axes(const Variable& x, std::int64_t axis, Variable (*function)(const Variable&, std::int64_t)) {
  const int first = axis_in(x, axis);
  if (first == x.ndim() - 1) return function(x, first);
  return F::reshape(function(F::reshape(x, {product(x.shape(), 0, first), product(x.shape(), first, x.ndim())}), 1),
                    x.shape());
}

// The likeliest class has the logarithm of 1 minus the other probabilities, which a plain sum rounds away.
Variable exact_log_softmax(const Variable& x, std::int64_t axis) {
  const Variable y = F::log_softmax(F::widened(x), axis);
  const Variable is_near_one = y > -0.1;
  const Variable others = F::sum(F::where(is_near_one, 0, F::exp(y)), {axis, true});
  return F::as_dtype(F::where(is_near_one, F::log1p(-F::minimum(others, 0.5)), y), F::loss_dtype(x.dtype()));
}

Variable matrix_product(const Variable& a, const Variable& b) {
  return is_floating(a.dtype()) ? F::matmul(a, b) : from_real(F::matmul(as_real(a), as_real(b)), a.dtype());
}

}  // namespace catena::detail::importer
