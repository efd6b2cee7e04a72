// One kernel serves all reductions over any axes, among them those that give two results in one pass.
#pragma once

#include "backends/gpu/kernels.hpp"

namespace catena::gpu {

/// Each comment names the two results. g is the second array of terms.
enum class Fold : std::uint8_t {
  sum,  // these four are those of Reduction, and give one result
  max,
  min,
  argmax,
  two_sums,        // the sums of x and of g
  centered,        // those of g and of g * (x - mean), with a mean for each result
  rectified,       // the same, where g counts only if (x - mean) * scale + shift is positive
  standardized,    // those of g and of g * (x - mean) * scale, with a mean and a scale for each term
  moments,         // the mean and the variance
  merged_moments,  // the same, from means x and sums of squared distances g
  softmax,         // the largest x, and the sum of exp(x - largest)
  merged_softmax,  // the same, from such results
};

struct FoldArrays {
  Array x;
  /// It has the shape and the strides of x.
  Array g = {};
  /// These are contiguous, and have the accumulator dtype. An undefined one is 0.
  Array mean = {};
  Array scale = {};
  Array shift = {};
};

/// Writes the contiguous results y and, if there is a second one, z.
void fold(Kernels& kernels, Fold kind, const FoldArrays& arrays, const Ints& axes, const Array& y, const Array& z = {});
/// Allocates both results, with the reduced axes kept and in the accumulator dtype.
ChannelSums folded(Kernels& kernels, Fold kind, const FoldArrays& arrays, const Ints& axes);

}  // namespace catena::gpu
