#include "core/reduction.hpp"

#include <catena/functions/reduction.hpp>

#include "functions/common.hpp"

namespace catena::functions {
namespace {

// A reduced variable with its axes put back, with size 1.
Variable unreduced(const Variable& y, const BackwardContext& context, const Ints& axes) {
  return reshape(y, reduced_shape(context.input_shape(0), axes, true));
}

}  // namespace

Variable sum(const Variable& x, const ReduceOptions& options) {
  const Ints axes = normalize_axes("sum", options.axis, x.shape());
  return Operation("sum", {&x})
      .record(reduce(Reduction::sum, x.array(), axes, options.keepdims), retain_nothing, [axes](BackwardContext& c) {
        return broadcast_to(unreduced(c.grad_output(), c, axes), c.input_shape(0));
      });
}

Variable mean(const Variable& x, const ReduceOptions& options) {
  check_floating("mean", "x", x.array());
  const Ints axes = normalize_axes("mean", options.axis, x.shape());
  const std::int64_t count = reduced_count(x.shape(), axes);
  Operation operation("mean", {&x});
  const Array total = reduce(Reduction::sum, x.array(), axes, options.keepdims, accumulator_dtype(x.dtype()));
  return operation.record(map(Formula::divide, {total, Scalar(count)}, x.dtype()), retain_nothing,
                          [axes, count](BackwardContext& c) {
                            return broadcast_to(unreduced(c.grad_output() / count, c, axes), c.input_shape(0));
                          });
}

Variable max(const Variable& x, const ReduceOptions& options) {
  const Ints axes = normalize_axes("max", options.axis, x.shape());
  if (reduced_count(x.shape(), axes) == 0)
    fail<ShapeError>("max: axes {} of shape {} hold no element", axes, x.shape());
  return Operation("max", {&x})
      .record(reduce(Reduction::max, x.array(), axes, options.keepdims), retain_inputs | retain_output,
              [axes](BackwardContext& c) {
                const Array is_largest =
                    map(Formula::equal, {c.input(0).array(), unreduced(c.output(), c, axes).array()});
                return masked(is_largest, broadcast_to(unreduced(c.grad_output(), c, axes), c.input_shape(0)));
              });
}

Variable sum_to(const Variable& x, const Shape& shape) {
  if (!broadcasts_to(shape, x.shape())) {
    fail<ShapeError>("sum_to: x has shape {}, which is no broadcast of {}", x.shape(), shape);
  }
  return Operation("sum_to", {&x})
      .record(reduce(Reduction::sum, x.array(), broadcast_axes(shape, x.shape()), true).reshape(shape), retain_nothing,
              [](BackwardContext& c) { return broadcast_to(c.grad_output(), c.input_shape(0)); });
}

}  // namespace catena::functions
