// The micro-kernels for products with too few rows or columns to fill a tile: `gemv_dot`, `gemv_axpy` and
// `gemm_narrow`. gemm_kernels.hpp has their contracts. Only gemm_kernels.cpp includes this file, once for each
// instruction set, so it has no include guard.
#include <algorithm>

#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

// Computes Rows dot products at once. They share each load of `vector`, and their sums do not wait for one another.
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
void gemv_dot(const T* vector, const T* matrix, std::int64_t row_step, std::int64_t rows, std::int64_t depth, T* out,
              std::int64_t out_step, bool accumulate) {
  std::int64_t r = 0;
  for (; r + 4 <= rows; r += 4)
    dot_tile<T, 4>(vector, matrix + r * row_step, row_step, depth, out + r * out_step, out_step, accumulate);
  for (; r < rows; ++r)
    dot_tile<T, 1>(vector, matrix + r * row_step, row_step, depth, out + r * out_step, out_step, accumulate);
}

// Sums Rows scaled rows in a register first, so that `out` is loaded and stored once for all of them.
template <class T, int Rows>
HWY_INLINE void axpy_rows(const T* factors, std::int64_t factor_step, const T* matrix, std::int64_t row_step,
                          std::int64_t columns, T* out) {
  Vector<T> scales[Rows];
  for (int r = 0; r < Rows; ++r) scales[r] = splat(factors[r * factor_step]);
  for_each_vector<T>(columns, [&](std::int64_t j, std::int64_t count) HWY_ATTR {
    Vector<T> sum = hn::Mul(scales[0], load(matrix + j, count));
#pragma GCC unroll 8
    for (int r = 1; r < Rows; ++r) sum = hn::MulAdd(scales[r], load(matrix + r * row_step + j, count), sum);
    store(hn::Add(sum, load(out + j, count)), out + j, count);
  });
}

template <class T>
void gemv_axpy(const T* factors, std::int64_t factor_step, const T* matrix, std::int64_t row_step, std::int64_t rows,
               std::int64_t columns, T* out) {
  std::int64_t r = 0;
  for (; r + 8 <= rows; r += 8)
    axpy_rows<T, 8>(factors + r * factor_step, factor_step, matrix + r * row_step, row_step, columns, out);
  for (; r < rows; ++r) axpy_rows<T, 1>(factors + r * factor_step, 0, matrix + r * row_step, 0, columns, out);
}

// Each element of the tile has a whole vector of partial sums, whose lanes are added at the end.
template <class T, int Rows, int Columns>
HWY_INLINE void narrow_tile(const PanelProduct<T>& panel, std::int64_t row) {
  Vector<T> sums[Rows][Columns];
  for (auto& line : sums) std::fill_n(line, Columns, splat(T{0}));
  for (std::int64_t segment = 0; segment < panel.segments; ++segment) {
    const T* const a = panel.a + panel.segment_offsets[segment];
    const T* const b = panel.b + segment * panel.depth;
    for (std::int64_t k = 0; k < panel.depth; k += lanes<T>) {
#pragma GCC unroll 4
      for (int r = 0; r < Rows; ++r) {
        const Vector<T> terms = load(a + panel.a_rows[row + r] + k);
#pragma GCC unroll 4
        for (int j = 0; j < Columns; ++j)
          sums[r][j] = hn::MulAdd(terms, load(b + j * panel.b_strip_step + k), sums[r][j]);
      }
    }
  }
#pragma GCC unroll 4
  for (int r = 0; r < Rows; ++r) {
    T* const c = panel.c + panel.c_rows[row + r];
#pragma GCC unroll 4
    for (int j = 0; j < Columns; ++j) c[j] = sum_of_lanes(sums[r][j]) + (panel.bias != nullptr ? panel.bias[j] : 0);
  }
}

template <class T, int Columns = max_narrow_columns>
void gemm_narrow(const PanelProduct<T>& panel) {
  if constexpr (Columns > 1) {
    if (panel.columns < Columns) {
      gemm_narrow<T, Columns - 1>(panel);
      return;
    }
  }
  constexpr int rows = Columns == 3 ? 3 : 4;
  std::int64_t row = 0;
  for (; row + rows <= panel.rows; row += rows) narrow_tile<T, rows, Columns>(panel, row);
  for (; row < panel.rows; ++row) narrow_tile<T, 1, Columns>(panel, row);
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
