#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// A view shares its elements with the input. A negative axis counts from the end.

/// A new variable that shares the array of x and passes its gradient back unchanged.
Variable identity(const Variable& x);
/// Converts x to `dtype`, or shares its array if it has that dtype already. No gradient passes through a dtype that is
/// not floating-point.
Variable cast(const Variable& x, Dtype dtype);
/// A copy of x on `device`, even if x is there already. The gradient is copied back to the device of x.
Variable copy(const Variable& x, const Device& device);
/// The elements of x, in row-major order, with a new shape. One size may be -1, and is then inferred. The result is a
/// view if the strides allow it, and otherwise a copy.
Variable reshape(const Variable& x, const Shape& shape);
/// A view with permuted axes: axis i of the result is axis `axes[i]` of x. An empty list reverses the axes.
Variable transpose(const Variable& x, const Ints& axes = {});
/// A view without the given axes, which must have size 1. An empty list removes every axis of size 1.
Variable squeeze(const Variable& x, const Ints& axis = {});
/// A view in which `axis` is moved in front of the axis that is at position `start` in x.
Variable rollaxis(const Variable& x, std::int64_t axis, std::int64_t start = 0);
/// A view of x broadcast to `shape`: it repeats x along new leading axes and along axes of size 1.
Variable broadcast_to(const Variable& x, const Shape& shape);
/// Views of all the inputs, broadcast to their common shape.
std::vector<Variable> broadcast(VariableSpan xs);
/// The elements of x as a vector, in row-major order. It is a view if the strides allow it, and otherwise a copy.
Variable flatten(const Variable& x);
/// A view with a new axis of size 1, which becomes `axis` of the result.
Variable expand_dims(const Variable& x, std::int64_t axis);
/// A view with two axes exchanged.
Variable swapaxes(const Variable& x, std::int64_t axis1, std::int64_t axis2);
/// A view in which axis `source[i]` of x becomes axis `destination[i]`. The other axes keep their order.
Variable moveaxis(const Variable& x, const Ints& source, const Ints& destination);
/// A view with the elements along `axis` in reverse order.
Variable flip(const Variable& x, std::int64_t axis);

///@{
/// `flip` along axis 1, or along axis 0.
Variable fliplr(const Variable& x);
Variable flipud(const Variable& x);
///@}
/// Moves the elements `shift[i]` places along `axis[i]`, and those that leave at one end come in at the other. Without
/// an axis, x is rolled as if it were flat.
Variable roll(const Variable& x, const Ints& shift, const Ints& axis = {});
/// Sees the row-major elements of x through other strides: element (i, j, ...) of the result is element
/// `storage_offset + i * strides[0] + j * strides[1] + ...`. Strides count elements, may be negative and may repeat
/// elements, as sliding windows do. The result is a view if x is contiguous. Reaching outside x is an IndexError.
Variable as_strided(const Variable& x, const Shape& shape, const Ints& strides, std::int64_t storage_offset = 0);

}  // namespace catena::functions
