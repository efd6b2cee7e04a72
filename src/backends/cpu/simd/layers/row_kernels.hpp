#pragma once

#include "backends/cpu/simd/layers/reduce_kernels.hpp"

namespace catena::cpu {

/// The settings of layer or RMS normalization. `gamma` has one value for each column.
template <class T>
struct RowScaling {
  const T* gamma;
  T eps;
  bool centers;  // whether the mean is subtracted; false for RMS normalization
};

/// The kernels of layer and RMS normalization. They finish all passes over a few rows before they go on, so
/// the later passes read from the cache. All matrices of a call have the shape and step in `block`.
template <class T>
struct RowKernels {
  /// Computes y = (x - mean) / sqrt(variance + eps) * gamma + beta for each row.
  void (*normalize)(const T* x, const Rows& block, const RowScaling<T>& scaling, const T* beta, T* y);
  /// Writes `gx`, and adds the block's share to `ggamma` and `gbeta`. It computes the means and variances again.
  void (*normalize_grad)(const T* x, const T* gy, const Rows& block, const RowScaling<T>& scaling, T* gx, T* ggamma,
                         T* gbeta);
};

template <class T>
const RowKernels<T>& row_kernels();

}  // namespace catena::cpu
