#pragma once

#include <catena/distributions/detail/parametric.hpp>

// Distributions whose samples are a formula of their parameters and of noise, so that all parameters get gradients. The
// parameters broadcast to the batch shape, and one outside its range is a ValueError. `log_prob` is minus infinity
// outside the support.
namespace catena::distributions {

/// The uniform distribution on [low, high].
class Uniform : public detail::Parametric {
 public:
  Uniform(const Variable& low, const Variable& high);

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
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The exponential distribution with the positive rate `lam`, whose density is `lam * exp(-lam * x)`.
class Exponential : public detail::Parametric {
 public:
  explicit Exponential(const Variable& lam);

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
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The Laplace distribution, whose density is `exp(-|x - loc| / scale) / (2 * scale)`.
class Laplace : public detail::Parametric {
 public:
  Laplace(const Variable& loc, const Variable& scale);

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
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The Cauchy distribution with the median `loc` and the positive half width `scale`. It has no mean.
class Cauchy : public detail::Parametric {
 public:
  Cauchy(const Variable& loc, const Variable& scale);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  ///@{
  /// The cumulative distribution function and its inverse.
  Variable cdf(const Variable& x) const;
  Variable icdf(const Variable& x) const;
  ///@}

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The Gumbel distribution of maxima, with the mode `loc` and a positive `scale`.
class Gumbel : public detail::Parametric {
 public:
  Gumbel(const Variable& loc, const Variable& scale);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, with the batch shape.
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The distribution of `exp(z)` for a normal z with the mean `mu` and the positive standard deviation `sigma`.
class LogNormal : public detail::Parametric {
 public:
  LogNormal(const Variable& mu, const Variable& sigma);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, with the batch shape.
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The Pareto distribution on `x >= scale`, whose tail falls as `x^-alpha`. Both parameters are positive.
class Pareto : public detail::Parametric {
 public:
  Pareto(const Variable& scale, const Variable& alpha);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  /// It is infinite for an alpha of 1 or less.
  Variable mean() const override;
  /// The variance, which is infinite for an alpha of 2 or less.
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The normal distribution of vectors with the mean `loc` (batch..., size) and the covariance `L L^T`. L is the lower
/// triangle of `scale_tril` (batch..., size, size), as `F::cholesky` gives it, and has no zero on its diagonal.
class MultivariateNormal : public Distribution {
 public:
  MultivariateNormal(const Variable& loc, const Variable& scale_tril);

  Shape batch_shape() const override { return shape_; }
  Shape event_shape() const override { return {loc_.shape()[-1]}; }
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The covariance matrices, (batch..., size, size).
  Variable covariance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable factor() const;
  Variable log_determinant() const;
  Variable squared_distance(const Variable& x) const;

  Variable loc_;
  Variable scale_tril_;
  Shape shape_;
};

}  // namespace catena::distributions
