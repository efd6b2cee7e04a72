#pragma once

#include "kernels/layers/scalar.hpp"

namespace catena::cpu {

/// Computes a special function of a pair of floats or doubles. It never throws.
template <class T>
using SpecialFunction = T (*)(T a, T b);

template <class T>
SpecialFunction<T> special_function(detail::Special function);

}  // namespace catena::cpu
