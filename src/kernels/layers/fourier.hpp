#pragma once

#include <utility>

#include "kernels/backend.hpp"

namespace catena::detail {

/// The discrete Fourier transform of short rows, in float32 or float64.
struct FourierKernels {
  static const FourierKernels* of(const Device& device);

  /// The longest row, and the largest prime factor of its length, that `transform_rows` takes.
  static constexpr std::int64_t max_length = 4096;
  static constexpr std::int64_t max_prime = 61;

  /// Returns the real and the imaginary part of the transforms of a matrix's rows. `imag` may be undefined, for zeros.
  /// The vectors `cosines` and `sines` hold the powers of the root of unity, whose sign gives the direction.
  std::pair<Array, Array> (*transform_rows)(const Array& real, const Array& imag, const Array& cosines,
                                            const Array& sines);

  // The next two take real rows of an even length n, whose half is within those limits. `roots` is (2, 2, n / 2 + 1),
  // with the cosines and sines of order n / 2, and then those of order n. The first and the last frequency have the
  // weight `edge`, and the others `middle`. Each kernel is the other's adjoint.

  /// Returns the n / 2 + 1 weighted frequencies of each row.
  std::pair<Array, Array> (*transform_real_rows)(const Array& x, const Array& roots, double edge, double middle);
  /// Returns the real part of the weighted sum of the waves with those frequencies.
  Array (*sum_waves)(const Array& real, const Array& imag, const Array& roots, double edge, double middle);
};

}  // namespace catena::detail
