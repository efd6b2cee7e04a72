#include <catena/functions/activation.hpp>
#include <catena/functions/math.hpp>

#include "functions/elementwise.hpp"
#include "kernels/launch.hpp"
#include "kernels/layers/softmax.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// Each gradient is one fused pass, and a function in its own right for the sake of higher derivatives.

Variable leaky_relu_grad(const Variable& x, const Variable& gy, double slope) {
  return Operation("leaky_relu_grad", {&gy, &x})
      .record(map(Formula::leaky_relu_grad, {x.array(), gy.array(), slope}), retain_input(1),
              [slope](BackwardContext& c) { return leaky_relu_grad(c.input(1).detach(), c.grad_output(), slope); });
}

Variable sigmoid_grad(const Variable& y, const Variable& gy) {
  return Operation("sigmoid_grad", {&y, &gy})
      .record(
          map(Formula::sigmoid_grad, {y.array(), gy.array()}), retain_inputs,
          [](BackwardContext& c) { return c.grad_output() * c.input(1) * (1 - 2 * c.input(0)); },
          [](BackwardContext& c) { return sigmoid_grad(c.input(0), c.grad_output()); });
}

Variable tanh_grad(const Variable& y, const Variable& gy) {
  return Operation("tanh_grad", {&y, &gy})
      .record(
          map(Formula::tanh_grad, {y.array(), gy.array()}), retain_inputs,
          [](BackwardContext& c) { return c.grad_output() * c.input(1) * c.input(0) * -2; },
          [](BackwardContext& c) { return tanh_grad(c.input(0), c.grad_output()); });
}

}  // namespace

Variable masked(const Variable& mask, const Variable& x) {
  const Variable constant = requires_grad(mask) ? mask.detach() : mask;
  return Operation("masked", {&x, &constant})
      .record(map(Formula::relu_grad, {mask.array(), x.array()}, x.dtype()), retain_input(1),
              [](BackwardContext& c) { return masked(c.input(1), c.grad_output()); });
}

Variable relu(const Variable& x) { return elementwise(Formula::relu, x, retain_output, masked, Formula::relu_grad); }

Variable leaky_relu(const Variable& x, double slope) {
  check_floating("leaky_relu", "x", x.array());
  return Operation("leaky_relu", {&x})
      .with_number(1, slope)
      .record(map(Formula::leaky_relu_grad, {x.array(), x.array(), slope}), retain_inputs,
              [slope](BackwardContext& c) { return leaky_relu_grad(c.input(0).detach(), c.grad_output(), slope); });
}

Variable sigmoid(const Variable& x) {
  return elementwise(Formula::sigmoid, x, retain_output, sigmoid_grad, Formula::sigmoid_grad);
}

Variable tanh(const Variable& x) { return elementwise(Formula::tanh, x, retain_output, tanh_grad, Formula::tanh_grad); }

Variable softmax_grad(const Variable& y, const Variable& gy, int axis, bool logarithm) {
  if (!records_graph()) {
    Array gx =
        launch<&SoftmaxKernels::softmax_grad>("softmax_grad", y.device(), y.array(), gy.array(), axis, logarithm);
    if (gx.defined()) return gx;
  }
  if (logarithm) return gy - exp(y) * sum(gy, {.axis = axis, .keepdims = true});
  const Variable weighted = y * gy;
  return weighted - y * sum(weighted, {.axis = axis, .keepdims = true});
}

Variable softmax(const Variable& x, std::int64_t axis) {
  if (autocast_widens(x)) return softmax(widened(x), axis);
  const int along = floating_axis("softmax", x, axis);
  return Operation("softmax", {&x})
      .with<attr::Axis>(along)
      .record(detail::softmax(x.array(), along, false), retain_output,
              [along](BackwardContext& c) { return softmax_grad(c.output(), c.grad_output(), along); });
}

