#pragma once

#include <functional>
#include <optional>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/elementwise/riding.hpp"
#include "backends/cpu/gemm/plan.hpp"
#include "backends/cpu/runtime/scratch.hpp"

// Carries out a GemmPlan on one thread. Matmul and attention both use it.
namespace catena::cpu {

/// A read-only view of a matrix with any strides.
template <class T>
struct Matrix : MatrixShape {
  /// Returns the first matrix in the last two axes of `array`, or its transpose.
  static Matrix of(const Array& array, bool transposed) {
    const Matrix plain{{array.shape()[-2], array.shape()[-1], array.strides()[-2], array.strides()[-1]},
                       host_pointer<const T>(array)};
    Matrix matrix = transposed ? plain.transposed() : plain;
    if (matrix.columns == 1) matrix.column_step = 1;
    return matrix;
  }

  Matrix transposed() const { return {transposed_shape(*this), data}; }
  const T* at(std::int64_t row, std::int64_t column) const { return data + row * row_step + column * column_step; }

  /// Packs `height` rows and `count` columns, from (row, column) on, into strips of `width` columns. Either the rows or
  /// the columns of the matrix must be contiguous.
  void pack(std::int64_t row, std::int64_t height, std::int64_t column, std::int64_t count, T* target,
            std::int64_t width, std::int64_t strip_step) const {
    const GemmKernels<T>& kernels = gemm_kernels<T>();
    if (column_step == 1) {
      kernels.pack_strips(at(row, column), row_step, height, count, target, width, strip_step);
      return;
    }
    for (std::int64_t done = 0; done < count; done += width, target += strip_step) {
      if (count - done < width) std::fill_n(target, height * width, T{0});
      kernels.transpose(at(row, column + done), column_step, target, width, std::min(width, count - done), height);
    }
  }

  const T* data;
};

/// Returns the offset of matrix `index` in a batch of matrices. The leading axes are counted in row-major order.
inline std::int64_t batch_offset(const Array& array, std::int64_t index) {
  std::int64_t offset = 0;
  for (int axis = array.ndim() - 3; axis >= 0; --axis) {
    offset += index % array.shape()[axis] * array.strides()[axis];
    index /= array.shape()[axis];
  }
  return offset;
}

/// One product with its plan, and the loops around the micro-kernels that compute a block of it on the calling thread.
template <class T>
struct Gemm {
  /// Computes a block, which must start at a strip. `next`, if not null, is the block that this thread will probably
  /// compute next; its first panel is prefetched. Inlining this into each kind of task would only grow the code.
  [[gnu::noinline]] void run(const GemmBlock& block, const GemmBlock* next = nullptr) const {
    if (plan.strategy == GemmStrategy::dot) {
      run_dot(block);
    } else if (plan.strategy == GemmStrategy::axpy) {
      run_axpy(block);
    } else {
      loop_over_panels(block, next);
    }
  }

  const GemmKernels<T>& kernels;
  GemmPlan plan;
  Matrix<T> a;  // only the first `plan.k` columns of A and rows of B are read
  Matrix<T> b;
  T* c;
  std::int64_t c_step;  // from one row of C to the next
  const T* bias = nullptr;
  bool accumulate = false;
  const T* cached_b = nullptr;  // if not null, all of B in packed strips; only the shape of `b` is then used
  Riding epilogue = {};

 private:
  // The rows of A in one call of the micro-kernel: eight tiles. They size the offset tables and the buffer for A.
  static constexpr std::int64_t rows_per_call = 8 * mr;

  // From one tile of the packed A to the next.
  std::int64_t tile_step() const { return padded_step(mr * plan.kc); }

  void finish_block(const GemmBlock& block) const {
    for (std::int64_t row = block.row; bias != nullptr && row < block.row + block.rows; ++row) {
      T* const sums = c + row * c_step + block.column;
      std::transform(sums, sums + block.columns, bias + block.column, sums, std::plus<>());
    }
    epilogue.apply(c + block.row * c_step + block.column, block.columns, block.rows, c_step);
  }

  // The thinner operand supplies the vectors, and the other one the matrix.
  void run_dot(const GemmBlock& block) const {
    T* corner = c + block.row * c_step + block.column;
    for (std::int64_t k = 0; k < plan.k; k += plan.kc) {
      const std::int64_t terms = std::min(plan.kc, plan.k - k);
      if (plan.m <= plan.n) {
        for (std::int64_t i = 0; i < block.rows; ++i) {
          kernels.gemv_dot(a.at(block.row + i, k), b.at(k, block.column), b.column_step, block.columns, terms,
                           corner + i * c_step, 1, accumulate || k > 0);
        }
      } else {
        for (std::int64_t j = 0; j < block.columns; ++j) {
          kernels.gemv_dot(b.at(k, block.column + j), a.at(block.row, k), a.row_step, block.rows, terms, corner + j,
                           c_step, accumulate || k > 0);
        }
      }
    }
    finish_block(block);
  }

  // Each group of KC rows of B is read from memory once, and from the cache for the further rows of C.
  void run_axpy(const GemmBlock& block) const {
    for (std::int64_t row = block.row; !accumulate && row < block.row + block.rows; ++row)
      std::fill_n(c + row * c_step + block.column, block.columns, T{0});
    for (std::int64_t k = 0; k < plan.k; k += axpy_kc) {
      for (std::int64_t row = block.row; row < block.row + block.rows; ++row) {
        kernels.gemv_axpy(a.at(row, k), a.column_step, b.at(k, block.column), b.row_step, std::min(axpy_kc, plan.k - k),
                          block.columns, c + row * c_step + block.column);
      }
    }
    finish_block(block);
  }

