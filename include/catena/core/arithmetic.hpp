#pragma once

#include <catena/core/array.hpp>

namespace catena {

// Arithmetic on arrays broadcasts as in NumPy and records no graph. Both sides need the same dtype and device.
// Integers wrap around, and cannot be divided.

Array operator-(const Array& x);

Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);

Array operator+(const Array& a, Scalar b);
Array operator-(const Array& a, Scalar b);
Array operator*(const Array& a, Scalar b);
Array operator/(const Array& a, Scalar b);

Array operator+(Scalar a, const Array& b);
Array operator-(Scalar a, const Array& b);
Array operator*(Scalar a, const Array& b);
Array operator/(Scalar a, const Array& b);

// These write into `a`. The sides may overlap.

const Array& operator+=(const Array& a, const Array& b);
const Array& operator-=(const Array& a, const Array& b);
const Array& operator*=(const Array& a, const Array& b);
const Array& operator/=(const Array& a, const Array& b);

const Array& operator+=(const Array& a, Scalar b);
const Array& operator-=(const Array& a, Scalar b);
const Array& operator*=(const Array& a, Scalar b);
const Array& operator/=(const Array& a, Scalar b);

}  // namespace catena
