#include "backends/cpu/simd/matmul_kernels.hpp"

#include <algorithm>

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/matmul_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// A tile of six rows needs 7 registers for each vector of its width, and one more.
constexpr int most_vectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

template <class T, int Rows, int Vectors>
HWY_INLINE void multiply_tile(const Panel<T>& panel, std::int64_t first_row) {
  Vector<T> sums[Rows][Vectors];
  const T* a[Rows];
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    a[r] = panel.a + panel.a_rows[first_row + r];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      sums[r][v] = splat(T{0});
      __builtin_prefetch(panel.c + panel.c_rows[first_row + r] + v * lanes<T>, 1);
    }
  }

  const T* b = panel.b;
  const std::int64_t a_step = panel.a_step;
  const std::int64_t b_step = panel.b_step;
  for (std::int64_t segment = 0; segment < panel.segments; ++segment) {
    std::int64_t at = panel.segment_offsets[segment];
    for (const T* const end = b + panel.depth * b_step; b != end; b += b_step, at += a_step) {
      Vector<T> row[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) row[v] = load(b + v * lanes<T>);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Vector<T> factor = splat(a[r][at]);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, row[v], sums[r][v]);
      }
    }
  }

  const std::int64_t last = panel.columns - (Vectors - 1) * lanes<T>;
  const T* const bias = panel.bias;
  const bool accumulate = panel.accumulate;
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    T* c = panel.c + panel.c_rows[first_row + r];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const std::int64_t count = v == Vectors - 1 ? last : lanes<T>;
      Vector<T> sum = sums[r][v];
      if (bias != nullptr) sum = hn::Add(sum, load(bias + v * lanes<T>, count));
      if (accumulate) sum = hn::Add(sum, load(c + v * lanes<T>, count));
      store(sum, c + v * lanes<T>, count);
    }
  }
}

template <class T, int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const Panel<T>& panel, std::int64_t row) {
  // Two tiles of four rows keep more multiply-adds in flight than one of six and one of two.
  const std::int64_t end = Rows == 6 && panel.rows > 6 && panel.rows % 6 == 2 ? panel.rows - 8 : panel.rows;
  for (; row + Rows <= end; row += Rows) multiply_tile<T, Rows, Vectors>(panel, row);
  if constexpr (Rows > 1) {
    if (row < panel.rows) multiply_tiles<T, (Rows > 4 ? 4 : Rows / 2), Vectors>(panel, row);
  }
}

template <class T, int Vectors = most_vectors>
void multiply(const Panel<T>& panel) {
  if constexpr (Vectors > 1) {
    if (panel.columns <= (Vectors - 1) * lanes<T>) {
      multiply<T, Vectors - 1>(panel);
      return;
    }
  }
  // Narrow panels need more rows to keep enough multiply-adds in flight.
  multiply_tiles<T, (2 * Vectors <= most_vectors ? 8 : int{tile_rows}), Vectors>(panel, 0);
}

template <class T, int Rows>
HWY_INLINE void dot_tile(const T* vector, const T* matrix, std::int64_t row_step, std::int64_t depth, T* out,
                         std::int64_t out_step, bool accumulate) {
  Vector<T> sums[Rows];
  for (Vector<T>& sum : sums) sum = splat(T{0});
  std::int64_t k = 0;
  for (; k + lanes<T> <= depth; k += lanes<T>) {
    for (int r = 0; r < Rows; ++r) sums[r] = hn::MulAdd(load(vector + k), load(matrix + r * row_step + k), sums[r]);
  }
  for (int r = 0; r < Rows; ++r) {
    if (k < depth)
      sums[r] = hn::MulAdd(load(vector + k, depth - k), load(matrix + r * row_step + k, depth - k), sums[r]);
    out[r * out_step] = sum_of_lanes(sums[r]) + (accumulate ? out[r * out_step] : T{0});
  }
}

template <class T>
void dot_rows(const T* vector, const T* matrix, std::int64_t row_step, std::int64_t rows, std::int64_t depth, T* out,
              std::int64_t out_step, bool accumulate) {
  std::int64_t r = 0;
  for (; r + 4 <= rows; r += 4) {
    dot_tile<T, 4>(vector, matrix + r * row_step, row_step, depth, out + r * out_step, out_step, accumulate);
  }
  for (; r < rows; ++r) {
    dot_tile<T, 1>(vector, matrix + r * row_step, row_step, depth, out + r * out_step, out_step, accumulate);
  }
}

template <class T, int Vectors = 1>
void pack_strips(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                 std::int64_t width, std::int64_t strip_step) {
  if constexpr (Vectors * lanes<T> < std::max(most_vectors * lanes<T>, tile_rows)) {
    if (width > Vectors * lanes<T>) {
      pack_strips<T, Vectors + 1>(source, source_step, rows, columns, target, width, strip_step);
      return;
    }
  }
  // A few rows at a time read memory in streams, and write whole cache lines.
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

#if HWY_TARGET != HWY_SCALAR
// Four floats from each of the rows 0, 4, 8, ...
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

// Transposes a vector's worth of rows by four columns. The loads do the part that would cross 128-bit blocks.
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
      // The last blocks step back and write some elements twice, which spares a scalar edge.
      for (std::int64_t row = 0; row < rows; row += lanes<T>) {
        const std::int64_t i = std::min(row, rows - lanes<T>);
        for (std::int64_t column = 0; column < columns; column += 4) {
          const std::int64_t j = std::min(column, columns - 4);
          transpose_quads(source + i * source_step + j, source_step, target + j * target_step + i, target_step);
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

template <class T>
constexpr MatmulKernels<T> matmul_kernels_table{.lanes = lanes<T>,
                                                .panel_width = most_vectors * lanes<T>,
                                                .multiply = multiply<T>,
                                                .dot_rows = dot_rows<T>,
                                                .pack_strips = pack_strips<T>,
                                                .transpose = transpose<T>};
CATENA_TARGET_TABLES(matmul_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
CATENA_DISPATCH_TABLES(MatmulKernels, matmul_kernels)
}
#endif
