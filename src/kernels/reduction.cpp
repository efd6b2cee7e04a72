#include "kernels/reduction.hpp"

#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/core/error.hpp>
#include <cmath>

#include "array/layout.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"
#include "kernels/layers/selection.hpp"
#include "kernels/layers/softmax.hpp"

namespace catena::detail {
namespace {

// Returns the largest magnitude over `axes`, and the sum of the squares of x divided by it, which cannot overflow.
std::pair<Array, Array> relative_squares(const Array& x, const Ints& axes) {
  const Dtype dtype = accumulator_dtype(x.dtype());
  const Array largest = reduce(Reduction::max, map(Formula::absolute, {x}), axes, true, dtype);
  return {largest, reduce(Reduction::sum, map(Formula::relative_square, {x, largest}, dtype), axes, true)};
}

// Exchanges an axis with the last one.
Array swapped_with_last(const Array& x, int axis) {
  Ints order = iota(x.ndim());
  std::swap(order[axis], order[-1]);
  return axis == x.ndim() - 1 ? x : x.transpose(order);
}

// The lines of x along an axis, as the rows of a contiguous matrix in the accumulator dtype.
Array sortable_rows(const Array& x, int axis) {
  return swapped_with_last(x, axis).astype(accumulator_dtype(x.dtype())).reshape({-1, x.shape()[axis]}).contiguous();
}

}  // namespace

Shape reduced_shape(const Shape& shape, const Ints& axes, bool keepdims) {
  Shape result;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!axes.contains(axis)) {
      result.push_back(shape[axis]);
    } else if (keepdims) {
      result.push_back(1);
    }
  }
  return result;
}

std::int64_t reduced_count(const Shape& shape, const Ints& axes) {
  std::int64_t count = 1;
  for (const std::int64_t axis : axes) count *= shape[axis];
  return count;
}

Ints broadcast_axes(const Shape& shape, const Shape& larger) {
  const int added = larger.size() - shape.size();
  Ints axes = iota(added);
  for (int axis = added; axis < larger.size(); ++axis) {
    if (shape[axis - added] != larger[axis]) axes.push_back(axis);
  }
  return axes;
}

Array reduce(Reduction reduction, const Array& x, const Ints& axes, bool keepdims, std::optional<Dtype> dtype) {
  const bool counts = reduction == Reduction::argmax || (reduction == Reduction::sum && !is_floating(x.dtype()));
  Array out =
      allocate(reduced_shape(x.shape(), axes, keepdims), dtype.value_or(counts ? Dtype::int64 : x.dtype()), x.device());
  if (x.size() == 0) {
    out.fill(0);
  } else {
    launch<&Backend::reduce>("reduce", x.device(), reduction, x, axes, Written{out});
  }
  return out;
}

Array reduce_all(Reduction reduction, const Array& x, std::optional<Dtype> dtype) {
  return reduce(reduction, x, iota(x.ndim()), false, dtype);
}

bool has_finite_sum(const Array& x) { return std::isfinite(reduce_all(Reduction::sum, x).item<double>()); }

bool squares_are_finite(const Array& x) {
  if (thread_context.recording == nullptr) return has_finite_sum(x);
  const Array sum = reduce_all(Reduction::sum, x);
  const bool is_finite = [&] {
    const Unrecorded hidden;
    return std::isfinite(sum.item<double>());
  }();
  if (is_finite) {
    require_finite(sum, raise_as<ValueError>,
                   "static_graph: a variance or a norm is NaN or has overflowed, which only an eager step can handle");
  } else {
    refuse_recording("a variance or a norm in it is NaN or has overflowed");
  }
  return is_finite;
}

void require_finite(const Array& number, Raise raise, const std::string& message) {
  launch<&Backend::require_finite>("require_finite", number.device(), number, raise, message);
}

void require_all(const Array& condition, Raise raise, const std::string& message) {
  if (condition.size() == 0) return;
  // 1 / least is infinite exactly if an element is zero.
  const Array least = reduce_all(Reduction::min, condition.astype(Dtype::bool_));
  require_finite(map(Formula::divide, {1.0, least}, Dtype::float32), raise, message);
}

Array sum_of_products(const Array& a, const Array& b, const Ints& axes) {
  // For fewer elements, setting up the fast kernel takes longer than writing the products.
  constexpr std::int64_t fewest = 1 << 13;
  if (a.size() >= fewest && reduced_count(a.shape(), axes) >= 16 && a.device().is_host()) {
    Array fast = launch<&Backend::centered_sums>("centered_sums", a.device(), a, b, Array(), axes).second;
    if (fast.defined()) return fast;
  }
  return reduce(Reduction::sum, map(Formula::multiply, {a, b}, accumulator_dtype(a.dtype())), axes, true);
}

Array sum_of_squares(const Array& x) { return sum_of_products(x, x, iota(x.ndim())).reshape({}); }

Array l2_norm(const Array& x, double unit) {
  if (x.device().is_host()) {
    const Array squares = sum_of_squares(x);
    const auto total = squares.item<double>();
    if (squares_are_in_range(total)) return full_like(squares, std::sqrt(total) * unit);
  }
  const auto [largest, squares] = relative_squares(x, iota(x.ndim()));
  return (largest * unit * map(Formula::sqrt, {squares})).reshape({});
}

