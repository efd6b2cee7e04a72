#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::functions {

/// How the losses of the examples are combined.
enum class Reduce : std::uint8_t { mean, sum, no };

/// What is measured against a target that is a distribution.
enum class SoftTargetLoss : std::uint8_t { cross_entropy, kl_divergence };

/// For `softmax_cross_entropy`.
struct SoftmaxCrossEntropyOptions {
  /// Whether a mean divides by the number of labels that count, or else by the batch size.
  bool normalize = true;
  /// A factor for each class.
  Array class_weight = {};
  /// A position with this label adds exactly zero to the loss and the gradient.
  std::int64_t ignore_label = -1;
  /// How the examples' losses are combined.
  Reduce reduce = Reduce::mean;
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
  /// If t holds distributions.
  SoftTargetLoss soft_target_loss = SoftTargetLoss::cross_entropy;
};

/// x is (batch, classes, ...) and the integer labels t are (batch, ...). With no label that counts, the mean is 0.
/// Or t holds a distribution over the classes for each position, with the shape and dtype of x.
Variable softmax_cross_entropy(const Variable& x, const Variable& t, const SoftmaxCrossEntropyOptions& options = {});

/// For `sigmoid_cross_entropy`.
struct SigmoidCrossEntropyOptions {
  /// Whether a mean divides by the number of labels that count, or else by the batch size.
  bool normalize = true;
  /// How the examples' losses are combined.
  Reduce reduce = Reduce::mean;
};

/// t has the shape of x, and holds 0, 1 and the ignored -1, or probabilities of x's dtype.
Variable sigmoid_cross_entropy(const Variable& x, const Variable& t, const SigmoidCrossEntropyOptions& options = {});

/// How the terms of `hinge` are summed.
enum class HingeNorm : std::uint8_t { l1, l2 };

/// For `hinge`.
struct HingeOptions {
  /// `l2` squares each term.
  HingeNorm norm = HingeNorm::l1;
  /// The mean is over the batch.
  Reduce reduce = Reduce::mean;
};

/// One class against the others. x is (batch, classes) and the labels t are (batch).
Variable hinge(const Variable& x, const Variable& t, const HingeOptions& options = {});

// In these five the shapes must be equal. A mean is over all elements.
/// `(a - b)^2`, for each element.
Variable squared_error(const Variable& a, const Variable& b);
/// The magnitude of `a - b`, for each element.
Variable absolute_error(const Variable& a, const Variable& b);
/// The mean of `squared_error`.
Variable mean_squared_error(const Variable& a, const Variable& b);
/// The mean of `absolute_error`.
Variable mean_absolute_error(const Variable& a, const Variable& b);
/// Half the squared error up to `delta`, and linear beyond. By default it sums along the second axis.
Variable huber_loss(const Variable& x, const Variable& t, double delta, std::optional<Reduce> reduce = {});

/// For `contrastive`.
struct ContrastiveOptions {
  /// The distance beyond which a pair costs nothing.
  double margin = 1;
  /// How the examples' losses are combined.
  Reduce reduce = Reduce::mean;
};

/// Draws the rows of x0 and x1 together where the label y is 1, and apart to the margin where it is 0.
Variable contrastive(const Variable& x0, const Variable& x1, const Variable& y, const ContrastiveOptions& options = {});

/// For `triplet`.
struct TripletOptions {
  /// How much farther the negative must be.
  double margin = 0.2;
  /// How the examples' losses are combined.
  Reduce reduce = Reduce::mean;
};

/// On the squared distances between rows.
Variable triplet(const Variable& anchor, const Variable& positive, const Variable& negative,
                 const TripletOptions& options = {});

// The terms of a variational autoencoder. Their arguments broadcast, and a mean is over all elements.

/// The negative log-likelihood of x under a Bernoulli distribution with logits y.
Variable bernoulli_nll(const Variable& x, const Variable& y, Reduce reduce = Reduce::sum);
/// The same under a normal distribution with that mean and logarithm of the variance.
Variable gaussian_nll(const Variable& x, const Variable& mean, const Variable& ln_var, Reduce reduce = Reduce::sum);
/// From the standard normal distribution.
Variable gaussian_kl_divergence(const Variable& mean, const Variable& ln_var, Reduce reduce = Reduce::sum);

}  // namespace catena::functions
