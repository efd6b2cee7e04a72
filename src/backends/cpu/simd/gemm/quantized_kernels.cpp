// The integer dot products here are those for AVX2, and plain loops with the same sums. ../extensions has the others.
#include "backends/cpu/simd/gemm/quantized_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cpu/elementwise/convert_element.hpp"
#include "backends/cpu/simd/extensions/extensions.hpp"
#include "base/compiler.hpp"
#include "platform/processor.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm/quantized_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

constexpr std::int64_t block_size = 32;
constexpr std::int64_t tile_rows = 16;
constexpr std::int64_t step_bytes = 4 * tile_rows;  // four codes of each row, or eight of 4 bits
// A scale is at least this, so that its inverse is finite.
constexpr float least_scale = 0x1p-120F;

// Returns the largest magnitude in a block, or NaN if an element is not finite.
HWY_INLINE float largest_of(const float* block) {
  Vector<float> largest = splat(0.0F);
  Vector<float> poison = largest;
  for (std::int64_t i = 0; i < block_size; i += lanes<float>) {
    largest = hn::Max(largest, hn::Abs(load(block + i)));
    poison = hn::MulAdd(load(block + i), splat(0.0F), poison);
  }
  return hn::GetLane(hn::MaxOfLanes(Tag<float>(), largest)) + sum_of_lanes(poison);
}

// Returns the codes of some elements of a block, for the inverse of its scale.
HWY_INLINE Vector<float> levels_of(const float* x, float inverse, float lowest, float highest) {
  return hn::Min(hn::Max(hn::Round(hn::Mul(load(x), splat(inverse))), splat(lowest)), splat(highest));
}

// Writes the codes of a block, and returns their sum.
HWY_INLINE std::int32_t round_block(const float* block, float inverse, float lowest, float highest,
                                    std::int8_t* codes) {
  const hn::Rebind<std::int8_t, Tag<float>> bytes;
  Vector<std::int32_t> sum = splat(0);
  for (std::int64_t i = 0; i < block_size; i += lanes<float>) {
    const Vector<std::int32_t> levels = hn::NearestInt(levels_of(block + i, inverse, lowest, highest));
    hn::StoreU(hn::DemoteTo(bytes, levels), bytes, codes + i);
    sum = hn::Add(sum, levels);
  }
  return sum_of_lanes(sum);
}

void round_inputs(const float* x, std::int64_t count, InputBlock* blocks) {
  for (std::int64_t first = 0; first < count; first += block_size, ++blocks) {
    float padded[block_size];
    const float* block = x + first;
    if (count - first < block_size) {
      std::fill(std::copy(block, x + count, padded), padded + block_size, 0.0F);
      block = padded;
    }
    const float largest = largest_of(block);
    blocks->scale = largest < 127 * least_scale ? least_scale : largest / 127;
    if (std::isnan(largest)) block = std::fill_n(padded, block_size, 0.0F) - block_size;
    blocks->offset = -8 * round_block(block, std::isnan(largest) ? 0 : 1 / blocks->scale, -127, 127, blocks->codes);
  }
}

// With 4 bits, the extreme weight goes to the longer, negative end of the codes. Several divisors are tried for it, and
// the scale that fits its codes best is taken. Large weights matter more, so their errors weigh more.
float scale_for_4_bits(const float* block, float largest) {
  const float extreme = std::find(block, block + block_size, largest) != block + block_size ? largest : -largest;
  const float floor = 0.25F;
  float best_scale = extreme / -8;
  float best_fit = 0;
  for (int trial = -3; trial <= 3; ++trial) {
    const float inverse = -(8 + 0.3F * static_cast<float>(trial)) / extreme;
    Vector<float> products = splat(0.0F);
    Vector<float> squares = products;
    for (std::int64_t i = 0; i < block_size; i += lanes<float>) {
      const Vector<float> relative = hn::Mul(load(block + i), splat(1 / largest));
      const Vector<float> levels = levels_of(block + i, inverse, -8, 7);
      const Vector<float> weighted = hn::Mul(levels, hn::MulAdd(relative, relative, splat(floor)));
      products = hn::MulAdd(weighted, relative, products);
      squares = hn::MulAdd(weighted, levels, squares);
    }
    const float ratio = sum_of_lanes(products) / sum_of_lanes(squares);
    if (const float fit = ratio * sum_of_lanes(products); fit > best_fit) {
      best_fit = fit;
      best_scale = ratio * largest;
    }
  }
  return best_scale;
}

