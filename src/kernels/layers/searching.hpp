#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// Searches, which only the host has. All arrays are contiguous, and all positions are int64.
struct SearchKernels {
  static const SearchKernels* of(const Device& device);

  /// Finds the `positions` (batch, count) of `values` (batch, count) in `sorted` (batch, size), which are float32,
  /// float64 or int64.
  void (*search_sorted)(const Array& sorted, const Array& values, bool right, const Array& positions);
  /// Returns `bincount` of an int64 vector. It declines if a number is negative, or far larger than the vector is long.
  Array (*count_values)(const Array& x, std::int64_t min_length);
  /// Row `sources[i]` of the float32 or float64 matrix x belongs to segment `segments[i]`; both are in range. For each
  /// segment and column, `winners` gets the row with the first NaN or else the first maximum, or -1 if there is no row.
  /// `maxima` gets that row's value, or `empty`.
  void (*segment_argmax)(const Array& x, const Array& sources, const Array& segments, double empty, const Array& maxima,
                         const Array& winners);
};

}  // namespace catena::detail
