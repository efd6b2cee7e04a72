// Cuts a matrix product into panels. The order in which an element's terms are added depends only on the shapes.
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/simd/matmul_kernels.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/elementwise.hpp"
#include "core/layout.hpp"
#include "core/storage.hpp"

namespace catena::cpu {
namespace {

constexpr std::int64_t block_rows = 240;
constexpr std::int64_t block_columns = 256;
constexpr std::int64_t wanted_tasks = 8;
// With so few rows, packing B costs more than it saves.
constexpr std::int64_t few_rows = 4;
constexpr std::int64_t far_step = 128;
constexpr std::int64_t packed_columns = 128;
constexpr std::int64_t longest_dot = 4096;

template <class T>
struct Matrix {
  Matrix(const Array& array, bool transposed)
      : data(host_pointer<const T>(array)),
        rows(array.shape()[transposed ? -1 : -2]),
        columns(array.shape()[transposed ? -2 : -1]),
        row_step(array.strides()[transposed ? -1 : -2]),
        column_step(columns == 1 ? 1 : array.strides()[transposed ? -2 : -1]) {}

  const T* at(std::int64_t row, std::int64_t column) const { return data + row * row_step + column * column_step; }

  const T* data;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;
};

struct Block {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

template <class T>
struct Product {
  void run(const Block& block) const {
    const bool thin = a.rows <= few_rows || b.columns <= few_rows;
    if (thin && a.column_step == 1 && b.row_step == 1 && a.columns >= kernels.lanes) {
      by_dot_products(block);
    } else {
      by_panels(block);
    }
  }

  void by_dot_products(const Block& block) const {
    T* corner = c + block.row * b.columns + block.column;
    for (std::int64_t k = 0; k < a.columns; k += longest_dot) {
      const std::int64_t depth = std::min(longest_dot, a.columns - k);
      if (a.rows <= b.columns) {
        for (std::int64_t i = 0; i < block.rows; ++i) {
          kernels.dot_rows(a.at(block.row + i, k), b.at(k, block.column), b.column_step, block.columns, depth,
                           corner + i * b.columns, 1, accumulate || k > 0);
        }
      } else {
        for (std::int64_t j = 0; j < block.columns; ++j) {
          kernels.dot_rows(b.at(k, block.column + j), a.at(block.row, k), a.row_step, block.rows, depth, corner + j,
                           b.columns, accumulate || k > 0);
        }
      }
    }
    for (std::int64_t i = 0; bias != nullptr && i < block.rows; ++i) {
      for (std::int64_t j = 0; j < block.columns; ++j) corner[i * b.columns + j] += bias[block.column + j];
    }
  }

  void by_panels(const Block& block) const {
    const std::int64_t depth = divide_up(a.columns, divide_up(a.columns, panel_depth));
    // Read in place, a transposed A would take a cache line for each step of each tile.
    const bool packs_a = a.row_step == 1 && a.column_step >= far_step && block.columns >= packed_columns;
    const std::int64_t a_strip = depth * tile_rows + kernels.lanes;
    Scratch<T> packed_a(packs_a ? divide_up(block.rows, tile_rows) * a_strip : 0);
    std::int64_t a_rows[block_rows];
    std::int64_t c_rows[block_rows];
    for (std::int64_t i = 0; i < block.rows; ++i) {
      a_rows[i] = packs_a ? i / tile_rows * a_strip + i % tile_rows : i * a.row_step;
      c_rows[i] = i * b.columns;
    }
    const std::int64_t one_segment = 0;
    for (std::int64_t k = 0; k < a.columns; k += depth) {
      const Panel<T> panel{.a = packs_a ? packed_a.data() : a.at(block.row, k),
                           .a_rows = a_rows,
                           .a_step = packs_a ? tile_rows : a.column_step,
                           .segment_offsets = &one_segment,
                           .segments = 1,
                           .depth = std::min(depth, a.columns - k),
                           .b = b.at(k, block.column),
                           .b_step = b.row_step,
                           .c = c + block.row * b.columns + block.column,
                           .c_rows = c_rows,
                           .rows = block.rows,
                           .columns = block.columns,
                           .bias = k == 0 && bias != nullptr ? bias + block.column : nullptr,
                           .accumulate = accumulate || k > 0};
      if (packs_a)
        kernels.pack_strips(a.at(block.row, k), a.column_step, panel.depth, block.rows, packed_a.data(), tile_rows,
                            a_strip);
      multiply_across(panel);
    }
  }

