#pragma once

#include <catena/autograd/variable.hpp>

// Elementwise special functions, as SciPy defines them. An argument outside the domain gives NaN. A GPU computes
// `erfcx`, `ndtr` and `log_ndtr` itself, and also `erfinv`, `erfcinv` and `ndtri` except in float64. It leaves the
// others to the host.
namespace catena::functions {

/// The logarithm of the magnitude of the gamma function.
Variable lgamma(const Variable& x);
/// The derivative of `lgamma`.
Variable digamma(const Variable& x);
///@{
/// Derivative number n of `digamma`. n is not negative, and may be a variable of integers that broadcasts with x.
Variable polygamma(int n, const Variable& x);
Variable polygamma(const Variable& n, const Variable& x);
///@}
/// The Hurwitz zeta function: the sum over k >= 0 of `(k + q)^-x`, for x > 1.
Variable zeta(double x, const Variable& q);

///@{
/// The inverses of `erf` and `erfc`.
Variable erfinv(const Variable& x);
Variable erfcinv(const Variable& x);
///@}
/// `exp(x^2) erfc(x)`, which does not underflow for a large x.
Variable erfcx(const Variable& x);

/// The cumulative distribution function of the standard normal distribution.
Variable ndtr(const Variable& x);
/// The inverse of `ndtr`.
Variable ndtri(const Variable& x);
/// The logarithm of `ndtr`, which stays accurate in both tails.
Variable log_ndtr(const Variable& x);

}  // namespace catena::functions
