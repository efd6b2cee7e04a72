#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

/// For Adam.
struct AdamOptions {
  /// The learning rate.
  double alpha = 0.001;
  /// How much of the gradients' mean is kept in each step.
  double beta1 = 0.9;
  /// The same for their mean square.
  double beta2 = 0.999;
  /// Keeps a divisor away from zero.
  double eps = 1e-8;
  /// A factor on the whole step, for schedules.
  double eta = 1;
  /// Shrinks the weights by this fraction, times `eta` and not `alpha`, in each step.
  double weight_decay_rate = 0;
  /// The same times `alpha` too, as in PyTorch's AdamW.
  double weight_decay = 0;
};

/// Adam as in Chainer: `eps` is added to the root of the second moment before its bias is corrected.
class Adam : public Optimizer {
 public:
  explicit Adam(Link& target, const AdamOptions& options = {});
};

/// Adam's own decay is already apart from the gradient. As in Chainer, there is none by default.
using AdamW = Adam;

/// Adam with the highest second moment so far.
class AMSGrad : public Optimizer {
 public:
  explicit AMSGrad(Link& target, const AdamOptions& options = {});
};

/// Those that AdamOptions has too mean the same.
struct AdaBoundOptions {
  /// The learning rate.
  double alpha = 0.001;
  /// How much of the gradients' mean is kept in each step.
  double beta1 = 0.9;
  /// The same for their mean square.
  double beta2 = 0.999;
  /// What each element's learning rate closes in on. It follows later changes of `alpha` in proportion.
  double final_lr = 0.1;
  /// How fast it does.
  double gamma = 0.001;
  /// Keeps a divisor away from zero.
  double eps = 1e-8;
  /// A factor on the whole step.
  double eta = 1;
  ///@{
  /// As in AdamOptions.
  double weight_decay_rate = 0;
  double weight_decay = 0;
  ///@}
};

/// Adam with each element's learning rate between bounds that narrow, until it is SGD with momentum.
class AdaBound : public Optimizer {
 public:
  explicit AdaBound(Link& target, const AdaBoundOptions& options = {});
};

/// AMSGrad with those bounds.
class AMSBound : public Optimizer {
 public:
  explicit AMSBound(Link& target, const AdaBoundOptions& options = {});
};

}  // namespace catena::optimizers
