// cumsum, cumprod and prod. The derivatives of a product never divide by a factor, which may be zero. No partial
// product overflows or underflows on the way to a result that is in range.
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <numbers>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/layers/products.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// a * b for equal shapes. Unlike with the operator, a factor of 0 gives a gradient of 0 even if the incoming gradient
// has overflowed.
Variable partial_product(const Variable& a, const Variable& b) {
  const auto rule = [](int other) {
    return [other](BackwardContext& c) {
      const auto formula = [](E gy, E factor) { return where((factor == 0) & !(abs(gy) < infinity), 0, gy * factor); };
      return elementwise("product_grad", formula, c.grad_output(), c.input(other));
    };
  };
  return Operation("multiply", {&a, &b}).record(a.array() * b.array(), retain_crosswise(a, b), rule(1), rule(0));
}

// x * 2^exponent, in two steps because that power alone may be out of range.
Variable times_power_of_two(const Variable& x, const Variable& exponent) {
  const double most = x.dtype() == Dtype::float64 ? 1000 : 120;
  const auto half = [](E e, E round_up, E limit) {
    return pow(2, minimum(maximum(floor(0.5 * (e + round_up)), -limit), limit));
  };
  return x * elementwise("power_of_two", half, exponent, 0, most) *
         elementwise("power_of_two", half, exponent, 1, most);
}

// The binary exponent of each running product, as a constant. Zeros and infinities count as 1.
Variable running_exponents(const Variable& x) {
  const NoBackprop no_graph;
  const auto bits = [](E v) { return where((abs(v) > 0) & (abs(v) < infinity), log(abs(v)) * std::numbers::log2e, 0); };
  return floor(cumsum(elementwise("binary_logarithm", bits, x), 1));
}

// The composite for running products along axis 1. It first scales the factors by powers of two, which is exact, so
// that the product of any run of neighbours is near 1. The factors can then be multiplied in any grouping, which takes
// a logarithmic number of steps.
Variable products_by_parts(const Variable& x, bool only_last) {
  const std::int64_t size = x.shape()[1];
  const Variable exponents = running_exponents(x);
  const Variable earlier = concat({narrow(exponents, 1, 0, 1) * 0, narrow(exponents, 1, 0, size - 1)}, 1);
  Variable y = times_power_of_two(x, earlier - exponents);
  if (only_last) {
    for (std::int64_t count = size; count > 1; count -= count / 2) {
      const Variable pairs = partial_product(y[{Slice{}, Slice{0, count - 1, 2}}], y[{Slice{}, Slice{1, count, 2}}]);
      y = count % 2 == 0 ? pairs : concat({pairs, narrow(y, 1, count - 1, 1)}, 1);
    }
    return times_power_of_two(y, narrow(exponents, 1, size - 1, 1));
  }
  for (std::int64_t factors = 1; factors < size; factors *= 2) {
    const std::int64_t rest = size - factors;
    y = concat({narrow(y, 1, 0, factors), partial_product(narrow(y, 1, factors, rest), narrow(y, 1, 0, rest))}, 1);
  }
  return times_power_of_two(y, exponents);
}

// The fused operation behind cumprod and prod. Its input has three axes, and the products run along the middle one.
struct RunningProducts {
  static constexpr Retain retain = retain_inputs | retain_output;

  Variables composite(VariableSpan x) const { return {products_by_parts(x[0], only_last)}; }
  static bool supports(VariableSpan x) { return has_kernels<ProductKernels>(x[0]); }

  Arrays forward(VariableSpan x) const {
    return {launch<&ProductKernels::running_products>("running_products", x[0].device(), x[0].array(), only_last)};
  }

  static Arrays backward(const BackwardContext& c) {
    const Array x = c.input(0).array();
    return {launch<&ProductKernels::running_products_grad>("running_products_grad", x.device(), x, c.output().array(),
                                                           c.grad_output().array())};
  }

  bool only_last;
};

// The running products over the axes [first, end), or only the last product. The result has three axes: those before
// `first`, those in the range and those after it, each merged into one.
Variable running_products(const char* name, const Variable& given, int first, int end, bool only_last) {
  const Shape& shape = given.shape();
  const Variable x = reshape(widened(given),
                             {product(shape, 0, first), product(shape, first, end), product(shape, end, shape.ndim())});
  return x.shape()[1] <= 1 ? x : apply_fused(name, RunningProducts{only_last}, {x})[0];
}

}  // namespace

Variable cumsum(const Variable& x, std::optional<std::int64_t> axis) {
  if (!axis) return cumsum(flatten(x), 0);
  const int along = normalize_axis("cumsum", *axis, x.shape());
  const Dtype dtype = is_floating(x.dtype()) ? x.dtype() : Dtype::int64;
  return Operation("cumsum", {&x})
      .with<attr::Axis>(along)
      .record(detail::cumsum(x.array(), along).astype(dtype), retain_nothing,
              [along](BackwardContext& c) { return flip(cumsum(flip(c.grad_output(), along), along), along); });
}

Variable cumprod(const Variable& x, std::optional<std::int64_t> axis) {
  if (!axis) return cumprod(flatten(x), 0);
  const int along = floating_axis("cumprod", x, *axis);
  return as_dtype(reshape(running_products("cumprod", x, along, along + 1, false), x.shape()), x.dtype());
}

Variable prod(const Variable& x, const ReduceOptions& options) {
  check_floating("prod", "x", x.array());
  const Ints axes = normalize_axes("prod", options.axis, x.shape());
  const Shape shape = reduced_shape(x.shape(), axes, options.keepdims);
  if (reduced_count(x.shape(), axes) == 0) return sum(x, options) + 1;
  const bool are_neighbours = axes.empty() || axes[-1] - axes[0] + 1 == axes.size();
  const int first = are_neighbours && !axes.empty() ? static_cast<int>(axes[0]) : 0;
  const Variable gathered = are_neighbours ? x : transpose(x, join(axes, other_axes(axes, x.ndim())));
  const Variable y = running_products("prod", gathered, first, first + axes.size(), true);
  return as_dtype(reshape(y, shape), x.dtype());
}

}  // namespace catena::functions
