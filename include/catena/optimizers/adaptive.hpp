#pragma once

#include <catena/optimizers/optimizer.hpp>

// Optimizers, other than Adam's kin, that scale each element's step by the history of its gradient g.
namespace catena::optimizers {

/// For AdaGrad.
struct AdaGradOptions {
  /// The learning rate.
  double lr = 0.001;
  /// Keeps a divisor away from zero.
  double eps = 1e-8;
};

/// `h += g * g; p -= lr * g / (sqrt(h) + eps)`.
class AdaGrad : public Optimizer {
 public:
  explicit AdaGrad(Link& target, const AdaGradOptions& options = {});
};

/// For AdaDelta.
struct AdaDeltaOptions {
  /// How much of the two averages is kept in each step.
  double rho = 0.95;
  /// Keeps a divisor away from zero.
  double eps = 1e-6;
};

/// Scales g by the root mean square of the earlier steps over that of the gradients. It has no learning rate.
class AdaDelta : public Optimizer {
 public:
  explicit AdaDelta(Link& target, const AdaDeltaOptions& options = {});
};

/// For RMSprop.
struct RMSpropOptions {
  /// The learning rate.
  double lr = 0.01;
  /// How much of the mean square is kept in each step.
  double alpha = 0.99;
  /// Keeps a divisor away from zero.
  double eps = 1e-8;
  /// Whether it divides by `sqrt(ms + eps)` instead.
  bool eps_inside_sqrt = false;
};

/// `p -= lr * g / (sqrt(ms) + eps)`, where ms is a moving mean of g * g.
class RMSprop : public Optimizer {
 public:
  explicit RMSprop(Link& target, const RMSpropOptions& options = {});
};

/// For RMSpropGraves.
struct RMSpropGravesOptions {
  /// The learning rate.
  double lr = 1e-4;
  /// How much of the moving means is kept in each step.
  double alpha = 0.95;
  /// How much of the last step is kept.
  double momentum = 0.9;
  /// Keeps a divisor away from zero.
  double eps = 1e-4;
};

/// RMSprop with momentum, and with the variance of g in the place of its mean square.
class RMSpropGraves : public Optimizer {
 public:
  explicit RMSpropGraves(Link& target, const RMSpropGravesOptions& options = {});
};

/// For SMORMS3.
struct SMORMS3Options {
  /// The learning rate.
  double lr = 0.001;
  /// Keeps a divisor away from zero.
  double eps = 1e-16;
};

/// RMSprop with a longer memory, and shorter steps, where g is noisy.
class SMORMS3 : public Optimizer {
 public:
  explicit SMORMS3(Link& target, const SMORMS3Options& options = {});
};

/// For MSVAG.
struct MSVAGOptions {
  /// The learning rate.
  double lr = 0.1;
  /// How much of the moving means is kept in each step.
  double beta = 0.9;
  /// A factor on the whole step, for schedules.
  double eta = 1;
  /// Shrinks the weights by this fraction, times `eta` and not `lr`, in each step.
  double weight_decay_rate = 0;
};

/// Steps along the moving mean of g, and less far where its variance is high.
class MSVAG : public Optimizer {
 public:
  explicit MSVAG(Link& target, const MSVAGOptions& options = {});
};

}  // namespace catena::optimizers
