#include <catena/core/creation.hpp>
#include <catena/functions/math.hpp>
#include <cmath>

#include "functions/common.hpp"

namespace catena::functions {

Variable exp(const Variable& x) {
  return Operation("exp", {&x}).record(unary("exp", Formula::exp, x), retain_output, [](BackwardContext& c) {
    return c.grad_output() * c.output();
  });
}

Variable log(const Variable& x) {
  return Operation("log", {&x}).record(unary("log", Formula::log, x), retain_inputs, [](BackwardContext& c) {
    return c.grad_output() / c.input(0);
  });
}

Variable sqrt(const Variable& x) {
  return Operation("sqrt", {&x}).record(unary("sqrt", Formula::sqrt, x), retain_output, [](BackwardContext& c) {
    return c.grad_output() / (c.output() * 2);
  });
}

Variable pow(const Variable& base, const Variable& exponent) {
  check_floating("pow", "the base", base.array());
  check_alike("pow", "the base", base.array(), "the exponent", exponent.array());
  return Operation("pow", {&base, &exponent})
      .record(
          map(Formula::pow, {base.array(), exponent.array()}), retain_inputs | retain_output,
          [](BackwardContext& c) {
            return unbroadcast(c.grad_output() * c.input(1) * pow(c.input(0), c.input(1) - 1), c, 0);
          },
          [](BackwardContext& c) { return unbroadcast(c.grad_output() * c.output() * log(c.input(0)), c, 1); });
}

Variable pow(const Variable& base, Scalar exponent) {
  const Array& x = base.array();
  check_floating("pow", "the base", x);
  const double power = exponent.to_double();
  return Operation("pow", {&base})
      .record(power == 2 ? x * x : map(Formula::pow, {x, power}), retain_inputs,
              [power](BackwardContext& c) -> Variable {
                if (power == 0) return zeros_like(c.grad_output().array());  // not 0 * infinity at x = 0
                return c.grad_output() * power * (power == 2 ? c.input(0) : pow(c.input(0), power - 1));
              });
}

Variable pow(Scalar base, const Variable& exponent) {
  check_floating("pow", "the exponent", exponent.array());
  return Operation("pow", {&exponent})
      .record(map(Formula::pow, {base, exponent.array()}), retain_output,
              [base](BackwardContext& c) { return c.grad_output() * c.output() * std::log(base.to_double()); });
}

}  // namespace catena::functions
