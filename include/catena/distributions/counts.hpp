#pragma once

#include <catena/distributions/detail/parametric.hpp>
#include <catena/distributions/discrete.hpp>

// Distributions of counts. Samples have the dtype of the parameter and no gradient, and `log_prob` takes any dtype.
namespace catena::distributions {

/// The number of trials up to and including the first success, where each succeeds with the probability p > 0.
class Geometric : public detail::Parametric {
 public:
  explicit Geometric(const Variable& p);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, with the batch shape.
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The Poisson distribution with the mean `lam`, which is not negative. A GPU draws its samples on the host.
class Poisson : public detail::Parametric {
 public:
  explicit Poisson(const Variable& lam);

  Variable log_prob(const Variable& x) const override;
  /// It has no closed form, so this throws a ValueError.
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, which equals the mean.
  Variable variance() const { return mean(); }

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// A Categorical whose samples are one-hot vectors. The parameter is (batch..., categories).
class OneHotCategorical : public detail::Parametric {
 public:
  explicit OneHotCategorical(const Variable& p);
  explicit OneHotCategorical(const Logit& given);

  Shape event_shape() const override { return event_; }
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override { return result(indices_.entropy()); }
  Variable mean() const override { return per_event(indices_.p()); }
  /// The variance of each element, (batch..., categories).
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;

  Categorical indices_;
};

}  // namespace catena::distributions
