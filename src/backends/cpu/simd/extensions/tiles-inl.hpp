// The product of 8-bit inputs and a quantized tile, for any instruction set that has dot products of four bytes. A file
// includes this inside its namespace, after it has defined:
//
//   Ints, Floats, Halves   the compiler's vectors of int32, float and uint16, all with as many lanes
//   rows_at_once           how many rows of inputs fit in the registers
//   weights_are_unsigned   whether `add_dots` takes unsigned weights
//   add_dots(sums, weights, inputs), which adds the four products of bytes in each lane to its sum
//   multiply_add(a, b, c), which rounds once
//
// The integer sums are exact and the float32 steps are those of the AVX2 kernel, so the results have the same bits.

inline constexpr int width = sizeof(Ints) / 4;
inline constexpr int parts = 16 / width;  // the vectors for the 16 rows of a tile

template <class Vector>
HWY_INLINE Vector loaded(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

HWY_INLINE Ints four_inputs(const InputBlock& x, std::int64_t step) {
  return Ints{} + loaded<std::int32_t>(x.codes + 4 * step);
}

// Computes the integer sums of one block, for `width` rows of weights and `Rows` rows of inputs `x_step` apart.
template <int Bits, int Rows>
HWY_INLINE void block_sums(const std::uint8_t* codes, const InputBlock* x, std::int64_t x_step, Ints* sums) {
  // Codes of 4 bits are stored plus 8, and signed ones of 8 bits become unsigned by adding 128.
  constexpr int byte_bias = weights_are_unsigned ? 128 : 0;
  constexpr int bias = Bits == 4 ? 8 : byte_bias;
  constexpr std::int32_t low_halves = 0x0f0f0f0f;
  constexpr auto sign_bits = static_cast<std::int32_t>(0x80808080U);
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) sums[r] = Ints{} + x[r * x_step].offset * (bias / 8);
#pragma GCC unroll 8
  for (std::int64_t j = 0; j < Bits; ++j) {
    const Ints weights = loaded<Ints>(codes + j * 64);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const InputBlock& inputs = x[r * x_step];
      if constexpr (Bits == 8) {
        sums[r] = add_dots(sums[r], bias != 0 ? weights ^ sign_bits : weights, four_inputs(inputs, j));
      } else {
        sums[r] = add_dots(sums[r], weights & low_halves, four_inputs(inputs, j));
        sums[r] = add_dots(sums[r], weights >> 4 & low_halves, four_inputs(inputs, j + 4));
      }
    }
  }
}

// Computes `Rows` rows of results for `Parts` vectors of the tile, from the vector `first` on.
template <int Bits, int Rows, int Parts>
HWY_INLINE void multiply_tile(const InputBlock* x, const WeightTile& tile, std::int64_t first, float* y,
                              std::int64_t y_step) {
  Floats totals[Parts][Rows] = {};
  for (std::int64_t b = 0; b < tile.blocks; ++b) {
    const std::uint8_t* const codes = tile.codes + b * Bits * 64;
#pragma GCC unroll 8
    for (std::int64_t j = 0; Rows == 1 && j < Bits; ++j) __builtin_prefetch(codes + j * 64 + 2048);
#pragma GCC unroll 4
    for (int p = 0; p < Parts; ++p) {
      Ints sums[Rows];
      block_sums<Bits, Rows>(codes + (first + p) * width * 4, x + b, tile.blocks, sums);
      const Ints bits = __builtin_convertvector(loaded<Halves>(tile.scales + b * 16 + (first + p) * width), Ints) << 16;
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Floats terms = __builtin_convertvector(sums[r], Floats) * x[r * tile.blocks + b].scale;
        totals[p][r] = multiply_add(terms, __builtin_bit_cast(Floats, bits), totals[p][r]);
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < Parts * Rows; ++i)
    std::memcpy(y + i % Rows * y_step + (first + i / Rows) * width, &totals[i / Rows][i % Rows], sizeof(Floats));
}

template <int Bits>
void multiply_rows(const InputBlock* x, std::int64_t rows, const WeightTile& tile, float* y, std::int64_t y_step) {
  std::int64_t row = 0;
  for (; row + rows_at_once <= rows; row += rows_at_once) {
    for (std::int64_t p = 0; p < parts; ++p)
      multiply_tile<Bits, rows_at_once, 1>(x + row * tile.blocks, tile, p, y + row * y_step, y_step);
  }
  for (; row < rows; ++row) multiply_tile<Bits, 1, parts>(x + row * tile.blocks, tile, 0, y + row * y_step, y_step);
}
