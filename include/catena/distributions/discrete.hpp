#pragma once

#include <catena/distributions/distribution.hpp>

// Draws from these have no gradient. A probability of 0 is allowed.
namespace catena::distributions {

/// As in `Bernoulli({.logit = h})`.
struct Logit {
  /// Logarithms of odds or of weights.
  Variable logit = {};
};

/// Draws are 0 or 1, in the parameter's dtype.
class Bernoulli : public Distribution {
 public:
  explicit Bernoulli(const Variable& p) : Bernoulli(p, false) {}
  explicit Bernoulli(const Logit& given) : Bernoulli(given.logit, true) {}

  /// The probability of 1.
  Variable p() const;
  /// The logarithm of the odds of 1.
  Variable logit() const;

  Shape batch_shape() const override { return parameter_.shape(); }
  /// x may have any dtype, and lie between 0 and 1.
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override { return p(); }

 private:
  Bernoulli(const Variable& parameter, bool is_logit);

  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable chance_of(bool outcome) const;
  Variable log_chance_of(bool outcome) const;

  Variable parameter_;
  bool is_logit_;
};

/// Over the last axis, along which `p` must sum to 1. Draws are int64.
class Categorical : public Distribution {
 public:
  explicit Categorical(const Variable& p) : Categorical(p, false) {}
  explicit Categorical(const Logit& given) : Categorical(given.logit, true) {}

  /// The probability of each category.
  Variable p() const;
  /// Its logarithm.
  Variable log_p() const;

  Shape batch_shape() const override;
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;

 private:
  Categorical(const Variable& parameter, bool is_logit);

  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable chances() const;
  Variable log_chances() const;

  Variable parameter_;
  bool is_logit_;
};

}  // namespace catena::distributions
