// The micro-kernels for weights of 16, 8 and 4 bits. kernels/layers/quantized.hpp has the layout of a quantized tile.
#pragma once

#include <catena/core/float16.hpp>
#include <cstdint>

namespace catena::cpu {

/// One block of a row of inputs, rounded to 8 bits.
struct InputBlock {
  std::int8_t codes[32];
  float scale;          // NaN if an input is not finite
  std::int32_t offset;  // -8 times the sum of the codes, which takes out the bias of 4-bit weights
};

/// One tile of weights with all its blocks.
struct WeightTile {
  std::uint8_t* codes;
  BFloat16* scales;
  std::int64_t blocks;
  int bits;
};

/// Multiplies `rows` consecutive rows of inputs by a tile, and writes 16 results for each.
using TileKernel = void (*)(const InputBlock* x, std::int64_t rows, const WeightTile& tile, float* y,
                            std::int64_t y_step);

struct QuantizedLoops {
  /// Rounds a contiguous row, and pads it with zeros to whole blocks.
  void (*round_inputs)(const float* x, std::int64_t count, InputBlock* blocks);
  /// Returns the best kernel that the processor has for tiles of 8 or 4 bits.
  TileKernel (*tile_kernel)(int bits);
  /// Sets one row of a tile from weights that fill its blocks. Returns false if one is not finite.
  bool (*quantize_row)(const float* weights, const WeightTile& tile, std::int64_t row);
  /// The inverse of `quantize_row`.
  void (*expand_row)(const WeightTile& tile, std::int64_t row, float* weights);
  /// Sets `out[i]` to the dot product of `vector` and row i of a matrix of bfloat16, or of float16 if `is_half`.
  void (*narrow_dot)(const float* vector, const void* matrix, bool is_half, std::int64_t row_step, std::int64_t rows,
                     std::int64_t depth, float* out);
};

const QuantizedLoops& quantized_loops();

}  // namespace catena::cpu