bool quantize_row(const float* weights, const WeightTile& tile, std::int64_t row) {
  for (std::int64_t b = 0; b < tile.blocks; ++b, weights += block_size) {
    const float largest = largest_of(weights);
    if (std::isnan(largest)) return false;
    // The factor keeps the largest code in range when bfloat16 rounds the scale down.
    const float ideal =
        tile.bits == 8 || largest < 127 * least_scale ? largest * (1.004F / 127) : scale_for_4_bits(weights, largest);
    const auto scale = narrow_float<BFloat16>(std::abs(ideal) < least_scale ? 0 : ideal);
    tile.scales[b * tile_rows + row] = scale;
    std::int8_t codes[block_size];
    round_block(weights, scale.bits == 0 ? 0 : 1 / widen_float(scale), tile.bits == 8 ? -127 : -8,
                tile.bits == 8 ? 127 : 7, codes);
    for (int i = 0; tile.bits == 4 && i < 16; ++i)
      codes[i] = static_cast<std::int8_t>(codes[i] + 8 + (codes[i + 16] + 8) * 16);
    for (std::int64_t j = 0; j < tile.bits; ++j)
      std::memcpy(tile.codes + (b * tile.bits + j) * step_bytes + 4 * row, codes + 4 * j, 4);
  }
  return true;
}

HWY_INLINE void codes_of(const WeightTile& tile, std::int64_t b, std::int64_t row, std::int8_t* codes) {
  std::uint8_t bytes[block_size];
  const std::uint8_t* const stored = tile.codes + b * tile.bits * step_bytes + 4 * row;
  for (std::int64_t j = 0; j < 4; ++j) std::memcpy(bytes + 4 * j, stored + j * step_bytes, 4);
  if (tile.bits == 8) {
    for (std::int64_t j = 4; j < 8; ++j) std::memcpy(bytes + 4 * j, stored + j * step_bytes, 4);
    std::memcpy(codes, bytes, block_size);
    return;
  }
  for (int i = 0; i < 16; ++i) {
    codes[i] = static_cast<std::int8_t>(bytes[i] % 16 - 8);
    codes[i + 16] = static_cast<std::int8_t>(bytes[i] / 16 - 8);
  }
}

void expand_row(const WeightTile& tile, std::int64_t row, float* weights) {
  for (std::int64_t b = 0; b < tile.blocks; ++b, weights += block_size) {
    std::int8_t codes[block_size];
    codes_of(tile, b, row, codes);
    const float scale = widen_float(tile.scales[b * tile_rows + row]);
    for (int i = 0; i < block_size; ++i) weights[i] = static_cast<float>(codes[i]) * scale;
  }
}

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
// NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0.3 has no products of bytes

HWY_INLINE __m256i four_inputs(const InputBlock& x, std::int64_t step) {
  std::int32_t word = 0;
  std::memcpy(&word, x.codes + 4 * step, sizeof word);
  return _mm256_set1_epi32(word);
}

// Computes the integer sums of one block, for eight rows of weights and `Rows` rows of inputs that lie `x_step` apart.
// The instruction multiplies unsigned by signed bytes, and adds pairs in 16 bits.
template <int Bits, int Rows>
HWY_INLINE void block_sums(const std::uint8_t* codes, const InputBlock* x, std::int64_t x_step, __m256i* sums) {
  const __m256i ones = _mm256_set1_epi16(1);
  const __m256i low_halves = _mm256_set1_epi8(15);
#pragma GCC unroll 8
  for (int j = 0; j < Bits; ++j) {
    const __m256i weights = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(codes + j * step_bytes));
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) {
      const InputBlock& inputs = x[r * x_step];
      if constexpr (Bits == 8) {  // the signs move to the inputs
        const __m256i terms = _mm256_madd_epi16(
            _mm256_maddubs_epi16(_mm256_abs_epi8(weights), _mm256_sign_epi8(four_inputs(inputs, j), weights)), ones);
        sums[r] = j == 0 ? terms : _mm256_add_epi32(sums[r], terms);
      } else {  // all eight pairs of a block fit in 16 bits
        const __m256i terms =
            _mm256_add_epi16(_mm256_maddubs_epi16(_mm256_and_si256(weights, low_halves), four_inputs(inputs, j)),
                             _mm256_maddubs_epi16(_mm256_and_si256(_mm256_srli_epi16(weights, 4), low_halves),
                                                  four_inputs(inputs, j + 4)));
        sums[r] = j == 0 ? terms : _mm256_add_epi16(sums[r], terms);
      }
#ifdef __GNUC__
      asm("" : "+x"(sums[r]));  // GCC would otherwise reorder the additions, and spill their terms
#endif
    }
  }
