#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

// The statistics, gamma and beta have the shape of x without the normalized axes. gamma and beta may be absent.
// With 16-bit x, all of them may be float32.

struct BatchNormalizationOptions {
  double eps = 2e-5;
  /// The weight of the old value in the running statistics.
  double decay = 0.9;
  /// If given, these are updated in place; the variance without bias.
  Array running_mean = {};
  Array running_var = {};
  /// The axes to normalize over. By default the first, and those after gamma's.
  Ints axis = {};
};

/// Normalizes with the statistics of the batch, which needs two values or more for each channel.
Variable batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta,
                             const BatchNormalizationOptions& options = {});

struct FixedBatchNormalizationOptions {
  double eps = 2e-5;
  Ints axis = {};
};

Variable fixed_batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta, const Variable& mean,
                                   const Variable& var, const FixedBatchNormalizationOptions& options = {});

}  // namespace catena::functions
