#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// The forward-backward algorithm of the CTC loss. `emitted` is (time, batch, states), and holds log-probabilities.
/// `may_skip` is (batch, states), and is not zero for a state that a path may reach from two states before. `lengths`
/// is (batch, 2), and holds the time steps and the labels of each example, as int64.
struct AlignmentKernels {
  static const AlignmentKernels* of(const Device& device);

  /// The logarithm of the total probability of each example's paths.
  Array (*sum_alignments)(const Array& emitted, const Array& may_skip, const Array& lengths);
  /// The gradient of `emitted`. It is zero for an example that has no path.
  Array (*sum_alignments_grad)(const Array& emitted, const Array& may_skip, const Array& lengths, const Array& gy);
};

}  // namespace catena::detail