Variable log_softmax(const Variable& x, std::int64_t axis) {
  if (autocast_widens(x)) return log_softmax(widened(x), axis);
  const int along = floating_axis("log_softmax", x, axis);
  return Operation("log_softmax", {&x})
      .with<attr::Axis>(along)
      .record(detail::softmax(x.array(), along, true), retain_output,
              [along](BackwardContext& c) { return softmax_grad(c.output(), c.grad_output(), along, true); });
}

Variable clipped_relu(const Variable& x, double z) {
  check_positive("clipped_relu", "z", z);
  return elementwise("clipped_relu", [](E v, E cap) { return where(v <= 0, 0, where(v >= cap, cap, v)); }, x, z);
}

Variable relu6(const Variable& x) {
  return elementwise("relu6", [](E v) { return where(v <= 0, 0, where(v >= 6, 6, v)); }, x);
}

Variable hard_swish(const Variable& x) {
  return elementwise("hard_swish", [](E v) { return where(v <= -3, 0, where(v >= 3, v, v * (v + 3) / 6)); }, x);
}

// With e = exp(x), tanh(log(1 + e)) is n / (n + 2) for n = e (e + 2). From 20 on, that rounds to 1.
Variable mish(const Variable& x) {
  const auto formula = [](E v) {
    const Expr power = exp(minimum(v, 20));
    const Expr n = power * (power + 2);
    return where(n == 0, 0, v * (n / (n + 2)));
  };
  return elementwise("mish", formula, x);
}

Variable crelu(const Variable& x, std::int64_t axis) {
  const int along = floating_axis("crelu", x, axis);
  return relu(concat({x, -x}, along));
}

Variable prelu(const Variable& x, const Variable& W) {
  return elementwise(
      "prelu", [](E v, E slope) { return where(v < 0, slope * v, v); }, x, aligned("prelu", x, {"W", W}, 1));
}

Variable elu(const Variable& x, double alpha) {
  return elementwise("elu", [](E v, E a) { return where(v > 0, v, a * expm1(v)); }, x, alpha);
}

Variable selu(const Variable& x, const SeluOptions& options) {
  return elementwise(
      "selu", [](E v, E a, E factor) { return factor * where(v > 0, v, a * expm1(v)); }, x, options.alpha,
      options.scale);
}

Variable hard_sigmoid(const Variable& x) {
  return elementwise("hard_sigmoid", [](E v) { return where(v <= -2.5, 0, where(v >= 2.5, 1, 0.2 * v + 0.5)); }, x);
}

Variable softplus(const Variable& x, double beta) {
  check_positive("softplus", "beta", beta);
  const WithGradient formula{[](E v, E b) { return where(v > 0, v, 0) + softplus_excess(b * v) / b; },
                             [](E v, E b, E gy) { return gy * sigmoid(b * v); }};
  return elementwise("softplus", formula, x, beta);
}

Variable swish(const Variable& x, const Variable& beta) {
  return elementwise("swish", [](E v, E b) { return v * sigmoid(b * v); }, x, aligned("swish", x, {"beta", beta}, 1));
}

Variable silu(const Variable& x) { return elementwise(Formula::silu, x, Formula::silu_grad); }

Variable gelu(const Variable& x) { return elementwise(Formula::gelu, x, Formula::gelu_grad); }

Variable gelu_tanh(const Variable& x) { return elementwise(Formula::gelu_tanh, x, Formula::gelu_tanh_grad); }

Variable maxout(const Variable& x, std::int64_t pool_size, std::int64_t axis) {
  const int along = floating_axis("maxout", x, axis);
  if (pool_size < 1 || x.shape()[along] % pool_size != 0) {
    fail<ShapeError>("maxout: pool_size is {} but must divide axis {} of shape {}", pool_size, along, x.shape());
  }
  const Shape pools = join(part(x.shape(), 0, along), {x.shape()[along] / pool_size, pool_size});
  return max(reshape(x, join(pools, sizes_from(x, along + 1))), {.axis = along + 1});
}

}  // namespace catena::functions
