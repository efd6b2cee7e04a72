#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

struct AdamOptions {
  /// The learning rate.
  double alpha = 0.001;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  /// A factor on the whole step, for schedules.
  double eta = 1;
  /// Shrinks the weights by this fraction, times `eta` and not `alpha`, in each step.
  double weight_decay_rate = 0;
};

/// Adam as in Chainer: `eps` is added to the root of the second moment before its bias is corrected.
class Adam : public Optimizer {
 public:
  explicit Adam(Link& target, const AdamOptions& options = {});
};

}  // namespace catena::optimizers
