#pragma once

#include <catena/optimizers/optimizer.hpp>

namespace catena::optimizers {

/// Adds `rate` times each parameter to its gradient.
class WeightDecay {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "WeightDecay";

  explicit WeightDecay(double rate);
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  double rate_;
};

/// Adds `rate` times the sign of each parameter to its gradient.
class Lasso {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "Lasso";

  explicit Lasso(double rate);
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  double rate_;
};

/// Clamps each element of the gradients. A NaN stays one.
class GradientHardClipping {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "GradientHardClipping";

  GradientHardClipping(double lower_bound, double upper_bound);
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  double lower_bound_;
  double upper_bound_;
};

/// Adds normal noise of variance `eta / (1 + t)^0.55`, where t counts the rule's steps, from the default generator.
class GradientNoise {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "GradientNoise";

  explicit GradientNoise(double eta);
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  double eta_;
};

/// For GradientLARS.
struct GradientLARSOptions {
  /// A parameter whose norm is not above this only decays.
  double threshold = 0.01;
  /// The factor on the parameter.
  double weight_decay = 0;
  /// Keeps a divisor away from zero.
  double eps = 1e-9;
};

/// Adds weight decay to each gradient g, and multiplies it by `|p| / (eps + |g| + weight_decay * |p|)`.
class GradientLARS {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "GradientLARS";

  explicit GradientLARS(const GradientLARSOptions& options = {});
  void operator()(UpdateRule& rule, const Parameter& param) const;

 private:
  GradientLARSOptions options_;
};

/// Shrinks all gradients by one factor, so that their joint L2 norm is at most `threshold`. A gradient that is not
/// finite is a GradientError, before any weight changes. A GPU reports it at the next wait.
class GradientClipping {
 public:
  /// What an optimizer knows the hook by.
  static constexpr const char* name = "GradientClipping";

  explicit GradientClipping(double threshold);
  void operator()(Optimizer& optimizer) const;

 private:
  double threshold_;
};

}  // namespace catena::optimizers
