#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// Functions of two floats a and b that no formula can express. Some ignore b.
enum class Special : std::uint8_t {
  lgamma,
  polygamma,  // b is the order, and order 0 is digamma
  zeta,       // b is the exponent
  erfinv,
  erfcinv,
  // The next two draw from a distribution with the parameter a. b is uniform in [0, 1), and seeds the draw.
  gamma_sample,
  poisson_sample,
  gamma_slope,  // how a gamma sample b changes with the parameter a while its quantile stays
};

/// Functions of two integers or bools.
enum class Bitwise : std::uint8_t { both, either, differing, left_shift, right_shift, remainder, quotient };

/// Kernels that apply a C++ function to each pair of elements. Only the host has them. y is dense. a and b have its
/// dtype, and either its layout or a single element.
struct ScalarKernels {
  static const ScalarKernels* of(const Device& device);

  /// The dtype is float32 or float64.
  void (*special_function)(Special function, const Array& a, const Array& b, const Array& y);
  void (*integer_function)(Bitwise function, const Array& a, const Array& b, const Array& y);
};

}  // namespace catena::detail
