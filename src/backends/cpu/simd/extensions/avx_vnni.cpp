// Quantized products with AVX-VNNI, which has vectors of 256 bits.
#define CATENA_FOR_X86
#include "backends/cpu/simd/extensions/intrinsics.hpp"

#ifdef CATENA_HAS_EXTENSION
CATENA_BEGIN_EXTENSION("avx2,fma,avxvnni")
namespace catena::cpu::CATENA_EXTENSIONS {
namespace {

using Ints = std::int32_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));
using Halves = std::uint16_t __attribute__((vector_size(16)));

constexpr int rows_at_once = 4;
constexpr bool weights_are_unsigned = true;

HWY_INLINE Ints add_dots(Ints sums, Ints weights, Ints inputs) {
  return __builtin_bit_cast(Ints,
                            _mm256_dpbusd_epi32(__builtin_bit_cast(__m256i, sums), __builtin_bit_cast(__m256i, weights),
                                                __builtin_bit_cast(__m256i, inputs)));
}

HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }

#include "backends/cpu/simd/extensions/tiles-inl.hpp"

}  // namespace
}  // namespace catena::cpu::CATENA_EXTENSIONS
CATENA_END_EXTENSION

catena::cpu::TileKernel catena::cpu::CATENA_EXTENSIONS::tile_kernel_avx_vnni(int bits) {
  return bits == 8 ? multiply_rows<8> : multiply_rows<4>;
}
#endif
