#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

/// Adds `rate` times each parameter to its gradient.
class WeightDecay {
 public:
  static constexpr const char* name = "WeightDecay";

  explicit WeightDecay(double rate);
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  double rate_;
};

/// Shrinks all gradients by one factor, so that their joint L2 norm is at most `threshold`. A gradient that is not
/// finite is a GradientError, before any weight changes. A GPU reports it at the next wait.
class GradientClipping {
 public:
  static constexpr const char* name = "GradientClipping";

  explicit GradientClipping(double threshold);
  void operator()(Optimizer& optimizer) const;

 private:
  double threshold_;
};

}  // namespace catena::optimizers
