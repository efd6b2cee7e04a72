#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): a table defines these, with generic names
///@{
/// Elementwise trigonometric and hyperbolic functions of a floating-point variable. Angles are in radians.
Variable sin(const Variable& x);
Variable cos(const Variable& x);
Variable tan(const Variable& x);
Variable arcsin(const Variable& x);
Variable arccos(const Variable& x);
Variable arctan(const Variable& x);
Variable sinh(const Variable& x);
Variable cosh(const Variable& x);
Variable arctanh(const Variable& x);
///@}
/// The angle of the point (x, y) in radians, in [-pi, pi], elementwise. The arguments broadcast.
Variable arctan2(const Variable& y, const Variable& x);
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

///@{
/// The inverse hyperbolic sine and cosine, elementwise.
Variable arcsinh(const Variable& x);
Variable arccosh(const Variable& x);
///@}

}  // namespace catena::functions