  // `whole` may have any number of columns.
  void multiply_across(const Panel<T>& whole) const {
    const bool worth_packing = a.rows > few_rows && b.row_step > kernels.panel_width;
    const bool direct = b.column_step == 1 && whole.columns % kernels.lanes == 0 && !worth_packing;
    const std::int64_t width = std::min(kernels.panel_width, round_up(whole.columns, kernels.lanes));
    // Rows of B are packed for several panels at once, since single cache lines from far apart arrive slowly.
    const std::int64_t group = b.column_step == 1 ? round_up(std::min(whole.columns, packed_columns), width) : width;
    const std::int64_t strip = whole.depth * width + kernels.lanes;
    Scratch<T> packed(direct ? 0 : group / width * strip);
    for (std::int64_t j = 0; j < whole.columns; j += width) {
      Panel<T> panel = whole;
      panel.b += j * b.column_step;
      panel.c += j;
      panel.columns = std::min(width, whole.columns - j);
      if (panel.bias != nullptr) panel.bias += j;
      if (!direct) {
        if (j % group == 0) pack(panel, std::min(group, whole.columns - j), packed.data(), width, strip);
        panel.b = packed.data() + j % group / width * strip;
        panel.b_step = width;
      }
      kernels.multiply(panel);
    }
  }

  void pack(const Panel<T>& panel, std::int64_t columns, T* packed, std::int64_t width, std::int64_t strip) const {
    if (b.column_step == 1) {
      kernels.pack_strips(panel.b, b.row_step, panel.depth, columns, packed, width, strip);
    } else {
      if (width != columns) std::fill_n(packed, panel.depth * width, T{0});
      kernels.transpose(panel.b, b.column_step, packed, width, columns, panel.depth);
    }
  }

  const MatmulKernels<T>& kernels;
  Matrix<T> a;
  Matrix<T> b;  // its rows or its columns are contiguous
  T* c;
  const T* bias;
  bool accumulate;
};

std::int64_t batch_offset(const Array& array, std::int64_t index) {
  std::int64_t offset = 0;
  for (int axis = array.ndim() - 3; axis >= 0; --axis) {
    offset += index % array.shape()[axis] * array.strides()[axis];
    index /= array.shape()[axis];
  }
  return offset;
}

template <class T>
void matmul_as(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) {
  const Product<T> first{.kernels = matmul_kernels<T>(),
                         .a = {a, options.transpose_a},
                         .b = {b, options.transpose_b},
                         .c = host_pointer<T>(out),
                         .bias = options.bias != nullptr ? host_pointer<const T>(*options.bias) : nullptr,
                         .accumulate = options.accumulate};
  const std::int64_t rows = first.a.rows;
  const std::int64_t columns = first.b.columns;
  const std::int64_t work = out.size() / multiply_adds_per_operation * first.a.columns;
  if (out.ndim() == 2 && rows <= block_rows && work < 2 * parallel_grain) {
    first.run({0, rows, 0, columns});
    return;
  }

  const std::int64_t batch = out.size() / (rows * columns);
  std::int64_t height = std::min(rows, round_up(divide_up(rows, divide_up(rows, block_rows)), 24));
  std::int64_t width = std::min(columns, block_columns);
  const auto tasks = [&] { return batch * divide_up(rows, height) * divide_up(columns, width); };
  const std::int64_t enough = std::min(wanted_tasks, work / parallel_grain);
  const std::int64_t panel = first.kernels.panel_width;
  while (tasks() < enough && width > panel) width = round_up(width / 2, panel);
  while (tasks() < enough && height > 48) height = round_up(height / 2, 12);

  const std::int64_t down = divide_up(rows, height);
  const std::int64_t across = divide_up(columns, width);
  parallel_each(tasks(), work / tasks() + 1, [&](std::int64_t task) {
    const std::int64_t matrix = task / (down * across);
    const std::int64_t row = task % down * height;
    const std::int64_t column = task / down % across * width;
    Product<T> product = first;
    product.a.data += batch_offset(a, matrix);
    product.b.data += batch_offset(b, matrix);
    product.c += matrix * rows * columns;
    product.run({row, std::min(height, rows - row), column, std::min(width, columns - column)});
  });
}

bool has_contiguous_lines(const Array& matrix) {
  const Ints& strides = matrix.strides();
  return (strides[-1] == 1 && strides[-2] != 0) || (strides[-2] == 1 && strides[-1] != 0);
}

}  // namespace

void CpuBackend::matmul(const Array& a, const Array& b, const Array& out, const MatmulOptions& options) {
  if (out.dtype() != accumulator_dtype(out.dtype())) {
    const Array wide = options.accumulate ? out.astype(Dtype::float32) : allocate_like(out, Dtype::float32);
    const Array bias = options.bias != nullptr ? options.bias->astype(Dtype::float32) : Array();
    MatmulOptions widened = options;
    widened.bias = bias.defined() ? &bias : nullptr;
    matmul(a.astype(Dtype::float32), b.astype(Dtype::float32), wide, widened);
    copy(wide, out);
  } else if (!has_contiguous_lines(b)) {
    matmul(a, b.copy(), out, options);
  } else {
    const FloatMode mode(FloatMode::flushing_denormals());
    with_real_type(out.dtype(), [&]<class T>(T /*type*/) { matmul_as<T>(a, b, out, options); });
  }
}

}  // namespace catena::cpu
