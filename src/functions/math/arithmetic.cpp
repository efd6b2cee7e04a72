// The arithmetic operators on variables. They have backward rules of their own, and do not go through `elementwise`:
// they also take integers, retain only what a gradient needs, and can add to a gradient in place.
#include "functions/elementwise.hpp"

namespace catena {

using namespace functions;

namespace {

constexpr auto pass_on = [](BackwardContext& c) { return c.grad_output(); };
constexpr auto negate = [](BackwardContext& c) { return -c.grad_output(); };

// The gradient of one factor of a product. Where possible, one fused pass adds it to the gradient accumulated so far,
// and the result is undefined.
Variable factor_grad(const BackwardContext& context, int input) {
  const Variable& gy = context.grad_output();
  const Variable other = context.input(1 - input);
  const Array total = context.accumulator(input);
  if (!total.defined() || total.shape() != gy.shape()) return unbroadcast_product(gy, other, context, input);
  map_into(Formula::multiply_add, {&total}, {gy.array(), other.array(), total});
  return {};
}

// The gradient of a / b with respect to b, where a is a variable or a number.
Variable divisor_grad(const Argument<Variable>& a, const Variable& b, const Variable& gy) {
  if (is_backprop_enabled()) return apply_builtin(AnyFormula(Formula::divisor_grad).tape(), {b, a, gy});
  return map(Formula::divisor_grad, {b.array(), a.is_scalar ? Operand(a.scalar) : a.handle.array(), gy.array()});
}

}  // namespace

Variable operator-(const Variable& x) { return Operation("negative", {&x}).record(-x.array(), retain_nothing, negate); }

Variable operator+(const Variable& a, const Variable& b) {
  if (autocast_mixes(a, b)) return widened(a) + widened(b);
  return Operation("add", {&a, &b})
      .record(
          a.array() + b.array(), retain_nothing, [](BackwardContext& c) { return unbroadcast(c.grad_output(), c, 0); },
          [](BackwardContext& c) { return unbroadcast(c.grad_output(), c, 1); });
}

Variable operator-(const Variable& a, const Variable& b) {
  if (autocast_mixes(a, b)) return widened(a) - widened(b);
  return Operation("subtract", {&a, &b})
      .record(
          a.array() - b.array(), retain_nothing, [](BackwardContext& c) { return unbroadcast(c.grad_output(), c, 0); },
          [](BackwardContext& c) { return -unbroadcast(c.grad_output(), c, 1); });
}

Variable operator*(const Variable& a, const Variable& b) {
  if (autocast_mixes(a, b)) return widened(a) * widened(b);
  return Operation("multiply", {&a, &b})
      .record(
          a.array() * b.array(), retain_crosswise(a, b), [](BackwardContext& c) { return factor_grad(c, 0); },
          [](BackwardContext& c) { return factor_grad(c, 1); });
}

Variable operator/(const Variable& a, const Variable& b) {
  if (autocast_mixes(a, b)) return widened(a) / widened(b);
  return Operation("divide", {&a, &b})
      .record(
          a.array() / b.array(), retain_input(1) | retain_input(0, requires_grad(b)),
          [](BackwardContext& c) { return unbroadcast(c.grad_output() / c.input(1), c, 0); },
          [](BackwardContext& c) { return unbroadcast(divisor_grad(c.input(0), c.input(1), c.grad_output()), c, 1); });
}

Variable operator+(const Variable& a, Scalar b) {
  return Operation("add", {&a}).with_number(1, b).record(a.array() + b, retain_nothing, pass_on);
}

Variable operator-(const Variable& a, Scalar b) {
  return Operation("subtract", {&a}).with_number(1, b).record(a.array() - b, retain_nothing, pass_on);
}

Variable operator*(const Variable& a, Scalar b) {
  return Operation("multiply", {&a}).with_number(1, b).record(a.array() * b, retain_nothing, [b](BackwardContext& c) {
    return c.grad_output() * b;
  });
}

Variable operator/(const Variable& a, Scalar b) {
  return Operation("divide", {&a}).with_number(1, b).record(a.array() / b, retain_nothing, [b](BackwardContext& c) {
    return c.grad_output() / b;
  });
}

Variable operator+(Scalar a, const Variable& b) { return b + a; }

Variable operator-(Scalar a, const Variable& b) {
  return Operation("subtract", {&b}).with_number(0, a).record(a - b.array(), retain_nothing, negate);
}

Variable operator*(Scalar a, const Variable& b) { return b * a; }

Variable operator/(Scalar a, const Variable& b) {
  return Operation("divide", {&b}).with_number(0, a).record(a / b.array(), retain_inputs, [a](BackwardContext& c) {
    return divisor_grad(a, c.input(0), c.grad_output());
  });
}

}  // namespace catena
