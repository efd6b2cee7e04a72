#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// gamma and beta may be absent, and with 16-bit x they and the statistics may be float32. In batch normalization all
// have the shape of x without the normalized axes.

/// For `batch_normalization`.
struct BatchNormalizationOptions {
  /// Keeps a divisor away from zero.
  double eps = 2e-5;
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
  ///@{
  /// If given, these are updated in place; the variance without bias.
  Array running_mean = {};
  Array running_var = {};
  ///@}
  /// The axes to normalize over. By default the first, and those after gamma's.
  Ints axis = {};
};

/// Normalizes with the statistics of the batch, which needs two values or more for each channel.
Variable batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta,
                             const BatchNormalizationOptions& options = {});

/// For `fixed_batch_normalization`.
struct FixedBatchNormalizationOptions {
  /// Keeps a divisor away from zero.
  double eps = 2e-5;
  /// As for `batch_normalization`.
  Ints axis = {};
};

/// Normalizes with the given statistics.
Variable fixed_batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta, const Variable& mean,
                                   const Variable& var, const FixedBatchNormalizationOptions& options = {});

/// Normalizes over the last axis, whose size gamma and beta have.
Variable layer_normalization(const Variable& x, const Variable& gamma, const Variable& beta, double eps = 1e-5);
/// Divides by `sqrt(mean(x^2) + eps)` over the last axis.
Variable rms_normalization(const Variable& x, const Variable& gamma, double eps = 1e-6);
/// Normalizes each group of channels of each example. gamma and beta have a value for each channel.
Variable group_normalization(const Variable& x, std::int64_t groups, const Variable& gamma, const Variable& beta,
                             double eps = 1e-5);

/// For `normalize`.
struct NormalizeOptions {
  /// Added to the norm.
  double eps = 1e-5;
  /// The axes that the norm is over.
  Ints axis = 1;
};
/// Divides by the Euclidean norm. A norm of zero has gradient zero.
Variable normalize(const Variable& x, const NormalizeOptions& options = {});

/// For `local_response_normalization`.
struct LocalResponseNormalizationOptions {
  /// The window reaches n / 2 channels to each side.
  std::int64_t n = 5;
  /// The constant in the divisor.
  double k = 2;
  /// The factor on the sum.
  double alpha = 1e-4;
  /// The exponent.
  double beta = 0.75;
};
/// Divides by `(k + alpha * s)^beta`, where s is the sum of the squares in a window of channels.
Variable local_response_normalization(const Variable& x, const LocalResponseNormalizationOptions& options = {});

}  // namespace catena::functions