Array piece_norms(std::span<const Operand> arrays, double unit, Raise raise, const std::string& messages) {
  const Device device = arrays.empty() ? Device() : arrays[0].array->device();
  if (device.is_host() || std::ranges::any_of(arrays, [&](const Operand& x) { return x.array->device() != device; }))
    return {};
  return launch<&Backend::piece_norms>("piece_norms", device, arrays, unit, raise, messages);
}

ChannelSums moments(const Array& x, const Ints& axes) {
  if (ChannelSums fast = launch<&Backend::moments>("moments", x.device(), x, axes); fast.first.defined()) return fast;
  const Dtype dtype = accumulator_dtype(x.dtype());
  const std::int64_t count = reduced_count(x.shape(), axes);
  const Array mean = reduce(Reduction::sum, x, axes, true, dtype) / count;
  const Array centered = map(Formula::subtract, {x, mean}, dtype);
  return {mean, reduce(Reduction::sum, centered * centered, axes, true) / count};
}

Array inverse_stddev(const Array& x, const Ints& axes, const ChannelSums& statistics, double eps) {
  const auto& [mean, variance] = statistics;
  Array inverse = map(Formula::inverse_stddev, {variance, eps});
  if (!x.device().is_host() || squares_are_finite(variance)) return inverse;
  const auto [largest, squares] = relative_squares(map(Formula::subtract, {x, mean}, mean.dtype()), axes);
  const Array rescaled = map(Formula::inverse_stddev, {squares / reduced_count(x.shape(), axes), 0.0}) / largest;
  return map(Formula::select, {inverse, inverse, rescaled});
}

ChannelSums centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes) {
  ChannelSums fast = launch<&Backend::centered_sums>("centered_sums", x.device(), gy, x, mean, axes);
  if (fast.first.defined()) return fast;
  const Dtype dtype = accumulator_dtype(x.dtype());
  const Array products = map(Formula::normalize, {x, mean, gy, 0.0}, dtype);
  return {reduce(Reduction::sum, gy, axes, true, dtype), reduce(Reduction::sum, products, axes, true)};
}

Array softmax(const Array& x, int axis, bool logarithm) {
  if (x.size() == 0) return allocate_like(x);
  if (Array fast = launch<&Backend::softmax>("softmax", x.device(), x, axis, logarithm); fast.defined()) return fast;
  const Array shifted =
      map(Formula::subtract, {x, reduce(Reduction::max, x, axis, true)}, accumulator_dtype(x.dtype()));
  const Array powers = map(Formula::exp, {shifted});
  const Array total = reduce(Reduction::sum, powers, axis, true);
  return logarithm ? map(Formula::subtract, {shifted, map(Formula::log, {total})}, x.dtype())
                   : map(Formula::divide, {powers, total}, x.dtype());
}

SoftmaxSums softmax_sums(const Array& x, const Ints& axes, bool with_spread) {
  const Arrays fast = launch<&SoftmaxKernels::softmax_sums>("softmax_sums", x.device(), x, axes, with_spread);
  if (!fast.empty()) return {fast[0], fast[1], fast[2]};
  const Dtype dtype = accumulator_dtype(x.dtype());
  const Array largest = reduce(Reduction::max, x, axes, true, dtype);
  return {largest, reduce(Reduction::sum, map(Formula::weigh_exp, {x, largest, 1.0, 0.0}, dtype), axes, true),
          with_spread ? reduce(Reduction::sum, map(Formula::subtract, {x, largest}, dtype), axes, true) : Array()};
}

Array cumsum(const Array& x, int axis) {
  Array sums = x.astype(accumulator_dtype(x.dtype()));
  if (Array fast = launch<&Backend::cumsum>("cumsum", x.device(), sums, axis); fast.defined()) return fast;
  // Each pass doubles the number of terms in every sum.
  sums = sums.copy();
  for (std::int64_t terms = 1; terms < x.shape()[axis]; terms *= 2) {
    sums.slice(axis, {.start = terms}) += sums.slice(axis, {.stop = -terms});
  }
  return sums;
}

Array argsort(const Array& x, int axis, bool descending) {
  const Array positions = allocate(swapped_with_last(x, axis).shape(), Dtype::int64, x.device());
  if (x.size() > 0) {
    const Array rows = sortable_rows(x, axis);
    launch<&Backend::argsort>("argsort", x.device(), rows, Written{positions.reshape(rows.shape())}, descending);
  }
  return swapped_with_last(positions, axis);
}

Array select_first(const Array& x, int axis, std::int64_t count, bool descending) {
  Shape shape = swapped_with_last(x, axis).shape();
  shape[-1] = count;
  if (shape.total_size() == 0) return swapped_with_last(allocate(shape, Dtype::int64, x.device()), axis);
  const Array rows = sortable_rows(x, axis);
  Array positions = launch<&SelectionKernels::select_first>("select_first", x.device(), rows, count, descending);
  if (!positions.defined()) positions = argsort(rows, 1, descending).slice(1, {0, count}).copy();
  return swapped_with_last(positions.reshape(shape), axis).contiguous();
}

}  // namespace catena::detail
