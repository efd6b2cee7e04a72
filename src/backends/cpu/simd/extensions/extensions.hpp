// The micro-kernels for extensions that Highway 1.0.3 does not know. Each source file of this folder is compiled for
// one of them, and is empty on another architecture. The tests also compile all of them with SIMDe, which emulates the
// intrinsics, so that every machine checks every kernel.
#pragma once

#include "backends/cpu/simd/gemm/quantized_kernels.hpp"

namespace catena::cpu {

/// The columns in a strip of a PairProduct, and in one of its vectors.
inline constexpr std::int64_t pair_strip = 64;
inline constexpr std::int64_t pair_lanes = 16;

/// Some rows of A times one strip of B, in bfloat16. Each word holds two neighbours along K, the first in its low half.
struct PairProduct {
  const std::uint32_t* a;
  std::int64_t a_row_step;
  std::int64_t a_step;     // from one pair of a row to the next
  const std::uint32_t* b;  // `pairs` rows of `pair_strip` words
  std::int64_t pairs;
  float* c;
  std::int64_t c_step;
  std::int64_t rows;
  std::int64_t vectors;  // how many vectors of each row of C to compute
  bool accumulate;
};
using PairKernel = void (*)(const PairProduct& product);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a namespace
#define CATENA_DECLARE_EXTENSIONS(name)                   \
  namespace name {                                        \
  void multiply_pairs_avx512(const PairProduct& product); \
  TileKernel tile_kernel_avx_vnni(int bits);              \
  TileKernel tile_kernel_avx512_vnni(int bits);           \
  TileKernel tile_kernel_neon(int bits);                  \
  TileKernel tile_kernel_neon_dot(int bits);              \
  }
// NOLINTEND(bugprone-macro-parentheses)
CATENA_DECLARE_EXTENSIONS(native)
CATENA_DECLARE_EXTENSIONS(emulated)

}  // namespace catena::cpu
