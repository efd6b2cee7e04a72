#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

///@{
/// These work on each element, in radians, as NumPy's functions of the same names do.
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
/// The angle of the point (x, y).
Variable arctan2(const Variable& y, const Variable& x);

}  // namespace catena::functions
