#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// In training mode, zeroes each element with probability `ratio`, in [0, 1), and multiplies the others by
/// `1 / (1 - ratio)`. Outside training mode it returns x itself.
Variable dropout(const Variable& x, double ratio = 0.5);

/// In training mode, takes each element from the previous state h with probability `ratio`, and otherwise from the new
/// state x, which has the same shape. Outside training mode it returns x itself.
Variable zoneout(const Variable& h, const Variable& x, double ratio = 0.5);

/// Samples a normal distribution by the reparameterization trick: `mean + exp(ln_var / 2) * z`, where z is standard
/// normal noise. `mean`, the log-variance `ln_var` and the result have the same shape, and both arguments get
/// gradients.
Variable gaussian(const Variable& mean, const Variable& ln_var);

/// Options for `gumbel_softmax`.
struct GumbelSoftmaxOptions {
  /// The temperature, which must be positive. As it nears 0, the result nears a one-hot sample.
  double tau = 0.1;
  /// The axis of the categories.
  std::int64_t axis = 1;
};
/// `softmax((log_pi + g) / tau)`, where g is Gumbel noise: a differentiable approximation of a one-hot sample from the
/// logits `log_pi`. The result has the shape of `log_pi`.
Variable gumbel_softmax(const Variable& log_pi, const GumbelSoftmaxOptions& options = {});

/// Options for `simplified_dropconnect`.
struct DropconnectOptions {
  /// The probability that a weight is dropped, in [0, 1).
  double ratio = 0.5;
  /// A bool mask of the weights to keep, to use in the place of a random one: (out, in) or (batch, out, in).
  Variable mask = {};
  /// Whether each example gets a random mask of its own.
  bool use_batchwise_mask = true;
};

/// `linear` with dropout on the weights W (out, in). Outside training mode it is `linear` itself, except that a given
/// mask still applies.
Variable simplified_dropconnect(const Variable& x, const Variable& W, const Variable& b = {},
                                const DropconnectOptions& options = {});

}  // namespace catena::functions
