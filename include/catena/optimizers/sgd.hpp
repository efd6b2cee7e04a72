#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

struct SGDOptions {
  double lr = 0.01;
};

/// `p -= lr * g`.
class SGD : public Optimizer {
 public:
  explicit SGD(Link& target, const SGDOptions& options = {});
};

struct MomentumSGDOptions {
  double lr = 0.01;
  double momentum = 0.9;
};

/// `v = momentum * v - lr * g; p += v`.
class MomentumSGD : public Optimizer {
 public:
  explicit MomentumSGD(Link& target, const MomentumSGDOptions& options = {});
};

}  // namespace catena::optimizers
