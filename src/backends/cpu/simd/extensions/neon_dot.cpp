// Quantized products with the dot products of Armv8.2's NEON.
#define CATENA_FOR_ARM
#include "backends/cpu/simd/extensions/intrinsics.hpp"

#ifdef CATENA_HAS_EXTENSION
#ifdef __clang__
CATENA_BEGIN_EXTENSION("dotprod")
#else
CATENA_BEGIN_EXTENSION("arch=armv8.2-a+dotprod")
#endif
namespace catena::cpu::CATENA_EXTENSIONS {
namespace {

using Ints = std::int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Halves = std::uint16_t __attribute__((vector_size(8)));

constexpr int rows_at_once = 8;
constexpr bool weights_are_unsigned = false;

HWY_INLINE Ints add_dots(Ints sums, Ints weights, Ints inputs) {
  return vdotq_s32(sums, __builtin_bit_cast(int8x16_t, weights), __builtin_bit_cast(int8x16_t, inputs));
}

HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

#include "backends/cpu/simd/extensions/tiles-inl.hpp"

}  // namespace
}  // namespace catena::cpu::CATENA_EXTENSIONS
CATENA_END_EXTENSION

catena::cpu::TileKernel catena::cpu::CATENA_EXTENSIONS::tile_kernel_neon_dot(int bits) {
  return bits == 8 ? multiply_rows<8> : multiply_rows<4>;
}
#endif
