#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// How the losses of the examples are combined.
enum class Reduce : std::uint8_t { mean, sum, no };

struct SoftmaxCrossEntropyOptions {
  /// Whether a mean divides by the number of labels that count, or else by the batch size.
  bool normalize = true;
  /// A factor for each class.
  Array class_weight = {};
  /// A position with this label adds exactly zero to the loss and the gradient.
  std::int64_t ignore_label = -1;
  Reduce reduce = Reduce::mean;
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

/// x is (batch, classes, ...) and the integer labels t are (batch, ...). With no label that counts, the mean is 0.
Variable softmax_cross_entropy(const Variable& x, const Variable& t, const SoftmaxCrossEntropyOptions& options = {});

/// The mean over all elements. The shapes must be equal.
Variable mean_squared_error(const Variable& a, const Variable& b);

}  // namespace catena::functions
