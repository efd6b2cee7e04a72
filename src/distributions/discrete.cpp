// The Bernoulli and categorical distributions. Each is given by probabilities or by logits.
#include <catena/core/random.hpp>
#include <catena/distributions/discrete.hpp>
#include <catena/functions/activation.hpp>
#include <catena/functions/indexing.hpp>

#include "distributions/shared.hpp"
#include "kernels/indexing.hpp"

namespace catena::distributions {

using namespace functions;

namespace {

Variable weighted(const Variable& share, const Variable& x) {
  return elementwise("weighted", [](E p, E v) { return weighted_term(p, v); }, share, x);
}

// The terms p (log p - log q) of a KL divergence. An outcome with p = 0 gives 0.
Variable relative_entropy(const Variable& share, const Variable& own, const Variable& other) {
  const auto formula = [](E p, E log_p, E log_q) {
    return where((p == 0) & !(abs(log_p - log_q) < infinity), 0, p * (log_p - log_q));
  };
  return elementwise("relative_entropy", formula, share, own, other);
}

}  // namespace

Bernoulli::Bernoulli(const Logit& given) : Bernoulli(given.logit, true) {}

Bernoulli::Bernoulli(const Variable& p) : Bernoulli(p, false) {}

Bernoulli::Bernoulli(const Variable& parameter, bool is_logit) : parameter_(kept_wide(parameter)), is_logit_(is_logit) {
  check_floating("Bernoulli", is_logit ? "logit" : "p", parameter.array());
  if (!is_logit) check_range("Bernoulli", "p", parameter, Range::probability);
}

Variable Bernoulli::chance_of(bool outcome) const {
  const Variable given = widened(parameter_);
  if (is_logit_) return sigmoid(outcome ? given : -given);
  return outcome ? given : 1 - given;
}

Variable Bernoulli::log_chance_of(bool outcome) const {
  const Variable given = widened(parameter_);
  if (is_logit_) return -softplus(outcome ? -given : given);
  return outcome ? log_of_chance(given)
                 : elementwise("log1p", [](E v) { return where(v == 1, -infinity, log1p(-v)); }, given);
}

Variable Bernoulli::p() const { return as_dtype(chance_of(true), parameter_.dtype()); }

Variable Bernoulli::variance() const { return as_dtype(chance_of(true) * chance_of(false), parameter_.dtype()); }

Variable Bernoulli::logit() const {
  return is_logit_ ? parameter_ : as_dtype(log_chance_of(true) - log_chance_of(false), parameter_.dtype());
}

Variable Bernoulli::log_prob(const Variable& x) const {
  check_same_device("Bernoulli log_prob", "the parameter", parameter_.array(), "x", x.array());
  common_shape("Bernoulli log_prob", batch_shape(), x.shape());
  const Variable share = as_dtype(x, accumulator_dtype(parameter_.dtype()));
  return as_dtype(weighted(share, log_chance_of(true)) + weighted(1 - share, log_chance_of(false)), parameter_.dtype());
}

Variable Bernoulli::entropy() const {
  return as_dtype(-weighted(chance_of(true), log_chance_of(true)) - weighted(chance_of(false), log_chance_of(false)),
                  parameter_.dtype());
}

Variable Bernoulli::draw(const Shape& shape) const {
  const NoBackprop no_graph;
  const Array chance = chance_of(true).array();
  return map(Formula::less, {random::uniform(shape, {.dtype = chance.dtype(), .device = chance.device()}), chance},
             parameter_.dtype());
}

Variable Bernoulli::divergence_from(const Distribution& other) const {
  const auto* q = dynamic_cast<const Bernoulli*>(&other);
  if (q == nullptr) return {};
  check_floats("kl_divergence", {{"p", parameter_}, {"q", q->parameter_}});
  const auto term = [&](bool outcome) {
    return relative_entropy(chance_of(outcome), log_chance_of(outcome), q->log_chance_of(outcome));
  };
  return as_dtype(term(true) + term(false), parameter_.dtype());
}

Categorical::Categorical(const Logit& given) : Categorical(given.logit, true) {}

Categorical::Categorical(const Variable& p) : Categorical(p, false) {}

Categorical::Categorical(const Variable& parameter, bool is_logit)
    : parameter_(kept_wide(parameter)), is_logit_(is_logit) {
  check_floating("Categorical", is_logit ? "logit" : "p", parameter.array());
  if (parameter.ndim() == 0 || parameter.shape()[-1] == 0) {
    fail<ShapeError>("Categorical: the parameter has shape {}, with no category in a last axis", parameter.shape());
  }
  if (!is_logit) check_range("Categorical", "p", parameter, Range::not_negative);
}

Variable Categorical::chances() const {
  return is_logit_ ? functions::softmax(widened(parameter_), -1) : widened(parameter_);
}

Variable Categorical::log_chances() const {
  return is_logit_ ? log_softmax(widened(parameter_), -1) : log_of_chance(widened(parameter_));
}

Variable Categorical::p() const { return as_dtype(chances(), parameter_.dtype()); }

Variable Categorical::log_p() const { return as_dtype(log_chances(), parameter_.dtype()); }

Shape Categorical::batch_shape() const { return part(parameter_.shape(), 0, parameter_.ndim() - 1); }

Variable Categorical::log_prob(const Variable& x) const {
  constexpr const char* name = "Categorical log_prob";
  const std::int64_t categories = parameter_.shape()[-1];
  check_same_device(name, "the parameter", parameter_.array(), "x", x.array());
  common_shape(name, batch_shape(), x.shape());
  check_in_range(name, "x", x.array(), categories);
  const Array rows = arange(0, parameter_.size(), categories, {}, x.device()).reshape(batch_shape());
  return as_dtype(take(flatten(log_chances()), cast(x, Dtype::int64) + rows), parameter_.dtype());
}

Variable Categorical::entropy() const {
  return as_dtype(-sum(weighted(chances(), log_chances()), {.axis = -1}), parameter_.dtype());
}

Variable Categorical::draw(const Shape& shape) const {
  return random::categorical(parameter_.array().broadcast_to(join(shape, parameter_.shape()[-1])),
                             {.logits = is_logit_});
}

Variable Categorical::divergence_from(const Distribution& other) const {
  const auto* q = dynamic_cast<const Categorical*>(&other);
  if (q == nullptr) return {};
  check_floats("kl_divergence", {{"p", parameter_}, {"q", q->parameter_}});
  if (parameter_.shape()[-1] != q->parameter_.shape()[-1]) {
    fail<ShapeError>("kl_divergence: shapes {} and {} have different categories", parameter_.shape(),
                     q->parameter_.shape());
  }
  return as_dtype(sum(relative_entropy(chances(), log_chances(), q->log_chances()), {.axis = -1}), parameter_.dtype());
}

}  // namespace catena::distributions