#pragma GCC unroll 4
  for (int r = 0; Bits == 4 && r < Rows; ++r)
    sums[r] = _mm256_add_epi32(_mm256_madd_epi16(sums[r], ones), _mm256_set1_epi32(x[r * x_step].offset));
}

// Computes `Rows` rows of results for `Halves` halves of the tile, from the half `first` on.
template <int Bits, int Rows, int Halves>
HWY_INLINE void multiply_tile(const InputBlock* x, const WeightTile& tile, std::int64_t first, float* y,
                              std::int64_t y_step) {
  __m256 totals[Halves][Rows] = {};
  for (std::int64_t b = 0; b < tile.blocks; ++b) {
    const std::uint8_t* const codes = tile.codes + b * Bits * step_bytes;
#pragma GCC unroll 8
    for (int j = 0; Rows == 1 && j < Bits; ++j) CATENA_PREFETCH(codes + j * step_bytes + 2048);
#pragma GCC unroll 2
    for (int h = 0; h < Halves; ++h) {
      __m256i sums[Rows];
      block_sums<Bits, Rows>(codes + (first + h) * 32, x + b, tile.blocks, sums);
      const __m128i narrow =
          _mm_loadu_si128(reinterpret_cast<const __m128i*>(tile.scales + b * tile_rows + (first + h) * 8));
      const __m256 scales = _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(narrow), 16));
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r) {
        const __m256 terms = _mm256_mul_ps(_mm256_cvtepi32_ps(sums[r]), _mm256_set1_ps(x[r * tile.blocks + b].scale));
        totals[h][r] = _mm256_fmadd_ps(terms, scales, totals[h][r]);
      }
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < Halves * Rows; ++i)
    _mm256_storeu_ps(y + i % Rows * y_step + (first + i / Rows) * 8, totals[i / Rows][i % Rows]);
}

template <int Bits>
void multiply_rows(const InputBlock* x, std::int64_t rows, const WeightTile& tile, float* y, std::int64_t y_step) {
  std::int64_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    for (std::int64_t half = 0; half < 2; ++half)
      multiply_tile<Bits, 4, 1>(x + row * tile.blocks, tile, half, y + row * y_step, y_step);
  }
  for (; row < rows; ++row) multiply_tile<Bits, 1, 2>(x + row * tile.blocks, tile, 0, y + row * y_step, y_step);
}

// NOLINTEND(portability-simd-intrinsics)
#else

template <int Bits>
void multiply_rows(const InputBlock* x, std::int64_t rows, const WeightTile& tile, float* y, std::int64_t y_step) {
  for (std::int64_t row = 0; row < rows; ++row) std::fill_n(y + row * y_step, tile_rows, 0.0F);
  for (std::int64_t b = 0; b < tile.blocks; ++b) {
    for (std::int64_t column = 0; column < tile_rows; ++column) {
      std::int8_t codes[block_size];
      codes_of(tile, b, column, codes);
      const float scale = widen_float(tile.scales[b * tile_rows + column]);
      for (std::int64_t row = 0; row < rows; ++row) {
        const InputBlock& inputs = x[row * tile.blocks + b];
        std::int32_t sum = 0;
        for (int i = 0; i < block_size; ++i) sum += codes[i] * inputs.codes[i];
        y[row * y_step + column] += static_cast<float>(sum) * inputs.scale * scale;
      }
    }
  }
}

