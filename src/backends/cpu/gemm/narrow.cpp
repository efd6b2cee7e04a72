#include "backends/cpu/gemm/narrow.hpp"

#include <catena/core/threads.hpp>

#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/gemm/packed_matrix.hpp"
#include "backends/cpu/gemm/pairs.hpp"
#include "backends/cpu/simd/gemm/quantized_kernels.hpp"

namespace catena::cpu {
namespace {

// One row of a usual layer fits on the stack, so decoding does not take the allocator's lock.
using RowScratch = Scratch<float, 16384>;

Patch patch_at(const void* data, std::int64_t row_step, std::int64_t column_step) {
  return {static_cast<std::byte*>(const_cast<void*>(data)), row_step, column_step};
}

// One product of a batch.
struct NarrowProduct {
  // Widens a part of a matrix into `buffer`, where the axis that is contiguous stays so.
  Matrix<float> widened(const NarrowMatrix& x, std::int64_t row, std::int64_t rows, std::int64_t column,
                        std::int64_t columns, float* buffer) const {
    if (x.row_step == 1 && x.column_step > 1)
      return widened(x.transposed(), column, columns, row, rows, buffer).transposed();
    widen(patch_at(x.at(row, column), x.row_step, x.column_step), patch_at(buffer, columns, 1), rows, columns);
    return {{rows, columns, columns, 1}, buffer};
  }

  // Computes a block of C in float32, and rounds it once.
  void run(const GemmBlock& block) const {
    const std::int64_t step = pair_kernel != nullptr ? round_up(block.columns, pair_lanes) : block.columns;
    RowScratch sums(block.rows * step);
    if (pair_kernel != nullptr) {
      sum_by_pairs(pair_kernel, a, b, block, {sums.data(), step});
    } else {
      is_thin ? sum_by_dots(block, sums.data()) : sum_by_panels(block, sums.data());
    }
    RowScratch terms(bias != nullptr || accumulate ? block.columns : 0);
    const auto add_to_row = [&](std::int64_t row) {
      float* const line = sums.data() + row * step;
      std::transform(line, line + block.columns, terms.data(), line, std::plus<>());
    };
    if (bias != nullptr) widen(patch_at(bias + block.column, 0, 1), patch_at(terms.data(), 0, 1), 1, block.columns);
    for (std::int64_t row = 0; bias != nullptr && row < block.rows; ++row) add_to_row(row);
    std::uint16_t* const corner = c + block.row * b.columns + block.column;
    for (std::int64_t row = 0; accumulate && row < block.rows; ++row) {
      widen(patch_at(corner + row * b.columns, 0, 1), patch_at(terms.data(), 0, 1), 1, block.columns);
      add_to_row(row);
    }
    narrow(patch_at(sums.data(), step, 1), patch_at(corner, b.columns, 1), block.rows, block.columns);
  }

  // A few rows read B as it is stored. A slice of B stays in the cache while they pass it.
  void sum_by_dots(const GemmBlock& block, float* sums) const {
    const std::int64_t depth = a.columns;
    RowScratch rows(block.rows * depth);
    widen(patch_at(a.at(block.row, 0), a.row_step, a.column_step), patch_at(rows.data(), depth, 1), block.rows, depth);
    const std::int64_t slice = block.rows == 1 ? block.columns : divide_up(max_panel_bytes / 2, depth);
    for (std::int64_t first = 0; first < block.columns; first += slice) {
      for (std::int64_t row = 0; row < block.rows; ++row) {
        quantized_loops().narrow_dot(rows.data() + row * depth, b.at(0, block.column + first), is_half, b.column_step,
                                     std::min(slice, block.columns - first), depth, sums + row * block.columns + first);
      }
    }
  }

  void sum_by_panels(const GemmBlock& block, float* sums) const {
    constexpr std::int64_t rows_at_once = 8 * mr;
    const std::int64_t kc = even_block(a.columns, max_kc);
    const std::int64_t width = gemm_kernels<float>().cpu.strip_width(block.columns);
    PackedMatrix<float> panel(kc, block.columns);
    constexpr std::int64_t b_rows_at_once = 8;
    Scratch<float> wide(std::max(kc * std::max(rows_at_once, width), b_rows_at_once * block.columns));
    for (std::int64_t k = 0; k < a.columns; k += kc) {
      const std::int64_t depth = std::min(kc, a.columns - k);
      // B is read along its contiguous axis: a few whole rows at a time, or else strip by strip.
      for (std::int64_t row = 0; b.column_step == 1 && row < depth; row += b_rows_at_once) {
        const std::int64_t count = std::min(b_rows_at_once, depth - row);
        widened(b, k + row, count, block.column, block.columns, wide.data())
            .pack(0, count, 0, block.columns, panel.memory.data() + row * width, width, kc * width);
      }
      for (std::int64_t column = 0; b.column_step != 1 && column < block.columns; column += width) {
        const std::int64_t count = std::min(width, block.columns - column);
        widened(b, k, depth, block.column + column, count, wide.data())
            .pack(0, depth, 0, count, panel.memory.data() + column * kc, width, kc * width);
      }
      for (std::int64_t row = 0; row < block.rows; row += rows_at_once) {
        const Matrix<float> rows =
            widened(a, block.row + row, std::min(rows_at_once, block.rows - row), k, depth, wide.data());
        multiply_packed(rows, panel, block.columns, {sums + row * block.columns, block.columns}, k > 0);
      }
    }
  }

  NarrowMatrix a;
  NarrowMatrix b;
  std::uint16_t* c;
  const std::uint16_t* bias;
  bool accumulate;
  bool is_thin;
  bool is_half;
  Converter widen;
  Converter narrow;
  PairKernel pair_kernel;  // null if the operands are widened
};

}  // namespace

void narrow_matmul(const Array& a, const Array& b, const Array& out, const detail::MatmulOptions& options,
                   PairKernel pair_kernel) {
  const auto left = NarrowMatrix::of(a, options.transpose_a);
  const auto right = NarrowMatrix::of(b, options.transpose_b);
  const std::int64_t size = left.rows * right.columns;
  const std::int64_t batch = out.size() / size;
  const bool is_thin = left.rows <= thin_size && right.row_step == 1;
  const NarrowProduct first{left,
                            right,
                            host_pointer<std::uint16_t>(out),
                            options.bias != nullptr ? host_pointer<const std::uint16_t>(*options.bias) : nullptr,
                            options.accumulate,
                            is_thin,
                            out.dtype() == Dtype::float16,
                            converter(out.dtype(), Dtype::float32),
                            converter(Dtype::float32, out.dtype()),
                            out.dtype() == Dtype::bfloat16 && !is_thin ? pair_kernel : nullptr};
  const std::int64_t cost =
      batch * std::max(left.rows, thin_size) * right.columns / multiply_adds_per_operation * (left.columns + 8);
  // A thin product has no panels to limit its blocks, which are then long streams of B.
  const GemmPlan plan{.m = left.rows,
                      .n = right.columns,
                      .k = left.columns,
                      .kc = is_thin ? 8 : even_block(left.columns, max_kc),
                      .cost = cost};
  const GemmGrid grid(plan, gemm_kernels<float>().cpu, batch, get_num_threads(), false);
  parallel_each(batch * grid.count(), divide_up(cost, batch * grid.count()), [&](std::int64_t task) {
    const std::int64_t index = task / grid.count();
    NarrowProduct product = first;
    product.a.data += batch_offset(a, index);
    product.b.data += batch_offset(b, index);
    product.c += index * size;
    product.run(grid[task % grid.count()]);
  });
}

}  // namespace catena::cpu
