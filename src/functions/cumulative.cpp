// Running sums and products, and the product. Products are composed of multiplications, so their derivatives of
// every order need no division by an element that may be zero.
#include "core/reduction.hpp"
#include "functions/parts.hpp"

namespace catena::functions {

Variable cumsum(const Variable& x, std::optional<std::int64_t> axis) {
  if (!axis) return cumsum(flatten(x), 0);
  const int along = normalize_axis("cumsum", *axis, x.shape());
  const Dtype dtype = is_floating(x.dtype()) ? x.dtype() : Dtype::int64;
  return Operation("cumsum", {&x})
      .with(along)
      .record(detail::cumsum(x.array(), along).astype(dtype), retain_nothing,
              [along](BackwardContext& c) { return flip(cumsum(flip(c.grad_output(), along), along), along); });
}

Variable cumprod(const Variable& x, std::optional<std::int64_t> axis) {
  if (!axis) return cumprod(flatten(x), 0);
  const int along = floating_axis("cumprod", x, *axis);
  const std::int64_t size = x.shape()[along];
  Variable y = widened(x);
  for (std::int64_t factors = 1; factors < size; factors *= 2) {
    const std::int64_t rest = size - factors;
    y = concat({narrow(y, along, 0, factors), narrow(y, along, factors, rest) * narrow(y, along, 0, rest)}, along);
  }
  return cast(y, x.dtype());
}

Variable prod(const Variable& x, const ReduceOptions& options) {
  check_floating("prod", "x", x.array());
  const Ints axes = normalize_axes("prod", options.axis, x.shape());
  const Shape shape = reduced_shape(x.shape(), axes, options.keepdims);
  std::int64_t count = reduced_count(x.shape(), axes);
  if (count == 0) return sum(x, options) + 1;
  Variable y = reshape(transpose(widened(x), join(axes, other_axes(axes, x.ndim()))), {count, shape.total_size()});
  for (; count > 1; count -= count / 2) {
    const std::int64_t half = count / 2;
    const Variable pairs = narrow(y, 0, 0, half) * narrow(y, 0, half, half);
    y = count % 2 == 0 ? pairs : concat({pairs, narrow(y, 0, count - 1, 1)}, 0);
  }
  return as_dtype(reshape(y, shape), x.dtype());
}

}  // namespace catena::functions