#endif

TileKernel tile_kernel(int bits) {
  [[maybe_unused]] const detail::ProcessorExtensions& has = detail::processor_extensions();
#if defined(__x86_64__) && HWY_TARGET <= HWY_AVX2
  if (HWY_TARGET <= HWY_AVX3 && has.avx512_vnni) return native::tile_kernel_avx512_vnni(bits);
  if (has.avx_vnni) return native::tile_kernel_avx_vnni(bits);
#elif defined(__aarch64__)
  if (HWY_TARGET == HWY_NEON)
    return (has.neon_dot_product ? native::tile_kernel_neon_dot : native::tile_kernel_neon)(bits);
#endif
  return bits == 8 ? multiply_rows<8> : multiply_rows<4>;
}

template <class Narrow>
HWY_INLINE Vector<float> load_widened(const Narrow* from) {
  if constexpr (std::is_same_v<Narrow, BFloat16>) {
    const auto bits = hn::LoadU(hn::Rebind<std::uint16_t, Tag<float>>(), reinterpret_cast<const std::uint16_t*>(from));
    return hn::BitCast(Tag<float>(), hn::ShiftLeft<16>(hn::PromoteTo(Tag<std::uint32_t>(), bits)));
  } else if constexpr (HWY_TARGET <= HWY_AVX2) {
    const hn::Rebind<hwy::float16_t, Tag<float>> halves;
    return hn::PromoteTo(Tag<float>(), hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {  // Highway's emulation loses infinities
    float wide[lanes<float>];
    for (std::int64_t i = 0; i < lanes<float>; ++i) wide[i] = widen_float(from[i]);
    return load(wide);
  }
}

// Computes `Rows` dot products, which share the loads of the vector. It prefetches the rows of the next call, which are
// too short for the hardware to notice in time.
template <int Rows, class Narrow>
HWY_INLINE void dot_tile(const float* vector, const Narrow* matrix, std::int64_t row_step, std::int64_t depth,
                         float* out) {
  constexpr std::int64_t line = 32;  // elements in a cache line
  Vector<float> sums[Rows];
  for (Vector<float>& sum : sums) sum = splat(0.0F);
  std::int64_t k = 0;
  for (; k + line <= depth; k += line) {
#pragma GCC unroll 4
    for (int r = 0; r < Rows; ++r) CATENA_PREFETCH(matrix + Rows * (row_step + k) + r * line);
#pragma GCC unroll 4
    for (std::int64_t i = k; i < k + line; i += lanes<float>) {
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r)
        sums[r] = hn::MulAdd(load(vector + i), load_widened(matrix + r * row_step + i), sums[r]);
    }
  }
  for (int r = 0; r < Rows; ++r) {
    out[r] = sum_of_lanes(sums[r]);
    for (std::int64_t i = k; i < depth; ++i) out[r] += vector[i] * widen_float(matrix[r * row_step + i]);
  }
}

template <class Narrow>
void dot_rows(const float* vector, const Narrow* matrix, std::int64_t row_step, std::int64_t rows, std::int64_t depth,
              float* out) {
  std::int64_t r = 0;
  for (; r + 4 <= rows; r += 4) dot_tile<4>(vector, matrix + r * row_step, row_step, depth, out + r);
  for (; r < rows; ++r) dot_tile<1>(vector, matrix + r * row_step, row_step, depth, out + r);
}

void narrow_dot(const float* vector, const void* matrix, bool is_half, std::int64_t row_step, std::int64_t rows,
                std::int64_t depth, float* out) {
  is_half ? dot_rows(vector, static_cast<const Float16*>(matrix), row_step, rows, depth, out)
          : dot_rows(vector, static_cast<const BFloat16*>(matrix), row_step, rows, depth, out);
}

const QuantizedLoops* loops_of_target() {
  static constexpr QuantizedLoops loops{round_inputs, tile_kernel, quantize_row, expand_row, narrow_dot};
  return &loops;
}

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
HWY_EXPORT(loops_of_target);
const QuantizedLoops& quantized_loops() { return *HWY_DYNAMIC_DISPATCH(loops_of_target)(); }
}  // namespace catena::cpu
#endif
