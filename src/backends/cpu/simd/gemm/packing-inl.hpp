// Packing: copying a matrix into the order in which the micro-kernel reads it. gemm_kernels.hpp has the contracts. Only
// gemm_kernels.cpp includes this file, once for each instruction set, so it has no include guard.
#include <algorithm>
#include <cstring>

#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

// NR in vectors. Each vector of a tile's width takes MR = 6 registers for sums and one for B, and one more register
// holds an element of A. That makes 29 of the 32 registers of AVX-512 and AArch64, and 15 of the 16 elsewhere.
inline constexpr int nr_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

// The recursion turns `width` into a constant number of vectors.
template <class T, int Vectors = 1>
void pack_strips(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                 std::int64_t width, std::int64_t strip_step) {
  if constexpr (Vectors < nr_vectors) {
    if (width > Vectors * lanes<T>) {
      pack_strips<T, Vectors + 1>(source, source_step, rows, columns, target, width, strip_step);
      return;
    }
  }
  // Packing a few rows across all strips reads each row sequentially, and still writes whole cache lines to each strip.
  constexpr std::int64_t rows_at_once = 8;
  for (std::int64_t row = 0; row < rows; row += rows_at_once) {
    const std::int64_t count = std::min(rows_at_once, rows - row);
    T* strip = target + row * width;
    for (std::int64_t first = 0; first < columns; first += width, strip += strip_step) {
      const T* from = source + row * source_step + first;
      const std::int64_t left = columns - first;
      if (left >= Vectors * lanes<T>) {
        for (std::int64_t r = 0; r < count; ++r, from += source_step) {
          for (int v = 0; v < Vectors; ++v) store(load(from + v * lanes<T>), strip + r * width + v * lanes<T>);
        }
        continue;
      }
      for (std::int64_t r = 0; r < count; ++r, from += source_step) {
        for (std::int64_t i = 0; i < width; i += lanes<T>)
          store(i < left ? load(from + i, left - i) : splat(T{0}), strip + r * width + i);
      }
    }
  }
}

template <class T>
void pack_tiles(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                std::int64_t tile_step) {
  const std::int64_t whole = columns / mr;
  for (std::int64_t row = 0; row < rows; ++row, source += source_step, target += mr) {
    for (std::int64_t tile = 0; tile < whole; ++tile)
      std::memcpy(target + tile * tile_step, source + tile * mr, mr * sizeof(T));
    for (std::int64_t i = whole * mr; i < columns; ++i) target[whole * (tile_step - mr) + i] = source[i];
  }
}

template <class T>
void copy_rows(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
               std::int64_t target_step) {
  for (std::int64_t row = 0; row < rows; ++row, source += source_step, target += target_step) {
    for_each_vector<T>(columns, [&](std::int64_t i, std::int64_t count)
                                    HWY_ATTR { store(load(source + i, count), target + i, count); });
  }
}

#if HWY_TARGET != HWY_SCALAR
// Loads four floats from each of the rows 0, 4, 8, ... into the 128-bit blocks of one vector.
template <class D>
HWY_INLINE hn::Vec<D> load_quads(D d, const float* source, std::int64_t step) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, source);
  } else {
    const hn::Half<D> half;
    constexpr auto half_rows = static_cast<std::int64_t>(hn::MaxLanes(hn::Half<D>()));
    return hn::Combine(d, load_quads(half, source + half_rows * step, step), load_quads(half, source, step));
  }
}

// Transposes a block of `lanes` rows and four columns. After `load_quads`, no shuffle has to cross a 128-bit block.
HWY_INLINE void transpose_quads(const float* source, std::int64_t source_step, float* target,
                                std::int64_t target_step) {
  const Tag<float> d;
  Vector<float> rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = load_quads(d, source + i * source_step, source_step);
  const Vector<float> even_low = hn::InterleaveLower(d, rows[0], rows[2]);
  const Vector<float> odd_low = hn::InterleaveLower(d, rows[1], rows[3]);
  const Vector<float> even_high = hn::InterleaveUpper(d, rows[0], rows[2]);
  const Vector<float> odd_high = hn::InterleaveUpper(d, rows[1], rows[3]);
  store(hn::InterleaveLower(d, even_low, odd_low), target);
  store(hn::InterleaveUpper(d, even_low, odd_low), target + target_step);
  store(hn::InterleaveLower(d, even_high, odd_high), target + 2 * target_step);
  store(hn::InterleaveUpper(d, even_high, odd_high), target + 3 * target_step);
}
#endif

template <class T>
void transpose(const T* source, std::int64_t source_step, T* target, std::int64_t target_step, std::int64_t rows,
               std::int64_t columns) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (std::is_same_v<T, float>) {
    if (rows >= lanes<T> && columns >= 4) {
      // A vector may be only a part of a cache line. Taking the columns in bands keeps the target's lines in the L1
      // cache until they are full. The last block in each direction overlaps the one before it, so the edges need no
      // scalar loop.
      constexpr std::int64_t band = 64;
      for (std::int64_t first = 0; first < columns; first += band) {
        for (std::int64_t row = 0; row < rows; row += lanes<T>) {
          const std::int64_t i = std::min(row, rows - lanes<T>);
          for (std::int64_t column = first; column < std::min(first + band, columns); column += 4) {
            const std::int64_t j = std::min(column, columns - 4);
            transpose_quads(source + i * source_step + j, source_step, target + j * target_step + i, target_step);
          }
        }
      }
      return;
    }
  }
#endif
  for (std::int64_t i = 0; i < rows; ++i) {
    for (std::int64_t j = 0; j < columns; ++j) target[j * target_step + i] = source[i * source_step + j];
  }
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
