#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// Where it can, a result is a view that shares the input's elements.

Variable identity(const Variable& x);
/// No gradient passes through a dtype that is not floating-point.
Variable cast(const Variable& x, Dtype dtype);
/// A copy on `device`, even if x is there already. The gradient goes back to where x is.
Variable copy(const Variable& x, const Device& device);
/// One size may be -1.
Variable reshape(const Variable& x, const Shape& shape);
/// Reverses the axes if none are given.
Variable transpose(const Variable& x, const Ints& axes = {});
/// Removes the given axes of size 1, or all of them.
Variable squeeze(const Variable& x, const Ints& axis = {});
/// Moves `axis` in front of the axis that is now at `start`.
Variable rollaxis(const Variable& x, std::int64_t axis, std::int64_t start = 0);
Variable broadcast_to(const Variable& x, const Shape& shape);
Variable concat(VariableSpan xs, std::int64_t axis = 1);

}  // namespace catena::functions