  // Returns a prefetcher for the part of B that is read after the panel at `k`: this block's next panel, or else the
  // next block's first.
  std::optional<Prefetcher> prefetch_b(std::int64_t k, const GemmBlock& block, const GemmBlock* next) const {
    const bool has_more = k + plan.panel_depth() < plan.k;
    if (!has_more && next == nullptr) return {};
    const GemmBlock& coming = has_more ? block : *next;
    const std::int64_t first = has_more ? k + plan.panel_depth() : 0;
    const std::int64_t terms = std::min(plan.panel_depth(), plan.k - first);
    const std::int64_t tiles = divide_up(block.columns, kernels.cpu.nr) * divide_up(block.rows, mr);
    const std::int64_t depth = std::min(plan.panel_depth(), plan.k - k);
    if (cached_b != nullptr) {
      const std::int64_t width = kernels.cpu.strip_width(b.columns);
      return Prefetcher(cached_b + coming.column * b.rows + first * width, divide_up(coming.columns, width),
                        terms * width, b.rows * width, tiles, depth);
    }
    if (b.column_step == 1)
      return Prefetcher(b.at(first, coming.column), terms, coming.columns, b.row_step, tiles, depth);
    return Prefetcher(b.at(first, coming.column), coming.columns, terms, b.column_step, tiles, depth);
  }

  // The loop over K. It packs each panel of B, finds it in the cached copy, or points to it in place.
  void loop_over_panels(const GemmBlock& block, const GemmBlock* next) const {
    const std::int64_t width = kernels.cpu.strip_width(b.columns);
    const bool packs_b = plan.strategy == GemmStrategy::packed && cached_b == nullptr;
    Scratch<T> packed_b(packs_b ? round_up(block.columns, width) * plan.panel_depth() : 0);
    const bool packs_a = plan.packs_a && block.columns > width;
    Scratch<T> packed_a(packs_a ? rows_per_call / mr * tile_step() : 0);
    std::int64_t a_rows[rows_per_call];
    std::int64_t c_rows[rows_per_call];
    for (std::int64_t i = 0; i < std::min(rows_per_call, block.rows); ++i) {
      a_rows[i] = packs_a ? i / mr * tile_step() + i % mr : i * a.row_step;
      c_rows[i] = i * c_step;
    }

    for (std::int64_t k = 0; k < plan.k; k += plan.panel_depth()) {
      PanelProduct<T> panel{.a = packed_a.data(),
                            .a_rows = a_rows,
                            .a_step = packs_a ? mr : a.column_step,
                            .depth = std::min(plan.panel_depth(), plan.k - k),
                            .kc = plan.kc,
                            .b = packed_b.data(),
                            .b_step = width,
                            .b_strip_step = plan.panel_depth() * width,
                            .c_rows = c_rows,
                            .columns = block.columns,
                            .bias = k == 0 && bias != nullptr ? bias + block.column : nullptr,
                            .accumulate = accumulate || k > 0};
      std::optional<Prefetcher> next_b;
      if (packs_b || plan.caches_b) next_b = prefetch_b(k, block, next);
      if (packs_b) {
        b.pack(k, panel.depth, block.column, block.columns, packed_b.data(), width, panel.b_strip_step);
      } else if (cached_b != nullptr) {
        panel.b = cached_b + block.column * b.rows + k * width;
        panel.b_strip_step = b.rows * width;
      } else {
        panel.b = b.at(k, block.column);
        panel.b_step = b.row_step;
        panel.b_strip_step = kernels.cpu.nr;
      }
      loop_over_rows(panel, block, k, packs_a ? packed_a.data() : nullptr, next_b ? &*next_b : nullptr);
    }
  }

  // The loop over M, for one panel of B. Unless `packed_a` is null, A is transposed, and the rows of each
  // call are first packed there, so that a tile's part of them fits in the L1 cache.
  void loop_over_rows(PanelProduct<T>& panel, const GemmBlock& block, std::int64_t k, T* packed_a,
                      Prefetcher* next_b) const {
    for (std::int64_t row = block.row, end = row + block.rows; row < end; row += rows_per_call) {
      panel.rows = std::min(rows_per_call, end - row);
      panel.c = c + row * c_step + block.column;
      panel.prefetcher = next_b;
      std::optional<Prefetcher> next_a;
      if (packed_a != nullptr) {
        kernels.pack_tiles(a.at(row, k), a.column_step, panel.depth, panel.rows, packed_a, tile_step());
        // A call has one prefetcher. It fetches the next rows of A, except in the last calls, which fetch B.
        if (end - row > (next_b != nullptr ? 2 : 1) * rows_per_call) {
          panel.prefetcher =
              &next_a.emplace(a.at(row + rows_per_call, k), panel.depth, rows_per_call, a.column_step,
                              divide_up(block.columns, kernels.cpu.nr) * rows_per_call / mr, panel.depth);
        }
      } else {
        panel.a = a.at(row, k);
      }
      kernels.gemm(panel);
      if (k + panel.depth == plan.k) epilogue.apply(panel.c, block.columns, panel.rows, c_step);
    }
  }
};

}  // namespace catena::cpu
