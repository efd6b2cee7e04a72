#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// What a softmax over some axes needs to know of x. Each array keeps those axes, with size 1.
struct SoftmaxSums {
  Array largest;
  /// The sum of `exp(x - largest)`. It is NaN where `largest` is infinite.
  Array total;
  /// The sum of `x - largest`, if it was asked for.
  Array spread;
};

/// The sums have the accumulator dtype. On the host x must have it too. The axes must hold an element.
SoftmaxSums softmax_sums(const Array& x, const Ints& axes, bool with_spread);

struct SoftmaxKernels {
  static const SoftmaxKernels* of(const Device& device);

  /// The members of SoftmaxSums.
  Arrays (*softmax_sums)(const Array& x, const Ints& axes, bool with_spread);
  /// The gradient of the input of a softmax, or of its logarithm, whose output is y.
  Array (*softmax_grad)(const Array& y, const Array& gy, int axis, bool logarithm);
};

}  // namespace catena::detail
