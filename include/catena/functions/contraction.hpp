#pragma once

#include <catena/autograd/variable.hpp>
#include <string_view>

// Sums of products over any axes.
namespace catena::functions {

/// Over the last `axes` axes of a and the first of b.
Variable tensordot(const Variable& a, const Variable& b, int axes = 2);
/// Over each axis in `a_axes` together with its partner in `b_axes`.
Variable tensordot(const Variable& a, const Variable& b, const Ints& a_axes, const Ints& b_axes);

/// NumPy's notation, as in `einsum("bij,bjk->bik", a, b)`, with `...` and repeated letters. Operands are multiplied
/// from the left.
Variable einsum(std::string_view subscripts, VariableSpan operands);
template <std::convertible_to<Variable>... Operands>
Variable einsum(std::string_view subscripts, const Operands&... operands) {
  return einsum(subscripts, VariableSpan{Variable(operands)...});
}

}  // namespace catena::functions
