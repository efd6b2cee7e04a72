#include "kernels/reduction.hpp"

#include <catena/functions/reduction.hpp>
#include <tuple>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/layers/softmax.hpp"

namespace catena::functions {
namespace {

// Reshapes the result of a reduction, or its gradient, so that the reduced axes are back with size 1.
Variable unreduced(const Variable& y, const BackwardContext& context, const Ints& axes) {
  return reshape(y, reduced_shape(context.input_shape(0), axes, true));
}

// Normalizes the axes of a reduction that has no result for zero elements, and throws if they hold none.
Ints occupied_axes(std::string_view operation, const Ints& given, const Shape& shape) {
  Ints axes = normalize_axes(operation, given, shape);
  if (reduced_count(shape, axes) == 0)
    fail<ShapeError>("{}: axes {} of shape {} hold no element", operation, axes, shape);
  return axes;
}

// Implements max and min. At a tie, every extreme element gets the whole gradient.
Variable extreme(const char* label, Reduction reduction, const Variable& x, const ReduceOptions& options) {
  const Ints axes = occupied_axes(label, options.axis, x.shape());
  return Operation(label, {&x})
      .with<attr::Axes>(axes)
      .record(reduce(reduction, x.array(), axes, options.keepdims), retain_inputs | retain_output,
              [axes](BackwardContext& c) -> Variable {
                const Array input = c.input(0).array();
                const Array y = unreduced(c.output(), c, axes).array();
                const Variable gy = unreduced(c.grad_output(), c, axes);
                if (!records_graph()) return map(Formula::extreme_grad, {input, y, gy.array()});
                return masked(map(Formula::equal, {input, y}), broadcast_to(gy, input.shape()));
              });
}

// The first element along the axes, as a constant.
Variable first_along(Variable x, const Ints& axes) {
  const NoBackprop no_graph;
  for (const std::int64_t axis : axes)
    x = narrow(x, static_cast<int>(axis), 0, std::min<std::int64_t>(x.shape()[axis], 1));
  return x;
}

// Computes the sum of the squared distances from the mean, divided by `divisor`. x must be float32 or float64.
// It is a fused operation, which uses the kernel for moments where it can.
struct Variance {
  static constexpr Retain retain = retain_inputs;

  Variables composite(VariableSpan x) const {
    // Subtracting the first element gives equal values a mean of exactly 0, however large they are.
    const Variable offsets = x[0] - first_along(x[0], over.axis);
    // Each term is divided before the sum, because the sum could overflow where the variance does not.
    const auto term = [](E v, E center, E count) { return (v - center) * ((v - center) / count); };
    return {sum(elementwise("var", term, offsets, mean(offsets, {over.axis, true}), divisor), over)};
  }

  // Only the moments show whether they overflow, so they are computed here. A GPU is left out, as it would have to
  // wait.
  bool supports(VariableSpan x) {
    if (!x[0].device().is_host()) return false;
    std::tie(average, biased) = launch<&Backend::moments>("moments", x[0].device(), x[0].array(), over.axis);
    return biased.defined() && squares_are_finite(biased);
  }

  Arrays forward(VariableSpan x) {
    const Shape& shape = x[0].shape();
    const double correction = static_cast<double>(reduced_count(shape, over.axis)) / static_cast<double>(divisor);
    return {(std::exchange(biased, {}) * correction).reshape(reduced_shape(shape, over.axis, over.keepdims))};
  }

  Arrays backward(const BackwardContext& c) const {
    const Array slope = c.grad_output().array().reshape(average.shape()) * (2 / static_cast<double>(divisor));
    return {map(Formula::normalize, {c.input(0).array(), average, slope, 0.0})};
  }

  ReduceOptions over;
  std::int64_t divisor;
  Array average = {};
  Array biased = {};  // the variance with the divisor of the moments kernel
};

struct SummedSquares {
  static constexpr Retain retain = retain_inputs;

