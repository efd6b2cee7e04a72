// Quantized products with AVX512-VNNI. One vector holds four codes of each row of a tile.
#define CATENA_FOR_X86
#include "backends/cpu/simd/extensions/intrinsics.hpp"

#ifdef CATENA_HAS_EXTENSION
CATENA_BEGIN_EXTENSION("avx512f,avx512bw,avx512vnni")
namespace catena::cpu::CATENA_EXTENSIONS {
namespace {

using Ints = std::int32_t __attribute__((vector_size(64)));
using Floats = float __attribute__((vector_size(64)));
using Halves = std::uint16_t __attribute__((vector_size(32)));

constexpr int rows_at_once = 8;
constexpr bool weights_are_unsigned = true;

HWY_INLINE Ints add_dots(Ints sums, Ints weights, Ints inputs) {
  return __builtin_bit_cast(Ints,
                            _mm512_dpbusd_epi32(__builtin_bit_cast(__m512i, sums), __builtin_bit_cast(__m512i, weights),
                                                __builtin_bit_cast(__m512i, inputs)));
}

HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }

#include "backends/cpu/simd/extensions/tiles-inl.hpp"

}  // namespace
}  // namespace catena::cpu::CATENA_EXTENSIONS
CATENA_END_EXTENSION

catena::cpu::TileKernel catena::cpu::CATENA_EXTENSIONS::tile_kernel_avx512_vnni(int bits) {
  return bits == 8 ? multiply_rows<8> : multiply_rows<4>;
}
#endif
