#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

///@{
/// These work on each element, as NumPy's and SciPy's functions of the same names do. `rsqrt` is `1 / sqrt(x)`.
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
/// Their gradient is zero.
Variable floor(const Variable& x);
Variable ceil(const Variable& x);
Variable sign(const Variable& x);
///@}

/// The remainder has the sign of x.
Variable fmod(const Variable& x, const Variable& divisor);
///@{
/// Of equal values, `a` gets the gradient.
Variable maximum(const Variable& a, const Variable& b);
Variable minimum(const Variable& a, const Variable& b);
///@}
/// An element on a bound keeps its gradient.
Variable clip(const Variable& x, double x_min, double x_max);
/// `p * a + (1 - p) * b`.
Variable linear_interpolate(const Variable& p, const Variable& a, const Variable& b);

/// The sum of one variable or more.
Variable add(VariableSpan xs);
///@{
/// `x + y` and `x * y`, where the first axis of y meets `axis` of x.
Variable bias(const Variable& x, const Variable& y, std::int64_t axis = 1);
Variable scale(const Variable& x, const Variable& y, std::int64_t axis = 1);
///@}

}  // namespace catena::functions
