#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// In training, zeroes each element with probability `ratio` and scales the others up. Otherwise it returns x.
Variable dropout(const Variable& x, double ratio = 0.5);

/// In training, takes each element from h with probability `ratio`, and else from x. Otherwise it returns x.
Variable zoneout(const Variable& h, const Variable& x, double ratio = 0.5);

/// A draw from the normal distribution with that mean and logarithm of the variance, differentiable in both.
Variable gaussian(const Variable& mean, const Variable& ln_var);

/// For `gumbel_softmax`.
struct GumbelSoftmaxOptions {
  /// The temperature. Toward 0, the result becomes a one-hot draw from the distribution.
  double tau = 0.1;
  /// That of the categories.
  std::int64_t axis = 1;
};
/// A differentiable stand-in for a one-hot draw from the logits `log_pi`.
Variable gumbel_softmax(const Variable& log_pi, const GumbelSoftmaxOptions& options = {});

}  // namespace catena::functions
