#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// Where it can, a result is a view that shares the input's elements.

/// The same values, as a new variable.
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
/// Repeats x along new axes and those of size 1.
Variable broadcast_to(const Variable& x, const Shape& shape);
/// All inputs, broadcast to one shape.
std::vector<Variable> broadcast(VariableSpan xs);
/// All elements along one axis.
Variable flatten(const Variable& x);
/// Inserts an axis of size 1, which becomes `axis` of the result.
Variable expand_dims(const Variable& x, std::int64_t axis);
/// Exchanges two axes.
Variable swapaxes(const Variable& x, std::int64_t axis1, std::int64_t axis2);
/// The other axes keep their order.
Variable moveaxis(const Variable& x, const Ints& source, const Ints& destination);
/// Reverses an axis.
Variable flip(const Variable& x, std::int64_t axis);

}  // namespace catena::functions