  Variables composite(VariableSpan x) const { return {sum(x[0] * x[0], over)}; }
  static bool supports(VariableSpan x) { return x[0].dtype() == accumulator_dtype(x[0].dtype()); }

  Arrays forward(VariableSpan x) const {
    const Array& values = x[0].array();
    return {
        sum_of_products(values, values, over.axis).reshape(reduced_shape(values.shape(), over.axis, over.keepdims))};
  }

  Arrays backward(const BackwardContext& c) const {
    return {map(Formula::product_times, {c.input(0).array(), unreduced(c.grad_output(), c, over.axis).array(), 2.0})};
  }

  ReduceOptions over;
};

}  // namespace

Variable unbroadcast_product(const Variable& a, const Variable& b, const BackwardContext& context, int input) {
  const Shape& shape = context.input_shape(input);
  if (a.shape() == shape || a.shape() != b.shape() || records_graph()) return unbroadcast(a * b, context, input);
  return sum_of_products(a.array(), b.array(), broadcast_axes(shape, a.shape())).reshape(shape).astype(a.dtype());
}

Variable summed_squares(const Variable& x, const ReduceOptions& options) {
  const SummedSquares fused{{normalize_axes("sum", options.axis, x.shape()), options.keepdims}};
  return apply_fused("summed_squares", fused, {x})[0];
}

Variable sum(const Variable& x, const ReduceOptions& options) {
  if (autocast_widens(x)) return sum(widened(x), options);
  const Ints axes = normalize_axes("sum", options.axis, x.shape());
  return Operation("sum", {&x})
      .with<attr::Axes>(axes)
      .record(reduce(Reduction::sum, x.array(), axes, options.keepdims), retain_nothing, [axes](BackwardContext& c) {
        return broadcast_to(unreduced(c.grad_output(), c, axes), c.input_shape(0));
      });
}

Variable mean(const Variable& x, const ReduceOptions& options) {
  if (autocast_widens(x)) return mean(widened(x), options);
  check_floating("mean", "x", x.array());
  const Ints axes = normalize_axes("mean", options.axis, x.shape());
  const std::int64_t count = reduced_count(x.shape(), axes);
  Operation operation("mean", {&x});
  operation.with<attr::Axes>(axes);
  const Array total = reduce(Reduction::sum, x.array(), axes, options.keepdims, accumulator_dtype(x.dtype()));
  return operation.record(map(Formula::divide, {total, Scalar(count)}, x.dtype()), retain_nothing,
                          [axes, count](BackwardContext& c) {
                            return broadcast_to(unreduced(c.grad_output() / count, c, axes), c.input_shape(0));
                          });
}

Variable max(const Variable& x, const ReduceOptions& options) { return extreme("max", Reduction::max, x, options); }

Variable min(const Variable& x, const ReduceOptions& options) { return extreme("min", Reduction::min, x, options); }

Variable logsumexp(const Variable& x, const ReduceOptions& options) {
  constexpr const char* name = "logsumexp";
  check_floating(name, "x", x.array());
  if (detail::is_narrow_float(x.dtype())) return as_dtype(logsumexp(widened(x), options), loss_dtype(x.dtype()));
  const Ints axes = occupied_axes(name, options.axis, x.shape());
  Operation operation(name, {&x});
  operation.with<attr::Axes>(axes);
  const SoftmaxSums sums = softmax_sums(x.array(), axes, false);
  const Array& top = sums.largest;
  // Where the largest element is infinite, it is the result.
  static const ElementwiseKernel defined_total(
      "logsumexp_total", [](E sum, E largest) { return where(abs(largest) == infinity, 1, sum); });
  const Array total = defined_total(sums.total, top);
  const Array y = top + map(Formula::log, {total});
  // The gradient is the softmax of x. Computing it as exp(x - y) would be wrong for a large x, where log(total) is lost
  // in the rounding of y.
  const auto rule = [axes, top, total](BackwardContext& c) {
    const auto term = [](E v, E largest) { return where(largest == -infinity, 1, exp(v - largest)); };
    const auto formula = [](E v, E largest, E share) {
      return where(largest == -infinity, 0, share * exp(v - largest));
    };
    const Variable divisor = is_backprop_enabled()
                                 ? sum(elementwise("logsumexp_term", term, c.input(0), top), {axes, true})
                                 : Variable(total);
    return elementwise("logsumexp_grad", formula, c.input(0), top, unreduced(c.grad_output(), c, axes) / divisor);
  };
  return operation.record(y.reshape(reduced_shape(x.shape(), axes, options.keepdims)), retain_inputs, rule);
}

Variable argmax(const Variable& x, std::optional<std::int64_t> axis) {
  const Ints axes = occupied_axes("argmax", axis ? Ints(*axis) : Ints(), x.shape());
  return Operation("argmax", {&x}).with<attr::Axes>(axes).constant(reduce(Reduction::argmax, x.array(), axes, false));
}

Variable argmin(const Variable& x, std::optional<std::int64_t> axis) {
  const Ints axes = occupied_axes("argmin", axis ? Ints(*axis) : Ints(), x.shape());
  Operation operation("argmin", {&x});
  operation.with<attr::Axes>(axes);
  // Negating the lowest integer would overflow, so integers are reversed as -1 - x.
  const Array reversed = is_floating(x.dtype()) ? -x.array() : -1 - x.array().astype(Dtype::int64);
  return operation.constant(reduce(Reduction::argmax, reversed, axes, false));
}

Variable sum_to(const Variable& x, const Shape& shape) {
  if (!broadcasts_to(shape, x.shape())) {
    fail<ShapeError>("sum_to: x has shape {}, which is no broadcast of {}", x.shape(), shape);
  }
  return Operation("sum_to", {&x})
      .record(reduce(Reduction::sum, x.array(), broadcast_axes(shape, x.shape()), true).reshape(shape), retain_nothing,
              [](BackwardContext& c) { return broadcast_to(c.grad_output(), c.input_shape(0)); });
}

Variable average(const Variable& x, const AverageOptions& options) {
  constexpr const char* name = "average";
  check_floats(name, {{"x", x}, {"weights", options.weights}});
  const ReduceOptions over{normalize_axes(name, options.axis, x.shape()), options.keepdims};
  if (!handle_of(options.weights)) return mean(x, over);
  Variable weights = widened(options.weights);
  if (weights.shape() != x.shape()) {
    if (over.axis.size() != 1 || weights.shape() != Shape{x.shape()[over.axis[0]]}) {
      fail<ShapeError>("{}: weights has shape {} but must have that of x, {}, or be a vector along the only axis", name,
                       weights.shape(), x.shape());
    }
    weights =
        reshape(weights, join(join(ones_list(over.axis[0]), weights.size()), ones_list(x.ndim() - 1 - over.axis[0])));
  }
  return as_dtype(sum(widened(x) * weights, over) / sum(weights, over), loss_dtype(x.dtype()));
}

Variable var(const Variable& x, const VarOptions& options) {
  check_floating("var", "x", x.array());
  check_not_negative("var", "ddof", static_cast<double>(options.ddof));
  const Ints axes = normalize_axes("var", options.axis, x.shape());
  const std::int64_t divisor = reduced_count(x.shape(), axes) - options.ddof;
  const Variance variance{{axes, options.keepdims}, std::max<std::int64_t>(divisor, 1)};
  const Variable y = apply_fused("var", variance, {widened(x)})[0];
  return as_dtype(divisor > 0 ? y : y / 0, loss_dtype(x.dtype()));
}

Variable batch_l2_norm_squared(const Variable& x) {
  check_floating("batch_l2_norm_squared", "x", x.array());
  check_min_ndim("batch_l2_norm_squared", "x", x.array(), 2);
  return as_dtype(summed_squares(widened(x), {.axis = part(iota(x.ndim()), 1, x.ndim())}), loss_dtype(x.dtype()));
}

}  // namespace catena::functions
