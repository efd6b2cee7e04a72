#pragma once

#include <catena/autograd/variable.hpp>

namespace catena {

// Arithmetic broadcasts as in NumPy. Both sides need the same dtype and device.

Variable operator-(const Variable& x);

Variable operator+(const Variable& a, const Variable& b);
Variable operator-(const Variable& a, const Variable& b);
Variable operator*(const Variable& a, const Variable& b);
Variable operator/(const Variable& a, const Variable& b);

Variable operator+(const Variable& a, Scalar b);
Variable operator-(const Variable& a, Scalar b);
Variable operator*(const Variable& a, Scalar b);
Variable operator/(const Variable& a, Scalar b);

Variable operator+(Scalar a, const Variable& b);
Variable operator-(Scalar a, const Variable& b);
Variable operator*(Scalar a, const Variable& b);
Variable operator/(Scalar a, const Variable& b);

// `a += b` is `a = a + b`: it points the handle at a new variable. That would cut a Parameter off from its link, so
// these take exactly a Variable.

template <std::same_as<Variable> V, class Other>
V& operator+=(V& a, const Other& b) {
  return a = a + b;
}
template <std::same_as<Variable> V, class Other>
V& operator-=(V& a, const Other& b) {
  return a = a - b;
}
template <std::same_as<Variable> V, class Other>
V& operator*=(V& a, const Other& b) {
  return a = a * b;
}
template <std::same_as<Variable> V, class Other>
V& operator/=(V& a, const Other& b) {
  return a = a / b;
}

}  // namespace catena
