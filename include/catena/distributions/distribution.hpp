#pragma once

#include <catena/autograd/variable.hpp>
#include <concepts>
#include <memory>

namespace catena::distributions {

/// A batch of probability distributions, whose parameters are variables. A draw has the shape (batch..., event...).
class Distribution {
 public:
  virtual ~Distribution() = default;

  /// There is a distribution for each of its elements.
  virtual Shape batch_shape() const = 0;
  /// Of one draw from one distribution.
  virtual Shape event_shape() const { return {}; }

  /// Draws, with `sample_shape` in front.
  Variable sample(const Shape& sample_shape = {}) const;
  /// x broadcasts against the batch, and may have more axes in front.
  virtual Variable log_prob(const Variable& x) const = 0;
  /// The probability or density of x.
  Variable prob(const Variable& x) const;
  /// In nats.
  virtual Variable entropy() const = 0;
  /// By default it throws.
  virtual Variable mean() const;

 protected:
  /// `shape` ends with the batch's.
  virtual Variable draw(const Shape& shape) const = 0;
  /// Absent if there is no formula for that kind of distribution.
  virtual Variable divergence_from(const Distribution& /*other*/) const { return {}; }

 private:
  friend class Independent;
  friend Variable kl_divergence(const Distribution& p, const Distribution& q);
};

/// KL(p || q), for two distributions of one kind whose batches broadcast.
Variable kl_divergence(const Distribution& p, const Distribution& q);

/// Takes the last axes of a batch as one event, and so sums over them.
class Independent : public Distribution {
 public:
  /// By default all axes but the first.
  template <std::derived_from<Distribution> Base>
  Independent(Base base, std::optional<int> reinterpreted_batch_ndims)
      : base_(std::make_shared<Base>(std::move(base))), axes_(checked_axes(reinterpreted_batch_ndims)) {}
  template <std::derived_from<Distribution> Base>
    requires(!std::same_as<Base, Independent>)
  explicit Independent(Base base) : Independent(std::move(base), std::nullopt) {}

  /// The one that it was made from.
  const Distribution& distribution() const noexcept { return *base_; }

  Shape batch_shape() const override;
  Shape event_shape() const override;
  Variable log_prob(const Variable& x) const override { return sum_events(base_->log_prob(x)); }
  Variable entropy() const override { return sum_events(base_->entropy()); }
  Variable mean() const override { return base_->mean(); }

 private:
  Variable draw(const Shape& shape) const override;
  Variable divergence_from(const Distribution& other) const override;
  int checked_axes(std::optional<int> given) const;
  Variable sum_events(const Variable& x) const;

  std::shared_ptr<const Distribution> base_;
  int axes_;
};

}  // namespace catena::distributions
