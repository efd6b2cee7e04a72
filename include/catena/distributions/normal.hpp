#pragma once

#include <catena/distributions/distribution.hpp>

namespace catena::distributions {

/// Marks a parameter as the logarithm of the standard deviation, as in `Normal(loc, {.log_scale = s})`.
struct LogScale {
  /// The natural logarithm of the standard deviation.
  Variable log_scale = {};
};

/// The normal (Gaussian) distribution with mean `loc` and standard deviation `scale`, which broadcast to the batch
/// shape. Samples are reparameterized as `loc + scale * noise`, so both parameters get gradients. A negative
/// `scale` is a ValueError.
class Normal : public Distribution {
 public:
  Normal(const Variable& loc, const Variable& scale);
  Normal(const Variable& loc, const LogScale& given);

  /// The standard deviation, with the batch shape.
  Variable scale() const;
  /// The logarithm of the standard deviation, with the batch shape.
  Variable log_scale() const;

  Shape batch_shape() const override { return shape_; }
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  ///@{
  /// The variance, the cumulative distribution function and its inverse.
  Variable variance() const;
  Variable cdf(const Variable& x) const;
  Variable icdf(const Variable& x) const;
  ///@}

 private:
  Normal(const Variable& loc, const Variable& spread, bool is_logarithm);

  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable wide_scale() const;
  Variable wide_log_scale() const;
  Variable for_batch(const Variable& x) const;
  Variable argument(const char* operation, const Variable& x) const;

  Variable loc_;
  Variable spread_;
  bool is_logarithm_;
  Shape shape_;
};

}  // namespace catena::distributions
