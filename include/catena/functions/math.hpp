#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): a table defines many of these, with generic names
///@{
/// Elementwise functions of floating-point variables, as NumPy and SciPy define them. `rsqrt` is `1 / sqrt(x)`. The two
/// arguments of `pow` broadcast.
Variable exp(const Variable& x);
Variable log(const Variable& x);
Variable sqrt(const Variable& x);

Variable pow(const Variable& base, const Variable& exponent);
Variable pow(const Variable& base, Scalar exponent);
Variable pow(Scalar base, const Variable& exponent);

Variable absolute(const Variable& x);
Variable square(const Variable& x);
Variable rsqrt(const Variable& x);
Variable expm1(const Variable& x);
Variable log1p(const Variable& x);
Variable log2(const Variable& x);
Variable log10(const Variable& x);
Variable erf(const Variable& x);
Variable erfc(const Variable& x);
///@}

///@{
/// Elementwise rounding down, rounding up, and the sign as -1, 0 or 1. x must be floating-point, NaN stays NaN, and the
/// gradient is zero.
Variable floor(const Variable& x);
Variable ceil(const Variable& x);
Variable sign(const Variable& x);
///@}

///@{
/// Elementwise rounding to the nearest whole number, with ties to the even one, and rounding toward zero. The gradient
/// is zero.
Variable round(const Variable& x);
Variable fix(const Variable& x);
///@}

///@{
/// The elementwise remainder of `x / divisor` with the sign of the divisor, as in Python. The arguments broadcast, and
/// may be integers, for which a divisor of 0 is a ValueError.
Variable remainder(const Variable& x, const Variable& divisor);
Variable remainder(const Variable& x, Scalar divisor);
/// The elementwise quotient rounded down, as Python's `//`, which goes with `remainder`. The arguments are as for that,
/// and the gradient is zero.
Variable floor_divide(const Variable& x, const Variable& divisor);
Variable floor_divide(const Variable& x, Scalar divisor);
///@}

/// The elementwise remainder of `x / divisor`, which has the sign of x, as in C. The arguments broadcast.
Variable fmod(const Variable& x, const Variable& divisor);
Variable fmod(const Variable& x, Scalar divisor);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
///@{
/// The elementwise larger or smaller of a and b, which broadcast. The result is NaN if either is NaN. At a tie, the
/// whole gradient goes to a. Either may be a number, and the variables may hold integers.
Variable maximum(const Variable& a, const Variable& b);
Variable maximum(const Variable& a, Scalar b);
Variable maximum(Scalar a, const Variable& b);
Variable minimum(const Variable& a, const Variable& b);
Variable minimum(const Variable& a, Scalar b);
Variable minimum(Scalar a, const Variable& b);
///@}
/// `min(max(x, x_min), x_max)`, elementwise. The gradient passes where x lies in the range, bounds included. Throws
/// ValueError if `x_min > x_max`.
Variable clip(const Variable& x, double x_min, double x_max);
/// `p * a + (1 - p) * b`, elementwise. All three broadcast.
Variable linear_interpolate(const Variable& p, const Variable& a, const Variable& b);

/// The elementwise sum of one or more variables, which have the same dtype and broadcast.
Variable add(VariableSpan xs);
///@{
/// `bias` is `x + y` and `scale` is `x * y`, where the axes of y line up with those of x from `axis` on, and not from
/// the end as in broadcasting. The result has the shape of x.
///
///     Variable h = F::bias(images, b);  // (batch, channels, height, width) plus (channels)
Variable bias(const Variable& x, const Variable& y, std::int64_t axis = 1);
Variable scale(const Variable& x, const Variable& y, std::int64_t axis = 1);
///@}

}  // namespace catena::functions
