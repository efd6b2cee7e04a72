// The gamma, beta and Dirichlet distributions. A beta distribution is a Dirichlet distribution of two categories.
#include <catena/core/random.hpp>
#include <catena/distributions/gamma.hpp>
#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/special.hpp>

#include "distributions/shared.hpp"
#include "functions/numeric/on_host.hpp"

namespace catena::distributions {

using namespace functions;

namespace {

// The logarithms of samples with the shape k and the scale 1. A sample for k + 1 times u^(1 / k) is one for k, and in
// that form the logarithm stays finite where the sample itself would underflow.
Variable log_gamma_samples(const Variable& k, const Variable& u) {
  const Variable larger = cast(k, Dtype::float64) + 1;
  Operation operation("gamma_sample", {&larger});
  const Array keys = random::uniform(u.shape(), {.dtype = Dtype::float64, .device = k.device()});
  const Variable z =
      operation.record(special_values("gamma_sample", Special::gamma_sample, larger.array(), keys),
                       retain_inputs | retain_output, [](BackwardContext& c) {
                         if (records_graph())
                           fail<GradientError>("a sample of Gamma, Beta or Dirichlet has no second derivative");
                         return unbroadcast(c.grad_output() * special_values("gamma_sample", Special::gamma_slope,
                                                                             c.input(0).array(), c.output().array()),
                                            c, 0);
                       });
  return cast(log(z), k.dtype()) + log(u) / k;
}

// A sample that rounds to the edge of the support would have an infinite `log_prob`, so it moves inside. The bounds are
// near the least normal number of the dtype, and just below 1.
Variable inside_support(const Variable& x, Dtype dtype, bool is_below_one) {
  const auto& traits = detail::dtype_traits(dtype);
  return clip(x, std::ldexp(1.0, 2 - traits.max_exponent),
              is_below_one ? 1 - std::ldexp(1.0, -traits.digits) : infinity);
}

Variable power_term(const Variable& exponent, const Variable& logarithm) {
  return elementwise("log_prob", [](E e, E v) { return weighted_term(e - 1, v); }, exponent, logarithm);
}

// These take concentrations (batch..., categories).

Variable total_of(const Variable& alpha) { return sum(alpha, {-1, true}); }

Variable log_normalizer(const Variable& alpha) { return sum(lgamma(alpha), {-1}) - lgamma(sum(alpha, {-1})); }

// The sum of `weights` times the expected logarithms of the probabilities.
Variable expected_logarithms(const Variable& alpha, const Variable& weights) {
  return sum(weights * (digamma(alpha) - digamma(total_of(alpha))), {-1});
}

Variable dirichlet_entropy(const Variable& alpha) {
  return log_normalizer(alpha) - expected_logarithms(alpha, alpha - 1);
}

Variable dirichlet_divergence(const Variable& p, const Variable& q) {
  return log_normalizer(q) - log_normalizer(p) + expected_logarithms(p, p - q);
}

}  // namespace

Gamma::Gamma(const Variable& k, const Variable& theta) : Gamma("Gamma", k, theta) {}

Gamma::Gamma(const char* name, const Variable& k, const Variable& theta)
    : Parametric(name, {{"k", k, Range::positive}, {"theta", theta, Range::positive}}) {}

Chisquare::Chisquare(const Variable& k)
    : Gamma("Chisquare", (check_floating("Chisquare", "k", k.array()), k * 0.5), full({}, 2, k.dtype(), k.device())) {}

Variable Gamma::log_prob(const Variable& x) const {
  const auto formula = [](E z, E k) { return where(z < 0, -infinity, weighted_term(k - 1, log(z)) - z); };
  const Variable k = wide(0);
  return result(elementwise("Gamma log_prob", formula, argument("log_prob", x) / wide(1), k) -
                (lgamma(k) + log(wide(1))));
}

Variable Gamma::entropy() const {
  const Variable k = wide(0);
  return result(k + lgamma(k) - (k - 1) * digamma(k) + log(wide(1)));
}

Variable Gamma::mean() const { return result(wide(0) * wide(1)); }
Variable Gamma::variance() const { return result(wide(0) * square(wide(1))); }

Variable Gamma::draw(const Shape& shape) const {
  return result(inside_support(exp(log_gamma_samples(wide(0), uniform(shape))) * wide(1), dtype(), false));
}

Variable Gamma::divergence_from(const Distribution& other) const {
  const auto* q = alike<Gamma>(other);
  if (q == nullptr) return {};
  const Variable k = wide(0);
  const Variable ratio = wide(1) / q->wide(1);
  return result((k - q->wide(0)) * digamma(k) + lgamma(q->wide(0)) - lgamma(k) + k * (ratio - 1) -
                q->wide(0) * log(ratio));
}

Beta::Beta(const Variable& a, const Variable& b)
    : Parametric("Beta", {{"a", a, Range::positive}, {"b", b, Range::positive}}) {}

Variable Beta::concentrations() const { return stack(broadcast({wide(0), wide(1)}), -1); }

Variable Beta::log_prob(const Variable& x) const {
  const auto formula = [](E v, E a, E b) {
    return where((v < 0) | (v > 1), -infinity, weighted_term(a - 1, log(v)) + weighted_term(b - 1, log1p(-v)));
  };
  return result(elementwise("Beta log_prob", formula, argument("log_prob", x), wide(0), wide(1)) -
                log_normalizer(concentrations()));
}

Variable Beta::entropy() const { return result(dirichlet_entropy(concentrations())); }
Variable Beta::mean() const { return result(wide(0) / (wide(0) + wide(1))); }

Variable Beta::variance() const {
  const Variable total = wide(0) + wide(1);
  return result(wide(0) / total * (wide(1) / total) / (total + 1));
}

Variable Beta::draw(const Shape& shape) const {
  const Variable first = log_gamma_samples(wide(0), uniform(shape));
  return result(inside_support(sigmoid(first - log_gamma_samples(wide(1), uniform(shape))), dtype(), true));
}

Variable Beta::divergence_from(const Distribution& other) const {
  const auto* q = alike<Beta>(other);
  return q == nullptr ? Variable() : result(dirichlet_divergence(concentrations(), q->concentrations()));
}

Dirichlet::Dirichlet(const Variable& alpha) : Parametric("Dirichlet", {{"alpha", alpha, Range::positive}}, 1) {}

Variable Dirichlet::log_prob(const Variable& x) const {
  const Variable shares = argument("log_prob", x);
  return result(sum(where(shares < 0, -infinity, power_term(wide(0), log(shares))), {-1}) - log_normalizer(wide(0)));
}

Variable Dirichlet::entropy() const { return result(dirichlet_entropy(wide(0))); }
Variable Dirichlet::mean() const { return per_event(wide(0) / total_of(wide(0))); }

Variable Dirichlet::variance() const {
  const Variable total = total_of(wide(0));
  return per_event(wide(0) / total * ((total - wide(0)) / total) / (total + 1));
}

Variable Dirichlet::draw(const Shape& shape) const {
  return per_event(
      inside_support(functions::softmax(log_gamma_samples(wide(0), uniform(join(shape, event_))), -1), dtype(), false));
}

Variable Dirichlet::divergence_from(const Distribution& other) const {
  const auto* q = alike<Dirichlet>(other);
  return q == nullptr ? Variable() : result(dirichlet_divergence(wide(0), q->wide(0)));
}

}  // namespace catena::distributions
