#include <catena/functions/special.hpp>
#include <numbers>

#include "functions/elementwise.hpp"
#include "functions/numeric/on_host.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

// Records a special function of x and a number. `rule` is its backward rule.
template <class Rule>
Variable special(const char* label, Special function, const Variable& x, double number, Retain retain, Rule rule) {
  const Array second = full({}, number, accumulator_dtype(x.dtype()), x.device());
  return Operation(label, {&x}).record(special_values(label, function, x.array(), second), retain, rule);
}

Variable polygamma_as(const char* label, int n, const Variable& x) {
  return special(label, Special::polygamma, x, n, retain_inputs, [n](BackwardContext& c) {
    return as_dtype(widened(c.grad_output()) * polygamma(n + 1, widened(c.input(0))), c.input_dtype(0));
  });
}

Expr polynomial(E x, std::initializer_list<double> from_highest) {
  Expr sum = *from_highest.begin();
  for (const double coefficient : std::span(from_highest).subspan(1)) sum = fma(sum, x, coefficient);
  return sum;
}

// lgamma of a positive float32, with one logarithm. The recurrence moves x to 1 + t in [1, 2), where a polynomial is
// fitted around the two roots. From 6 on, Stirling's series has converged.
Expr fitted_lgamma(E x) {
  const Expr t = x - floor(x);
  const Expr near = t * (t - 1) *
                    polynomial(t - 0.5, {-0.00152357458, 0.00244534184, -0.00311737809, 0.00532651281, -0.00943623574,
                                         0.0168080444, -0.0313080075, 0.0629110551, -0.145959902, 0.483128952});
  Expr factors = maximum(x - 1, 1);
  for (int step = 2; step < 5; ++step) factors = factors * maximum(x - step, 1);
  const Expr logarithm = log(where((x < 1) | (x >= 6), x, factors));
  const Expr inverse = 1 / x;
  const Expr far = fma(x - 0.5, logarithm - 1, fma(inverse, 1.0 / 12 - inverse * inverse * (1.0 / 360), 0.418938533));
  return where(x >= 6, far, near + where(x < 1, -logarithm, logarithm));
}

Array lgamma_values(const Variable& x) {
  const auto from_library = [&] {
    return special_values("lgamma", Special::lgamma, x.array(), zeros({}, Dtype::float32, x.device()));
  };
  if (x.dtype() != Dtype::float32 || x.size() == 0 || !x.device().is_host()) return from_library();
  const NoBackprop no_graph;
  const Variable fitted = elementwise("lgamma", [](E v) { return fitted_lgamma(v); }, x);
  if (reduce_all(Reduction::min, x.array()).item<double>() > 0) return fitted.array();
  return elementwise(
             "lgamma", [](E v, E own, E other) { return where(v > 0, own, other); }, x, fitted, from_library())
      .array();
}

Array inverse_error_values(const char* label, Special function, const Variable& x) {
  if (x.dtype() != Dtype::float32) return special_values(label, function, x.array(), zeros({}, x.dtype(), x.device()));
  return map(Formula::fitted_erfinv, {x.array(), function == Special::erfcinv ? 1.0 : 0.0});
}

// The inverse of erf or of erfc, whose derivatives differ only in their sign.
Variable inverse_error(const char* label, Special function, const Variable& x) {
  if (is_narrow_float(x.dtype())) return cast(inverse_error(label, function, widened(x)), x.dtype());
  const double factor = (function == Special::erfinv ? 0.5 : -0.5) / inv_sqrtpi;
  Operation operation(label, {&x});
  return operation.record(inverse_error_values(label, function, x), retain_output, [factor](BackwardContext& c) {
    return elementwise(
        "erfinv_grad", [](E y, E gy, E k) { return gy * k * exp(y * y); }, c.output(), c.grad_output(), factor);
  });
}

