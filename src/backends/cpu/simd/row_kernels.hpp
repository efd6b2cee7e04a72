#pragma once

#include "backends/cpu/simd/reduce_kernels.hpp"

namespace catena::cpu {

template <class T>
struct RowScaling {
  const T* gamma;
  T eps;
  bool centers;  // whether the mean is taken away
};

/// Layers that work on one row at a time, while it is in the nearest cache. All blocks of a call have the same step.
template <class T>
struct RowKernels {
  /// `out` may be `x`.
  void (*softmax)(const T* x, const Rows& block, bool logarithm, T* out);
  /// Turns the gradient of softmax's result y into that of its input.
  void (*softmax_grad)(const T* y, const Rows& block, T* gradient);
  void (*normalize)(const T* x, const Rows& block, const RowScaling<T>& scaling, const T* beta, T* y);
  /// It adds to `ggamma` and `gbeta`.
  void (*normalize_grad)(const T* x, const T* gy, const Rows& block, const RowScaling<T>& scaling, T* gx, T* ggamma,
                         T* gbeta);
};

template <class T>
const RowKernels<T>& row_kernels();

}  // namespace catena::cpu
