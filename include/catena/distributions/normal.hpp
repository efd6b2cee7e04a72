#pragma once

#include <catena/distributions/distribution.hpp>

namespace catena::distributions {

/// The standard deviation, as in `Normal(loc, {.log_scale = s})`.
struct LogScale {
  /// Its logarithm.
  Variable log_scale = {};
};

/// The parameters broadcast. A draw is differentiable in both.
class Normal : public Distribution {
 public:
  Normal(const Variable& loc, const Variable& scale) : Normal(loc, scale, false) {}
  Normal(const Variable& loc, const LogScale& given) : Normal(loc, given.log_scale, true) {}

  /// The standard deviation.
  Variable scale() const;
  /// Its logarithm.
  Variable log_scale() const;

  Shape batch_shape() const override { return shape_; }
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;

 private:
  Normal(const Variable& loc, const Variable& spread, bool is_logarithm);

  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable wide_scale() const;
  Variable wide_log_scale() const;
  Variable for_batch(const Variable& x) const;

  Variable loc_;
  Variable spread_;
  bool is_logarithm_;
  Shape shape_;
};

}  // namespace catena::distributions
