// The GEMM micro-kernel for AVX512-BF16. One instruction adds two products to each float32 lane.
#define CATENA_FOR_X86
#include "backends/cpu/simd/extensions/intrinsics.hpp"

#ifdef CATENA_HAS_EXTENSION
CATENA_BEGIN_EXTENSION("avx512f,avx512bw,avx512bf16")
namespace catena::cpu::CATENA_EXTENSIONS {
namespace {

HWY_INLINE __m512bh as_pairs(__m512i words) { return __builtin_bit_cast(__m512bh, words); }

template <int Rows, int Vectors>
void multiply_tile(const PairProduct& product, std::int64_t row) {
  __m512 sums[Rows][Vectors];
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) sums[i / Vectors][i % Vectors] = _mm512_setzero_ps();
  const std::uint32_t* a = product.a + row * product.a_row_step;
  const std::uint32_t* b = product.b;
  for (std::int64_t k = 0; k < product.pairs; ++k, a += product.a_step, b += pair_strip) {
    __m512i columns[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) columns[v] = _mm512_loadu_si512(b + v * pair_lanes);
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) {
      const __m512i factors = _mm512_set1_epi32(static_cast<std::int32_t>(a[r * product.a_row_step]));
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v)
        sums[r][v] = _mm512_dpbf16_ps(sums[r][v], as_pairs(factors), as_pairs(columns[v]));
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < Rows * Vectors; ++i) {
    float* const c = product.c + (row + i / Vectors) * product.c_step + i % Vectors * pair_lanes;
    const __m512 sum = sums[i / Vectors][i % Vectors];
    // NOLINTNEXTLINE(portability-simd-intrinsics)
    _mm512_storeu_ps(c, product.accumulate ? _mm512_add_ps(sum, _mm512_loadu_ps(c)) : sum);
  }
}

// The recursion turns the number of vectors into a constant.
template <int Vectors>
void multiply_strip(const PairProduct& product) {
  if constexpr (Vectors > 1) {
    if (product.vectors < Vectors) {
      multiply_strip<Vectors - 1>(product);
      return;
    }
  }
  std::int64_t row = 0;
  for (; row + 6 <= product.rows; row += 6) multiply_tile<6, Vectors>(product, row);
  for (; row + 2 <= product.rows; row += 2) multiply_tile<2, Vectors>(product, row);
  if (row < product.rows) multiply_tile<1, Vectors>(product, row);
}

}  // namespace
}  // namespace catena::cpu::CATENA_EXTENSIONS
CATENA_END_EXTENSION

void catena::cpu::CATENA_EXTENSIONS::multiply_pairs_avx512(const PairProduct& product) {
  multiply_strip<pair_strip / pair_lanes>(product);
}
#endif
