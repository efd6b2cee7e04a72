#pragma once

#include <catena/distributions/detail/parametric.hpp>

// The gamma distribution and those that are built on it. All parameters are positive, and broadcast. Samples have first
// derivatives with respect to them, by implicit reparameterization. A GPU draws them on the host.
namespace catena::distributions {

/// The gamma distribution with the shape k and the scale theta, whose density is in proportion to
/// `x^(k - 1) exp(-x / theta)`.
class Gamma : public detail::Parametric {
 public:
  Gamma(const Variable& k, const Variable& theta);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, with the batch shape.
  Variable variance() const;

 protected:
  Gamma(const char* name, const Variable& k, const Variable& theta);

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

/// The chi-squared distribution with k degrees of freedom, which is `Gamma(k / 2, 2)`.
class Chisquare : public Gamma {
 public:
  explicit Chisquare(const Variable& k);
};

/// The beta distribution on [0, 1], whose density is in proportion to `x^(a - 1) (1 - x)^(b - 1)`.
class Beta : public detail::Parametric {
 public:
  Beta(const Variable& a, const Variable& b);

  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance, with the batch shape.
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable concentrations() const;
};

/// The Dirichlet distribution over vectors of probabilities, with the concentrations alpha (batch..., categories).
/// `log_prob` does not check that its argument sums to 1.
class Dirichlet : public detail::Parametric {
 public:
  explicit Dirichlet(const Variable& alpha);

  Shape event_shape() const override { return event_; }
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override;
  /// The variance of each probability, (batch..., categories).
  Variable variance() const;

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
};

}  // namespace catena::distributions
