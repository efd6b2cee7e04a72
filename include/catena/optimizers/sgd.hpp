#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

/// For SGD.
struct SGDOptions {
  /// The learning rate.
  double lr = 0.01;
};

/// `p -= lr * g`.
class SGD : public Optimizer {
 public:
  explicit SGD(Link& target, const SGDOptions& options = {});
};

/// For MomentumSGD.
struct MomentumSGDOptions {
  /// The learning rate.
  double lr = 0.01;
  /// How much of the last step is kept.
  double momentum = 0.9;
};

/// `v = momentum * v - lr * g; p += v`.
class MomentumSGD : public Optimizer {
 public:
  explicit MomentumSGD(Link& target, const MomentumSGDOptions& options = {});
};

/// `v = momentum * v - g; p += lr * v`, so a change of `lr` takes effect at once.
class CorrectedMomentumSGD : public Optimizer {
 public:
  explicit CorrectedMomentumSGD(Link& target, const MomentumSGDOptions& options = {});
};

/// `v = momentum * v - lr * g; p += momentum * v - lr * g`. That is PyTorch's step; Chainer's is longer.
class NesterovAG : public Optimizer {
 public:
  explicit NesterovAG(Link& target, const MomentumSGDOptions& options = {});
};

}  // namespace catena::optimizers
