// ONNX has no operator for some primitives, and the obvious formula, such as log(1 + x), loses small values. For
// others, ONNX Runtime has no float64 kernel. These formulas keep the relative accuracy that Catena's kernels have.
#include "onnx/export/substitutes.hpp"

#include <numbers>

namespace catena::detail::exporter {
namespace {

// The factor x / (sum - 1) corrects for the rounding of 1 + x.
Expr careful_log1p(const Expr& x) {
  const Expr sum = 1 + x;
  return where(sum == 1, x, log(sum) * where(sum == x, 1, x / (sum - 1)));
}

// The factor x / log(power) corrects for the rounding of exp(x).
Expr careful_expm1(const Expr& x) {
  const Expr power = exp(x);
  return where(power == 1, x, (power - 1) * where(abs(x) < 1, x / log(power), 1));
}

// Runtimes approximate Sigmoid to an absolute error, so it is given only arguments for which it is at least 1/2.
Expr careful_sigmoid(const Expr& x) { return sigmoid(abs(x)) * exp(where(x < 0, x, 0)); }

// The result is a whole number at each power of the base, so that floor(log2(8)) is 3. A denormal power is too
// coarse to tell.
Expr logarithm(const Expr& x, double base, double log_of_e) {
  const Expr y = log(x) * log_of_e;
  const Expr whole = floor(y + 0.5);
  return where((pow(Expr(base), whole) == x) & (x > 1e-37), whole, y);
}

// erfc where 1 - erf(x) has too few digits, from 26 levels of the continued fraction
// x exp(-x^2) / sqrt(pi) / (x^2 + 1/2 - (1 * 2/4) / (x^2 + 5/2 - (3 * 4/4) / (x^2 + 9/2 - ...))).
Expr erfc_tail(const Expr& x) {
  constexpr int levels = 26;
  const Expr bounded = where(x > 30, 30, x);  // erfc(30) is 0 in every dtype
  const Expr square = bounded * bounded;
  Expr denominator = square + (2 * levels + 0.5);
  for (int n = levels; n > 0; --n) denominator = square + (2 * n - 1.5) - n * (n - 0.5) / denominator;
  return exp(-square) * (bounded * std::numbers::inv_sqrtpi / denominator);
}

// Every exported GELU runs this, so it has few nodes and no Where, which is slow in ONNX Runtime. The continued
// fraction is a minimax fit of exp(-a^2) / (0.5641... erfc(a)) on [0, 9.5], with a relative error of 4e-7. Its
// innermost divisor may be 0, which does no harm. For a negative x, the last line gives 2 - tail.
Expr float32_erfc(const Expr& x) {
  const Expr a = abs(x);
  const Expr inner = a + 4.1954198743 + 11.2478996414 / (a - 0.1531671304);
  const Expr fraction = a - 0.0041729646 + 0.5604930693 / (a + 0.9328496371 - 3.6993440571 / inner);
  const Expr tail = 0.5641183134 / fraction / exp(x * x);  // NOLINT(modernize-use-std-numbers): it is fitted
  return abs(2 * (x < 0).indicator - tail);
}

// For |x| < 2: 2 x exp(-x^2) / sqrt(pi) times the sum of (2 x^2)^n / (1 * 3 * ... * (2n + 1)).
Expr erf_series(const Expr& x) {
  const Expr square = x * x;
  Expr sum = 1;
  for (int n = 32; n > 0; --n) sum = 1 + sum * square / (n + 0.5);
  return x * (2 * std::numbers::inv_sqrtpi) * exp(-square) * sum;
}

Expr float64_erfc(const Expr& x) {
  const Expr tail = erfc_tail(abs(x));
  return where(abs(x) < 2, 1 - erf_series(x), where(x < 0, 2 - tail, tail));
}

Expr float64_erf(const Expr& x) {
  const Expr size = 1 - erfc_tail(abs(x));
  return where(abs(x) < 2, erf_series(x), where(x < 0, -size, size));
}

// ONNX Runtime computes Atan in float32, so this refines that guess. The added term is the tangent of the guess's
// error, which is so small that it equals the error.
Expr float64_atan(const Expr& x) {
  const Expr bounded = where(x > 1e30, 1e30, where(x < -1e30, -1e30, x));
  const Expr guess = atan(bounded);
  return guess + (bounded * cos(guess) - sin(guess)) / (cos(guess) + bounded * sin(guess));
}

// exp(x) overflows a little earlier than sinh and cosh do.
Expr half_exp(const Expr& x) { return exp(0.5 * x) * (0.5 * exp(0.5 * x)); }

Expr float64_sinh(const Expr& x) { return where(abs(x) < 1, 0.5 * (expm1(x) - expm1(-x)), half_exp(x) - half_exp(-x)); }

// The arctangent of a ratio of at most 1, mirrored into the right octant. The reciprocals show the sign of a zero.
Expr angle_of(const Expr& y, const Expr& x) {
  const Expr ratio = where(abs(y) == abs(x), (x != 0).indicator, where(abs(y) > abs(x), abs(x / y), abs(y / x)));
  const Expr right = where(abs(y) > abs(x), std::numbers::pi / 2 - atan(ratio), atan(ratio));
  const Expr upper = where((x < 0) | (1 / x < 0), std::numbers::pi - right, right);
  return where((y < 0) | (1 / y < 0), -upper, upper);
}

struct Substitute {
  Formula primitive;
  std::optional<Dtype> only_for;
  Expr (*formula)(const Expr& x);
};

constexpr Substitute substitutes[] = {
    {Formula::log1p, {}, careful_log1p},
    {Formula::expm1, {}, careful_expm1},
    {Formula::sigmoid, {}, careful_sigmoid},
    {Formula::log2, {}, [](const Expr& x) { return logarithm(x, 2, std::numbers::log2e); }},
    {Formula::log10, {}, [](const Expr& x) { return logarithm(x, 10, std::numbers::log10e); }},
    {Formula::erfc, Dtype::float32, float32_erfc},
    {Formula::erfc, Dtype::float64, float64_erfc},
    {Formula::erf, Dtype::float64, float64_erf},
    {Formula::tan, Dtype::float64, [](const Expr& x) { return sin(x) / cos(x); }},
    {Formula::atan, Dtype::float64, float64_atan},
    {Formula::asin, Dtype::float64, [](const Expr& x) { return atan(x / sqrt((1 - x) * (1 + x))); }},
    {Formula::acos, Dtype::float64, [](const Expr& x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }},
    {Formula::sinh, Dtype::float64, float64_sinh},
    {Formula::cosh, Dtype::float64, [](const Expr& x) { return half_exp(x) + half_exp(-x); }},
    {Formula::atanh, Dtype::float64, [](const Expr& x) { return 0.5 * (log1p(x) - log1p(-x)); }},
};

}  // namespace

const Tape* substitute_for(Formula primitive, Dtype dtype) {
  if (primitive == Formula::atan2) return &trace("substitute", angle_of);
  for (const Substitute& row : substitutes) {
    if (row.primitive == primitive && row.only_for.value_or(dtype) == dtype) return &trace("substitute", row.formula);
  }
  return nullptr;
}

}  // namespace catena::detail::exporter
