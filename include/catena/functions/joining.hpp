#pragma once

#include <catena/autograd/variable.hpp>
#include <vector>

// Joining variables, and splitting one into views.
namespace catena::functions {

/// Along an axis that they have.
Variable concat(VariableSpan xs, std::int64_t axis = 1);
/// Along a new axis.
Variable stack(VariableSpan xs, std::int64_t axis = 0);
///@{
/// As in NumPy: along the second, the first and the third axis, after giving small ranks more axes.
Variable hstack(VariableSpan xs);
Variable vstack(VariableSpan xs);
Variable dstack(VariableSpan xs);
///@}

/// Into so many equal parts.
std::vector<Variable> split_axis(const Variable& x, std::int64_t sections, std::int64_t axis);
/// Before each of the rising `indices`. `{3}` is such a list, and `3` a number of sections.
std::vector<Variable> split_axis(const Variable& x, const Ints& indices, std::int64_t axis);
inline std::vector<Variable> split_axis(const Variable& x, std::initializer_list<std::int64_t> indices,
                                        std::int64_t axis) {
  return split_axis(x, Ints(indices.begin(), indices.end()), axis);
}
/// The reverse of `stack`.
std::vector<Variable> separate(const Variable& x, std::int64_t axis = 0);

}  // namespace catena::functions
