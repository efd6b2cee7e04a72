// Remainders, rounding toward zero and the inverse hyperbolic functions, as formulas of the primitives.
#include <catena/functions/math.hpp>
#include <catena/functions/trigonometric.hpp>
#include <numbers>

#include "functions/elementwise.hpp"
#include "functions/numeric/on_host.hpp"

namespace catena::functions {
namespace {

// From here on, 1 + x^2 rounds to x^2 even in float64. The square would overflow later.
constexpr double huge_argument = 0x1p28;

constexpr auto python_remainder = [](E x, E divisor) {
  const Expr rest = fmod(x, divisor);
  return where(where(divisor < 0, -rest, rest) < 0, rest + divisor, rest);
};

// Rounding the quotient itself would give 10 for 1 and 0.1, whose remainder is almost 0.1.
constexpr auto python_quotient = [](E x, E divisor) {
  return rint(where(divisor == 0, x, x - python_remainder(x, divisor)) / divisor);
};

// log(1 + excess), or log(2 x) for a huge x.
Expr log_of_sum(E x, E excess) {
  const Condition is_huge = x > huge_argument;
  return log1p(where(is_huge, x, excess)) + where(is_huge, std::numbers::ln2 - 1 / x, 0);
}

}  // namespace

Variable fix(const Variable& x) {
  return elementwise("fix", [](E v) { return where(v < 0, -floor(-v), floor(v)); }, x);
}

Variable fmod(const Variable& x, Scalar divisor) {
  return elementwise("fmod", [](E v, E d) { return fmod(v, d); }, x, divisor);
}

Variable remainder(const Variable& x, const Variable& divisor) {
  if (!is_floating(x.dtype())) return integer_function("remainder", Bitwise::remainder, x, divisor);
  return elementwise("remainder", python_remainder, x, divisor);
}

Variable remainder(const Variable& x, Scalar divisor) {
  if (!is_floating(x.dtype())) return remainder(x, number_like("remainder", divisor, x));
  return elementwise("remainder", python_remainder, x, divisor);
}

Variable floor_divide(const Variable& x, const Variable& divisor) {
  if (!is_floating(x.dtype())) return integer_function("floor_divide", Bitwise::quotient, x, divisor);
  return elementwise("floor_divide", python_quotient, x, divisor);
}

Variable floor_divide(const Variable& x, Scalar divisor) {
  if (!is_floating(x.dtype())) return floor_divide(x, number_like("floor_divide", divisor, x));
  return elementwise("floor_divide", python_quotient, x, divisor);
}

Variable arcsinh(const Variable& x) {
  const auto formula = [](E v) {
    const Expr y = log_of_sum(abs(v), abs(v) + v * v / (1 + sqrt(fma(v, v, 1))));
    return where(v < 0, -y, where(v == 0, v, y));
  };
  const auto gradient = [](E v, E gy) { return gy / where(abs(v) > huge_argument, abs(v), sqrt(fma(v, v, 1))); };
  return elementwise("arcsinh", WithGradient{formula, gradient}, x);
}

Variable arccosh(const Variable& x) {
  const auto formula = [](E v) { return log_of_sum(v, (v - 1) + sqrt(v - 1) * sqrt(v + 1)); };
  return elementwise("arccosh", WithGradient{formula, [](E v, E gy) { return gy / (sqrt(v - 1) * sqrt(v + 1)); }}, x);
}

}  // namespace catena::functions
