#include <catena/core/random.hpp>
#include <catena/distributions/counts.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/creation.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/special.hpp>

#include "distributions/shared.hpp"
#include "functions/numeric/on_host.hpp"

namespace catena::distributions {

using namespace functions;

Geometric::Geometric(const Variable& p) : Parametric("Geometric", {{"p", p, Range::probability}}) {
  check_range("Geometric", "p", p, Range::positive);
}

Variable Geometric::log_prob(const Variable& x) const {
  const auto formula = [](E n, E p) { return where(n < 1, -infinity, where(n == 1, 0, (n - 1) * log1p(-p)) + log(p)); };
  return result(elementwise("Geometric log_prob", formula, argument("log_prob", x, true), wide(0)));
}

Variable Geometric::entropy() const {
  return result(
      elementwise("Geometric entropy", [](E p) { return -weighted_term(1 / p - 1, log1p(-p)) - log(p); }, wide(0)));
}

Variable Geometric::mean() const { return result(1 / wide(0)); }
Variable Geometric::variance() const { return result((1 - wide(0)) / square(wide(0))); }

Variable Geometric::draw(const Shape& shape) const {
  const NoBackprop no_graph;
  return result(floor(log(uniform(shape)) / log1p(-wide(0))) + 1);
}

Variable Geometric::divergence_from(const Distribution& other) const {
  const auto* q = alike<Geometric>(other);
  const auto formula = [](E p, E r) { return where(p == 1, 0, (1 / p - 1) * (log1p(-p) - log1p(-r))) + log(p / r); };
  return q == nullptr ? Variable() : result(elementwise("kl_divergence", formula, wide(0), q->wide(0)));
}

Poisson::Poisson(const Variable& lam) : Parametric("Poisson", {{"lam", lam, Range::not_negative}}) {}

Variable Poisson::log_prob(const Variable& x) const {
  const Variable counts = argument("log_prob", x, true).detach();
  const auto formula = [](E n, E lam, E factorial) {
    return where(n < 0, -infinity, where(n == 0, 0, n * log(lam)) - lam - factorial);
  };
  return result(elementwise("Poisson log_prob", formula, counts, wide(0), lgamma(counts + 1)));
}

Variable Poisson::entropy() const { fail<ValueError>("Poisson entropy: it has no closed form"); }
Variable Poisson::mean() const { return result(wide(0)); }

Variable Poisson::draw(const Shape& shape) const {
  const NoBackprop no_graph;
  const Variable lam = cast(wide(0), Dtype::float64);
  const Array keys = random::uniform(shape, {.dtype = Dtype::float64, .device = lam.device()});
  return result(Operation("poisson_sample", {&lam})
                    .constant(special_values("poisson_sample", Special::poisson_sample, lam.array(), keys)));
}

Variable Poisson::divergence_from(const Distribution& other) const {
  const auto* q = alike<Poisson>(other);
  const auto formula = [](E lam, E mu) { return where(lam == 0, 0, lam * log(lam / mu)) + (mu - lam); };
  return q == nullptr ? Variable() : result(elementwise("kl_divergence", formula, wide(0), q->wide(0)));
}

OneHotCategorical::OneHotCategorical(const Variable& p)
    : Parametric("OneHotCategorical", {{"p", p, Range::not_negative}}, 1), indices_(wide(0)) {}

OneHotCategorical::OneHotCategorical(const Logit& given)
    : Parametric("OneHotCategorical", {{"logit", given.logit, Range::any}}, 1), indices_(Logit{wide(0)}) {}

Variable OneHotCategorical::log_prob(const Variable& x) const {
  const auto formula = [](E share, E logarithm) { return weighted_term(share, logarithm); };
  return result(
      sum(elementwise("OneHotCategorical log_prob", formula, argument("log_prob", x, true), indices_.log_p()), {-1}));
}

Variable OneHotCategorical::variance() const { return per_event(indices_.p() * (1 - indices_.p())); }

Variable OneHotCategorical::draw(const Shape& shape) const {
  return one_hot(indices_.sample(part(shape, 0, shape.ndim() - batch_shape().ndim())), event_[0], dtype());
}

Variable OneHotCategorical::divergence_from(const Distribution& other) const {
  const auto* q = alike<OneHotCategorical>(other);
  return q == nullptr ? Variable() : result(kl_divergence(indices_, q->indices_));
}

}  // namespace catena::distributions
