#include <catena/functions/activation.hpp>
#include <catena/functions/math.hpp>

#include "core/reduction.hpp"
#include "functions/common.hpp"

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

int softmax_axis(std::string_view operation, const Variable& x, std::int64_t axis) {
  check_floating(operation, "x", x.array());
  return normalize_axis(operation, axis, x.shape());
}

}  // namespace

Variable masked(const Variable& mask, const Variable& x) {
  const Variable constant = requires_grad(mask) ? mask.detach() : mask;
  return Operation("masked", {&x, &constant})
      .record(map(Formula::relu_grad, {mask.array(), x.array()}, x.dtype()), retain_input(1),
              [](BackwardContext& c) { return masked(c.input(1), c.grad_output()); });
}

Variable relu(const Variable& x) {
  return Operation("relu", {&x}).record(unary("relu", Formula::relu, x), retain_output, [](BackwardContext& c) {
    return masked(c.output(), c.grad_output());
  });
}

Variable leaky_relu(const Variable& x, double slope) {
  check_floating("leaky_relu", "x", x.array());
  return Operation("leaky_relu", {&x})
      .record(map(Formula::leaky_relu_grad, {x.array(), x.array(), slope}), retain_inputs,
              [slope](BackwardContext& c) { return leaky_relu_grad(c.input(0).detach(), c.grad_output(), slope); });
}

Variable sigmoid(const Variable& x) {
  return Operation("sigmoid", {&x})
      .record(unary("sigmoid", Formula::sigmoid, x), retain_output,
              [](BackwardContext& c) { return sigmoid_grad(c.output(), c.grad_output()); });
}

Variable tanh(const Variable& x) {
  return Operation("tanh", {&x}).record(unary("tanh", Formula::tanh, x), retain_output, [](BackwardContext& c) {
    return tanh_grad(c.output(), c.grad_output());
  });
}

Variable softmax(const Variable& x, std::int64_t axis) {
  const int along = softmax_axis("softmax", x, axis);
  return Operation("softmax", {&x})
      .record(detail::softmax(x.array(), along, false), retain_output, [along](BackwardContext& c) {
        const Variable weighted = c.output() * c.grad_output();
        return weighted - c.output() * sum(weighted, {.axis = along, .keepdims = true});
      });
}

Variable log_softmax(const Variable& x, std::int64_t axis) {
  const int along = softmax_axis("log_softmax", x, axis);
  return Operation("log_softmax", {&x})
      .record(detail::softmax(x.array(), along, true), retain_output, [along](BackwardContext& c) {
        return c.grad_output() - exp(c.output()) * sum(c.grad_output(), {.axis = along, .keepdims = true});
      });
}

}  // namespace catena::functions
