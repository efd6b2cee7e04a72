// Quantized products with the NEON that every AArch64 processor has.
#define CATENA_FOR_ARM
#include "backends/cpu/simd/extensions/intrinsics.hpp"

#ifdef CATENA_HAS_EXTENSION
namespace catena::cpu::CATENA_EXTENSIONS {
namespace {

using Ints = std::int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));
using Halves = std::uint16_t __attribute__((vector_size(8)));

constexpr int rows_at_once = 4;
constexpr bool weights_are_unsigned = false;

HWY_INLINE Ints add_dots(Ints sums, Ints weights, Ints inputs) {
  const auto w = __builtin_bit_cast(int8x16_t, weights);
  const auto x = __builtin_bit_cast(int8x16_t, inputs);
  // No input is -128, so the sum of two products fits in 16 bits.
  const int16x8_t pairs =
      vpaddq_s16(vmull_s8(vget_low_s8(w), vget_low_s8(x)), vmull_s8(vget_high_s8(w), vget_high_s8(x)));
  return vpadalq_s16(sums, pairs);
}

HWY_INLINE Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }

#include "backends/cpu/simd/extensions/tiles-inl.hpp"

}  // namespace
}  // namespace catena::cpu::CATENA_EXTENSIONS

catena::cpu::TileKernel catena::cpu::CATENA_EXTENSIONS::tile_kernel_neon(int bits) {
  return bits == 8 ? multiply_rows<8> : multiply_rows<4>;
}
#endif
