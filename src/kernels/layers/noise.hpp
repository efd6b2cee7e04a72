#pragma once

#include "kernels/backend.hpp"

// Dropout keeps an element if its float32 number in a uniform draw from [0, 1) is at least the ratio. The numbers are
// in row-major order, so a seed gives the same mask for every layout, dtype and device.
namespace catena::detail {

/// Takes the numbers for `count` elements from the default generator.
Draw reserve_dropout(std::int64_t count);
/// The bool mask that is true for the elements to keep.
Array dropout_mask(const Draw& draw, double ratio, const Shape& shape, const Device& device);

struct NoiseKernels {
  static const NoiseKernels* of(const Device& device);

  /// Makes that mask without the array of numbers.
  Array (*dropout_mask)(const Draw& draw, double ratio, const Shape& shape, const Device& device);
  /// The first two words of each of `count` Philox blocks, joined as the high and the low half of an int64 on the host.
  Array (*block_bits)(const Draw& draw, std::int64_t count);
};

}  // namespace catena::detail
