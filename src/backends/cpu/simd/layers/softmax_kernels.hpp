#pragma once

#include "backends/cpu/simd/layers/reduce_kernels.hpp"

namespace catena::cpu {

/// The most columns in a block whose softmax runs along the columns.
inline constexpr std::int64_t max_softmax_columns = 512;

/// The kernels of a softmax along each row of a block, or along each column. They call either a line. All matrices of a
/// call have the shape and step in `block`, and an output may be the same as an input.
template <class T>
struct SoftmaxLines {
  /// Writes the softmax of each line, or its logarithm.
  void (*softmax)(const T* x, const Rows& block, bool logarithm, T* y);
  /// Writes the gradient of x, given either result.
  void (*softmax_grad)(const T* y, const T* gy, const Rows& block, bool logarithm, T* gx);
  /// Writes one value for each line to each array of SoftmaxSums. `spread` may be null.
  void (*sums)(const T* x, const Rows& block, T* largest, T* total, T* spread);
};

template <class T>
struct SoftmaxLoops {
  SoftmaxLines<T> rows;
  SoftmaxLines<T> columns;

  /// Replaces each row of attention scores by its softmax. It is quicker than `rows.softmax`, but a weight that would
  /// be denormal may become zero, and the others may be off by a few more units in the last place.
  void (*weigh)(T* scores, const Rows& block);

  // The rest work on `count` contiguous attention scores or weights.

  /// Sets a score to minus infinity where `visible` is 0. Returns whether any is visible.
  bool (*hide)(const std::uint8_t* visible, std::int64_t count, T* scores);
  /// Adds `mask` to the scores. Minus infinity hides a score, even one that is NaN. Returns whether any is visible.
  bool (*add_mask)(const T* mask, std::int64_t count, T* scores);
  /// Computes `Formula::dropout`.
  void (*drop)(const T* x, const std::uint8_t* is_kept, std::int64_t count, T scale, T* y);
};

template <class T>
const SoftmaxLoops<T>& softmax_loops();

}  // namespace catena::cpu
