#pragma once

#include <cstdint>

#include "kernels/backend.hpp"

namespace catena::cpu {

/// The shape of a block: `rows` rows of `width` contiguous elements, whose starts are `step` elements apart.
struct Rows {
  std::int64_t rows;
  std::int64_t width;
  std::int64_t step;
};

/// How a reduction combines two values.
enum class Fold : std::uint8_t { sum, max, min, product };

/// The two factors of a sum of (a - a_center) * (b - b_center). Centers hold one value for each result.
template <class T>
struct Centered {
  const T* a;
  const T* a_center;
  const T* b;
  const T* b_center;
};

/// Each kernel reduces a block and writes one result for each row, or one for each column, to `out`. The `centered`
/// ones sum the products that Centered describes. Maxima and minima propagate NaN. The rounding error of a sum grows
/// with its length, so callers keep to the limits below.
template <class T>
struct ReduceKernels {
  void (*per_row)(Fold fold, const T* x, const Rows& block, T* out);
  void (*per_column)(Fold fold, const T* x, const Rows& block, T* out);
  void (*centered_per_row)(const Centered<T>& factors, const Rows& block, T* out);
  void (*centered_per_column)(const Centered<T>& factors, const Rows& block, T* out);
  /// These two find the position of the first maximum, or of the first NaN. A block has at most `max_argmax_columns`
  /// columns, and fewer than 2^31 rows.
  std::int64_t (*argmax_of_row)(const T* x, std::int64_t count);
  void (*argmax_per_column)(const T* x, const Rows& block, std::int64_t* positions);
};

inline constexpr std::int64_t max_argmax_columns = 256;

template <class T>
const ReduceKernels<T>& reduce_kernels();

/// The most elements of a row, and the most rows, that callers sum in one call. They then sum the partial sums, which
/// keeps long sums accurate and gives the threads their tasks.
inline constexpr std::int64_t max_summed_width = 2048;
inline constexpr std::int64_t max_summed_rows = 256;

}  // namespace catena::cpu
