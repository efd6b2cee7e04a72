#pragma once

#include <catena/distributions/distribution.hpp>

// Samples from these distributions have no gradient. A probability of 0 is allowed.
namespace catena::distributions {

/// Marks a parameter as logits instead of probabilities, as in `Bernoulli({.logit = h})`.
struct Logit {
  /// The log-odds for a Bernoulli, or the unnormalized log-probabilities for a Categorical.
  Variable logit = {};
};

/// The distribution that gives 1 with probability p, and otherwise 0. The batch has the shape of the parameter, and
/// samples have its dtype. A p outside [0, 1] is a ValueError.
class Bernoulli : public Distribution {
 public:
  explicit Bernoulli(const Variable& p);
  explicit Bernoulli(const Logit& given);

  /// The probability of 1.
  Variable p() const;
  /// The log-odds of 1, `log(p / (1 - p))`.
  Variable logit() const;

  Shape batch_shape() const override { return parameter_.shape(); }
  /// `x * log(p) + (1 - x) * log(1 - p)`. x may have any dtype, and may hold fractions between 0 and 1.
  Variable log_prob(const Variable& x) const override;
  Variable entropy() const override;
  Variable mean() const override { return p(); }
  /// The variance, `p * (1 - p)`.
  Variable variance() const;

 private:
  Bernoulli(const Variable& parameter, bool is_logit);

  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  Variable chance_of(bool outcome) const;
  Variable log_chance_of(bool outcome) const;

  Variable parameter_;
  bool is_logit_;
};

/// A distribution over the integers in [0, categories). The parameter is (batch..., categories), and samples are int64.
/// Probabilities must sum to 1 along the last axis, which is not checked; a negative one is a ValueError. Logits go
/// through a softmax.
class Categorical : public Distribution {
 public:
  explicit Categorical(const Variable& p);
  explicit Categorical(const Logit& given);

  /// The probability of each category, with shape (batch..., categories).
  Variable p() const;
  /// The log-probability of each category, with shape (batch..., categories).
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
