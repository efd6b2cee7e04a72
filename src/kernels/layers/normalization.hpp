#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

struct NormalizationKernels {
  static const NormalizationKernels* of(const Device& device);

  /// Layer normalization over the last axis if `centers`, and else RMS normalization. gamma and beta have the
  /// accumulator dtype of x, and may be undefined.
  Array (*normalize_rows)(const Array& x, const Array& gamma, const Array& beta, double eps, bool centers);
  /// The gradients of x, gamma and beta.
  Arrays (*normalize_rows_grad)(const Array& x, const Array& gamma, const Array& gy, double eps, bool centers);
};

}  // namespace catena::detail
