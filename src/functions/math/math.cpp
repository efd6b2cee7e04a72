#include <atomic>
#include <catena/functions/comparison.hpp>
#include <catena/functions/math.hpp>
#include <cmath>

#include "formula/slopes.hpp"
#include "functions/elementwise.hpp"

namespace catena::functions {
namespace {

// The gradient of pow with respect to the exponent. The base is a variable or a number.
template <class Base>
Variable exponent_grad(const BackwardContext& context, const Base& base) {
  return elementwise(
      "pow_exponent_grad", [](E power, E b, E gy) { return gy * slope_by_exponent(b, power); }, context.output(), base,
      context.grad_output());
}

// The gradient of pow with respect to the base. The exponent is a variable or a number.
template <class Exponent>
Variable base_grad(const BackwardContext& context, const Exponent& exponent) {
  return elementwise(
      "pow_base_grad", [](E b, E e, E gy) { return gy * slope_by_base(b, e); }, context.input(0), exponent,
      context.grad_output());
}

// The exponents whose powers take only multiplications, a division or a square root, and no more than two roundings.
constexpr double simple_exponents[] = {-2, -1.5, -1, -0.5, 0, 0.5, 1, 2, 3, 4};

Expr simple_power(const Expr& x, double exponent) {
  if (exponent == -2) return 1 / x / x;
  if (exponent == -1.5) return simple_power(x, -0.5) / abs(x);
  if (exponent < 0) return 1 / simple_power(x, -exponent);
  if (exponent == 0) return 1;
  // Unlike sqrt, pow has positive results for -0 and for minus infinity.
  if (exponent == 0.5) return sqrt(where(x == -infinity, infinity, x + 0));
  if (exponent == 1) return x;
  return exponent == 4 ? (x * x) * (x * x) : simple_power(x, exponent - 1) * x;
}

// Returns the formula for x^exponent, or for gy times the derivative of x^(exponent + 1). It is null unless the
// exponent is a simple one.
const Tape* simple_power_formula(double exponent, bool as_slope) {
  static constinit std::atomic<const Tape*> tapes[std::size(simple_exponents)][2] = {};
  const double* const found = std::ranges::find(simple_exponents, exponent);
  if (found == std::end(simple_exponents) || (as_slope && exponent == -1)) return nullptr;
  std::atomic<const Tape*>& tape = tapes[found - simple_exponents][as_slope ? 1 : 0];
  if (tape == nullptr) {
    tape = as_slope
               ? &trace("pow_base_grad", [=](E x, E gy) { return gy * ((exponent + 1) * simple_power(x, exponent)); })
               : &trace("pow", [=](E x) { return simple_power(x, exponent); });
  }
  return tape;
}

// `maximum` or `minimum` of two variables, or of a variable and a number.
template <bool Largest, class A, class B>
Variable extreme_of(const A& a, const B& b) {
  constexpr const char* name = Largest ? "maximum" : "minimum";
  const auto formula = [](E u, E v) { return Largest ? maximum(u, v) : minimum(u, v); };
  if constexpr (std::is_same_v<A, Scalar>) {
    check_fits(name, a, b.dtype());
    if (is_floating(b.dtype())) return elementwise(name, [](E v, E u) { return decltype(formula)()(u, v); }, b, a);
  } else {
    if (is_floating(a.dtype())) return elementwise(name, formula, a, b);
    if constexpr (std::is_same_v<B, Scalar>) {
      check_fits(name, b, a.dtype());
    } else {
      check_alike(name, "a", a.array(), "b", b.array());
      common_shape(name, a.shape(), b.shape());
    }
  }
  return where(Largest ? a < b : b < a, b, a);
}

}  // namespace

Variable exp(const Variable& x) { return elementwise(Formula::exp, x, retain_output, exp_grad); }

Variable log(const Variable& x) { return elementwise(Formula::log, x, retain_inputs, log_grad); }

// The derived gradient would multiply by 1 / p, which overflows for a denormal p.
Variable log_of_chance(const Variable& p) {
  return elementwise(Formula::log, p, retain_inputs, [](const Variable& x, const Variable& gy) {
    return elementwise("log_grad", [](E v, E g) { return where(v == 0, 0, log_grad(v, g)); }, x, gy);
  });
}

Variable sqrt(const Variable& x) { return elementwise(Formula::sqrt, x, retain_output, sqrt_grad); }

Variable pow(const Variable& base, const Variable& exponent) {
  if (autocast_mixes(base, exponent)) return pow(widened(base), widened(exponent));
  check_floating("pow", "the base", base.array());
  check_alike("pow", "the base", base.array(), "the exponent", exponent.array());
  return Operation("pow", {&base, &exponent})
      .record(
          map(Formula::pow, {base.array(), exponent.array()}), retain_inputs | retain_output,
          [](BackwardContext& c) { return unbroadcast(base_grad(c, c.input(1)), c, 0); },
          [](BackwardContext& c) { return unbroadcast(exponent_grad(c, c.input(0)), c, 1); });
}

Variable pow(const Variable& base, Scalar exponent) {
  const Array& x = base.array();
  check_floating("pow", "the base", x);
  const double power = exponent.to_double();
  const Tape* const simple = simple_power_formula(power, false);
  return Operation("pow", {&base})
      .with_number(1, exponent)
      .record(simple != nullptr ? map(*simple, {x}) : map(Formula::pow, {x, power}), retain_inputs,
              [power](BackwardContext& c) {
                // The higher derivatives of pow are right at its singular points, where those of a quotient may not be.
                const Tape* const slope =
                    records_graph() && power != 2 ? nullptr : simple_power_formula(power - 1, true);
                return slope != nullptr ? apply_builtin(*slope, {c.input(0), c.grad_output()}) : base_grad(c, power);
              });
}

Variable pow(Scalar base, const Variable& exponent) {
  check_floating("pow", "the exponent", exponent.array());
  return Operation("pow", {&exponent})
      .with_number(0, base)
      .record(map(Formula::pow, {base, exponent.array()}), retain_output, [base](BackwardContext& c) {
        const double logarithm = std::log(base.to_double());
        return std::isfinite(logarithm) ? c.grad_output() * c.output() * logarithm : exponent_grad(c, base.to_double());
      });
}

Variable absolute(const Variable& x) {
  return elementwise("absolute", [](E v) { return abs(v); }, x);
}

Variable square(const Variable& x) {
  return elementwise("square", [](E v) { return v * v; }, x);
}

Variable rsqrt(const Variable& x) {
  const auto gradient = [](E v, E gy) {
    const Expr y = 1 / sqrt(v);
    return where(y == 0, 0, gy * -0.5 * y * y * y);
  };
  return elementwise("rsqrt", WithGradient{[](E v) { return 1 / sqrt(v); }, gradient}, x);
}

Variable ceil(const Variable& x) {
  return elementwise("ceil", [](E v) { return -floor(-v); }, x);
}

Variable sign(const Variable& x) {
  return elementwise("sign", [](E v) { return where(isnan(v), v, (v > 0).indicator - (v < 0).indicator); }, x);
}

Variable maximum(const Variable& a, const Variable& b) { return extreme_of<true>(a, b); }
Variable maximum(const Variable& a, Scalar b) { return extreme_of<true>(a, b); }
Variable maximum(Scalar a, const Variable& b) { return extreme_of<true>(a, b); }
Variable minimum(const Variable& a, const Variable& b) { return extreme_of<false>(a, b); }
Variable minimum(const Variable& a, Scalar b) { return extreme_of<false>(a, b); }
Variable minimum(Scalar a, const Variable& b) { return extreme_of<false>(a, b); }

Variable clip(const Variable& x, double x_min, double x_max) {
  if (!(x_min <= x_max)) fail<ValueError>("clip: [{}, {}] is no range", x_min, x_max);
  return elementwise("clip", [](E v, E low, E high) { return minimum(maximum(v, low), high); }, x, x_min, x_max);
}

Variable linear_interpolate(const Variable& p, const Variable& a, const Variable& b) {
  return elementwise("linear_interpolate", [](E share, E u, E v) { return share * u + (1 - share) * v; }, p, a, b);
}

Variable add(VariableSpan xs) {
  if (xs.empty()) fail<ValueError>("add: there is nothing to add");
  if (const Variables wide = promoted(xs); !wide.empty()) return add(wide);
  Variable total = widened(xs[0]);
  for (const Variable& x : xs.subspan(1)) {
    check_alike("add", "the first input", xs[0].array(), "a later one", x.array());
    total += widened(x);
  }
  return as_dtype(total, xs[0].dtype());
}

Variable bias(const Variable& x, const Variable& y, std::int64_t axis) {
  return x + aligned("bias", x, {"y", y}, axis);
}

Variable scale(const Variable& x, const Variable& y, std::int64_t axis) {
  return x * aligned("scale", x, {"y", y}, axis);
}

}  // namespace catena::functions
