#pragma once

#include <catena/autograd/variable.hpp>

// Two relatives of batch normalization. x is (batch, channels, ...), and each result has its shape and dtype.
namespace catena::functions {

/// Options for `batch_renormalization`.
struct BatchRenormalizationOptions {
  /// The constant added to the variance, which keeps the divisor away from zero.
  double eps = 2e-5;
  ///@{
  /// The running statistics, with the shape of gamma. They are required.
  Array running_mean = {};
  Array running_var = {};
  ///@}
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
  /// Whether the call updates the running statistics in place.
  bool update_statistics = false;
};

/// Batch normalization that corrects for small batches: `gamma * (r * (x - mean) / stddev + d) + beta`. The constants r
/// and d would turn the batch's statistics into the running ones, but are clipped to [1 / rmax, rmax] and
/// [-dmax, dmax]. gamma and beta are optional.
Variable batch_renormalization(const Variable& x, const Variable& gamma, const Variable& beta, double rmax, double dmax,
                               const BatchRenormalizationOptions& options);

/// Batch renormalization at inference, which is the same as `fixed_batch_normalization`.
Variable fixed_batch_renormalization(const Variable& x, const Variable& gamma, const Variable& beta,
                                     const Variable& mean, const Variable& var, double eps = 2e-5);

/// Options for `decorrelated_batch_normalization`.
struct DecorrelatedBatchNormalizationOptions {
  /// The number of groups of channels that are whitened independently.
  std::int64_t groups = 16;
  /// The constant added to the diagonal of each covariance matrix.
  double eps = 2e-5;
  ///@{
  /// Optional running statistics, which each call updates in place: (groups, size) and (groups, size, size), where a
  /// group has `size` channels.
  Array running_mean = {};
  Array running_projection = {};
  ///@}
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
};

/// ZCA whitening: it centres each group of channels, and multiplies it by the inverse square root of its covariance
/// matrix over the batch. It uses `eigh`.
Variable decorrelated_batch_normalization(const Variable& x, const DecorrelatedBatchNormalizationOptions& options = {});

/// Whitening at inference: `projection (x - mean)` for each group, with the shapes of the running statistics.
Variable fixed_decorrelated_batch_normalization(const Variable& x, const Variable& mean, const Variable& projection,
                                                std::int64_t groups = 16);

}  // namespace catena::functions