// erfcx. From 8 on, where exp(x^2) would soon overflow in float32, its asymptotic series has converged in float64.
Expr scaled_erfc(E x) {
  const Expr z = -0.5 / (x * x);
  Expr series = 1;
  for (int odd = 31; odd > 0; odd -= 2) series = z * odd * series + 1;
  const Expr near = maximum(x, -30);
  const Expr square = near * near;
  const Expr unrounded = exp(square) * (1 + fma(near, near, -square));
  return where(x < 8, unrounded * erfc(near), series * inv_sqrtpi / x);
}

}  // namespace

Variable lgamma(const Variable& x) {
  Operation operation("lgamma", {&x});
  return operation.record(lgamma_values(x), retain_inputs,
                          [](BackwardContext& c) { return c.grad_output() * digamma(c.input(0)); });
}

Variable digamma(const Variable& x) { return polygamma_as("digamma", 0, x); }

Variable polygamma(int n, const Variable& x) {
  if (n < 0 || n > 1'000'000) fail<ValueError>("polygamma: n is {} but must be from 0 to a million", n);
  return polygamma_as("polygamma", n, x);
}

Variable polygamma(const Variable& n, const Variable& x) {
  check_integer("polygamma", "n", n.array());
  return Operation("polygamma", {&x, &n})
      .record(special_values("polygamma", Special::polygamma, x.array(), n.array()), retain_inputs,
              [](BackwardContext& c) {
                const Variable slope = polygamma(cast(c.input(1), Dtype::int64) + 1, widened(c.input(0)));
                return as_dtype(unbroadcast(widened(c.grad_output()) * slope, c, 0), c.input_dtype(0));
              });
}

Variable zeta(double x, const Variable& q) {
  check_floating("zeta", "q", q.array());
  return special("zeta", Special::zeta, q, x, retain_inputs, [x](BackwardContext& c) {
    return as_dtype(widened(c.grad_output()) * zeta(x + 1, widened(c.input(0))) * -x, c.input_dtype(0));
  });
}

Variable erfinv(const Variable& x) { return inverse_error("erfinv", Special::erfinv, x); }

Variable erfcinv(const Variable& x) { return inverse_error("erfcinv", Special::erfcinv, x); }

Variable ndtri(const Variable& x) {
  check_floating("ndtri", "x", x.array());
  return as_dtype(inverse_error("ndtri", Special::erfcinv, widened(x) * 2) * -sqrt2, x.dtype());
}

Variable erfcx(const Variable& x) {
  // The derivative 2 x y - 2 / sqrt(pi) cancels for a large x, where the terms of the series give it instead.
  const auto gradient = [](E v, E gy) {
    const Expr z = -0.5 / (v * v);
    Expr series = 1;
    for (int odd = 31; odd > 1; odd -= 2) series = z * odd * series + 1;
    return gy * 2 * where(v < 8, v * scaled_erfc(minimum(v, 7.999999)) - inv_sqrtpi, z * series * inv_sqrtpi);
  };
  return elementwise("erfcx", WithGradient{[](E v) { return scaled_erfc(v); }, gradient}, x);
}

Variable ndtr(const Variable& x) {
  return elementwise("ndtr", [](E v) { return 0.5 * erfc(v * (-sqrt2 / 2)); }, x);
}

Variable log_ndtr(const Variable& x) {
  const auto formula = [](E v) {
    const Expr t = v * (sqrt2 / 2);
    return where(v < 0, log(0.5 * scaled_erfc(-t)) - t * t, log1p(-0.5 * erfc(t)));
  };
  // The ratio of the density to ndtr. Beyond 12, ndtr is 1 and erfcx would overflow in float32.
  const auto gradient = [](E v, E gy) {
    return gy * (sqrt2 * inv_sqrtpi) * where(v < 12, 1 / scaled_erfc(v * (-sqrt2 / 2)), 0.5 * exp(-0.5 * v * v));
  };
  return elementwise("log_ndtr", WithGradient{formula, gradient}, x);
}

}  // namespace catena::functions
