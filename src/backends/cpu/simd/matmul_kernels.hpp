#pragma once

#include <cstdint>

namespace catena::cpu {

/// A product C = A B with few enough columns that a row of C fits in registers. Matmul and all three convolution
/// kernels are made of these. A is read where it lies, through tables of offsets:
///
///     C[r][j] = sum over s < segments, k < depth of
///               a[a_rows[r] + segment_offsets[s] + k * a_step] * b[(s * depth + k) * b_step + j]
///
/// Rows of B must be readable up to a whole number of vectors.
template <class T>
struct Panel {
  const T* a;
  const std::int64_t* a_rows;
  std::int64_t a_step;
  const std::int64_t* segment_offsets;
  std::int64_t segments;
  std::int64_t depth;
  const T* b;
  std::int64_t b_step;
  T* c;
  const std::int64_t* c_rows;
  std::int64_t rows;
  std::int64_t columns;
  const T* bias;    // null, or one value for each column
  bool accumulate;  // add to C
};

template <class T>
struct MatmulKernels {
  std::int64_t lanes;
  /// The most columns of a panel.
  std::int64_t panel_width;
  void (*multiply)(const Panel<T>& panel);
  /// out[i * out_step] is the dot product of `vector` and row i, plus its old value if `accumulate`.
  void (*dot_rows)(const T* vector, const T* matrix, std::int64_t row_step, std::int64_t rows, std::int64_t depth,
                   T* out, std::int64_t out_step, bool accumulate);
  /// Cuts a matrix into strips of `width` columns, `strip_step` apart, in each of which the rows follow one another.
  /// The last is filled up with zeros. It reads the source in order, and may write a vector beyond a strip's end.
  void (*pack_strips)(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                      std::int64_t width, std::int64_t strip_step);
  /// target[j][i] = source[i][j] for a source of `rows` by `columns`.
  void (*transpose)(const T* source, std::int64_t source_step, T* target, std::int64_t target_step, std::int64_t rows,
                    std::int64_t columns);
};

template <class T>
const MatmulKernels<T>& matmul_kernels();

/// The rows of A that the kernel takes at once, for a panel of full width.
inline constexpr std::int64_t tile_rows = 6;

/// The depth of a full panel: enough to hide the cost of updating C, while B stays in a near cache.
inline constexpr std::int64_t panel_depth = 256;

/// A multiply-add of a panel costs this many times less than one of the thread pool's simple operations.
inline constexpr std::int64_t multiply_adds_per_operation = 16;

}  // namespace catena::cpu
