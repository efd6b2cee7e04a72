#pragma once

#include <catena/autograd/variable.hpp>

// Operations on the bits of integers. The arguments have one dtype, and broadcast. A GPU runs them on the host.
namespace catena::functions {

///@{
/// The bitwise and, or and exclusive or of integers or bools.
Variable bitwise_and(const Variable& a, const Variable& b);
Variable bitwise_and(const Variable& a, Scalar b);
Variable bitwise_or(const Variable& a, const Variable& b);
Variable bitwise_or(const Variable& a, Scalar b);
Variable bitwise_xor(const Variable& a, const Variable& b);
Variable bitwise_xor(const Variable& a, Scalar b);
///@}

///@{
/// Shifts the integers x by `count` bits. A right shift keeps the sign. As in NumPy, a count that is negative or
/// exceeds the width shifts all bits out.
Variable left_shift(const Variable& x, const Variable& count);
Variable left_shift(const Variable& x, Scalar count);
Variable right_shift(const Variable& x, const Variable& count);
Variable right_shift(const Variable& x, Scalar count);
///@}

}  // namespace catena::functions
