#pragma once

#include <cstdint>

namespace catena::cpu {

/// A real row of length n counts as n / 2 complex numbers. One more pass turns their transform into the row's spectrum,
/// or prepares a spectrum for the inverse.
enum class RealSide : std::uint8_t { none, input, output };

/// Some rows of a complex matrix to transform, at most one for each lane.
template <class T>
struct FourierRows {
  struct Part {
    const T* first;  // null for zeros
    std::int64_t row_stride;
    std::int64_t stride;
  };

  std::int64_t rows;
  std::int64_t length;
  Part x[2];
  /// The parts of the result, without gaps. A real result has only the first.
  T* y[2];
  /// The `length` powers of the root of unity.
  const T* cosines;
  const T* sines;
  /// Room for `4 * (length + 1) * lanes` elements.
  T* scratch;

  RealSide real_side = RealSide::none;
  /// With a real side: the first `length + 1` roots of twice the order, and the weights of the frequencies.
  const T* fine_cosines = nullptr;
  const T* fine_sines = nullptr;
  T edge = 1;
  T middle = 1;
};

template <class T>
struct FourierLoops {
  std::int64_t lanes;
  void (*transform)(const FourierRows<T>& rows);
};

template <class T>
const FourierLoops<T>& fourier_loops();

}  // namespace catena::cpu
