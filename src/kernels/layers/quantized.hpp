#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// The weights of a row that share a scale.
inline constexpr std::int64_t quantized_block = 32;
/// The rows whose codes are interleaved, so that a vector holds four consecutive codes of each of several rows.
inline constexpr std::int64_t quantized_tile = 16;

/// A matrix as integer codes with a scale for each block. It is padded with zeros to whole tiles and blocks. Files
/// store these two arrays, so their layout cannot change.
struct QuantizedMatrix {
  /// Allocates the arrays on the CPU.
  static QuantizedMatrix unset(const Shape& shape, int bits);
  int bits() const { return static_cast<int>(codes.shape()[2]); }

  /// (tiles, blocks, bits, 16, 4). Element (t, b, j, r, i) belongs to row 16 t + r and column 32 b + 4 j + i. With 8
  /// bits, it is an int8 from -127 on. With 4 bits it is a uint8, whose low half is that code plus 8, and whose high
  /// half is the same for the column 16 further on.
  Array codes;
  /// (tiles, blocks, 16), in bfloat16.
  Array scales;
  std::int64_t rows;
  std::int64_t columns;
};

/// Quantizes a matrix of floats on the CPU, and returns it on the matrix's device. Throws a ValueError unless all
/// weights are finite in float32.
QuantizedMatrix quantize_matrix(const Array& weights, int bits);

/// `codes` and `scales` are those of a QuantizedMatrix W. All other floats are float32.
struct QuantizedKernels {
  static const QuantizedKernels* of(const Device& device);

  /// Fills the codes and scales from a matrix of any floats.
  void (*quantize_rows)(const Array& weights, const Array& codes, const Array& scales);
  /// Returns `x W^T` for the first `rows` rows of W, where the host first rounds each block of the matrix x to 8 bits.
  Array (*quantized_product)(const Array& x, const Array& codes, const Array& scales, std::int64_t rows);
  /// Returns the rows of W that a vector of valid int64 indices names, with their padding.
  Array (*expand_rows)(const Array& indices, const Array& codes, const Array& scales);
};

}  // namespace catena::detail
