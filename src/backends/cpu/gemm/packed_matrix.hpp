// Products on the calling thread with a B that is packed once and used many times, as in attention and recurrent
// layers.
#pragma once

#include "backends/cpu/gemm/loops.hpp"

namespace catena::cpu {

/// A matrix packed into strips.
template <class T>
struct PackedMatrix {
  PackedMatrix(std::int64_t rows, std::int64_t columns)
      : shape{rows, columns, 0, 0},
        width(gemm_kernels<T>().cpu.strip_width(columns)),
        memory(rows * round_up(columns, width)) {}
  PackedMatrix(const Matrix<T>& matrix, std::int64_t rows, std::int64_t columns) : PackedMatrix(rows, columns) {
    pack(matrix);
  }
  explicit PackedMatrix(const Matrix<T>& matrix) : PackedMatrix(matrix, matrix.rows, matrix.columns) {}

  /// `x` may have fewer rows and columns than there is room for.
  void pack(const Matrix<T>& x) { x.pack(0, x.rows, 0, x.columns, memory.data(), width, shape.rows * width); }

  MatrixShape shape;
  std::int64_t width;
  Scratch<T> memory;
};

/// The C of a product: contiguous rows, `step` apart.
template <class T>
struct OutputRows {
  T* data;
  std::int64_t step;
};

/// Computes c = a b + bias, or adds that to c. It uses the first `columns` columns of b and as many rows as a has
/// columns.
template <class T>
void multiply_packed(const Matrix<T>& a, PackedMatrix<T>& b, std::int64_t columns, const OutputRows<T>& c,
                     bool accumulate = false, const T* bias = nullptr) {
  const GemmPlan plan{.strategy = GemmStrategy::packed, .m = a.rows, .n = columns, .k = a.columns, .kc = max_kc};
  Gemm<T> gemm{gemm_kernels<T>(), plan, a, {b.shape, nullptr}, c.data, c.step, bias, accumulate};
  gemm.cached_b = b.memory.data();
  // Several tiles of rows should find a panel of B in the cache.
  const std::int64_t panel = max_panel_bytes / std::int64_t{sizeof(T)} / std::min(plan.k, max_kc);
  const std::int64_t block = std::max(panel / b.width, std::int64_t{1}) * b.width;
  for (std::int64_t column = 0; column < columns; column += block)
    gemm.run({0, plan.m, column, std::min(block, columns - column)});
}

}  // namespace catena::cpu
