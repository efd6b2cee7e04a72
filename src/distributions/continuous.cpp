// The distributions of one variable that are sampled through their inverse distribution function, or from a normal one.
#include <catena/core/random.hpp>
#include <catena/distributions/continuous.hpp>
#include <catena/distributions/normal.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/special.hpp>
#include <numbers>

#include "distributions/shared.hpp"

namespace catena::distributions {

using namespace functions;
using std::numbers::egamma;
using std::numbers::pi;

Uniform::Uniform(const Variable& low, const Variable& high)
    : Parametric("Uniform", {{"low", low, Range::any}, {"high", high, Range::any}}) {
  check_range("Uniform", "high - low", wide(1).array() - wide(0).array(), Range::positive);
}

Variable Uniform::log_prob(const Variable& x) const {
  const auto formula = [](E v, E low, E high) {
    return where((v < low) | (v > high), -infinity, where(isnan(v), v, -log(high - low)));
  };
  return result(elementwise("Uniform log_prob", formula, argument("log_prob", x), wide(0), wide(1)));
}

Variable Uniform::entropy() const { return result(log(wide(1) - wide(0))); }
Variable Uniform::mean() const { return result(0.5 * wide(0) + 0.5 * wide(1)); }
Variable Uniform::variance() const { return result(square(wide(1) - wide(0)) / 12); }
Variable Uniform::cdf(const Variable& x) const {
  return result(clip((argument("cdf", x) - wide(0)) / (wide(1) - wide(0)), 0, 1));
}
Variable Uniform::icdf(const Variable& x) const { return result(wide(0) + argument("icdf", x) * (wide(1) - wide(0))); }
Variable Uniform::draw(const Shape& shape) const { return result(wide(0) + uniform(shape) * (wide(1) - wide(0))); }

Variable Uniform::divergence_from(const Distribution& other) const {
  const auto* q = alike<Uniform>(other);
  const auto formula = [](E a, E b, E c, E d) { return where((a < c) | (b > d), infinity, log((d - c) / (b - a))); };
  return q == nullptr ? Variable()
                      : result(elementwise("kl_divergence", formula, wide(0), wide(1), q->wide(0), q->wide(1)));
}

Exponential::Exponential(const Variable& lam) : Parametric("Exponential", {{"lam", lam, Range::positive}}) {}

Variable Exponential::log_prob(const Variable& x) const {
  const auto formula = [](E v, E lam) { return where(v < 0, -infinity, log(lam) - lam * v); };
  return result(elementwise("Exponential log_prob", formula, argument("log_prob", x), wide(0)));
}

Variable Exponential::entropy() const { return result(1 - log(wide(0))); }
Variable Exponential::mean() const { return result(1 / wide(0)); }
Variable Exponential::variance() const { return result(pow(wide(0), -2)); }
Variable Exponential::cdf(const Variable& x) const { return result(-expm1(-wide(0) * maximum(argument("cdf", x), 0))); }
Variable Exponential::icdf(const Variable& x) const { return result(-log1p(-argument("icdf", x)) / wide(0)); }
Variable Exponential::draw(const Shape& shape) const { return result(-log(uniform(shape)) / wide(0)); }

Variable Exponential::divergence_from(const Distribution& other) const {
  const auto* q = alike<Exponential>(other);
  if (q == nullptr) return {};
  const Variable ratio = q->wide(0) / wide(0);
  return result(ratio - 1 - log(ratio));
}

namespace {

Variable laplace_quantile(const Variable& p) {
  return elementwise("Laplace icdf", [](E v) { return where(v < 0.5, log(2 * v), -log(2 - 2 * v)); }, p);
}

// tan(pi (p - 1/2)), in a form that keeps its digits in the tails.
Variable cauchy_quantile(const Variable& p) {
  const auto formula = [](E v) {
    return where(abs(v - 0.5) < 0.25, tan(pi * (v - 0.5)), -1 / tan(pi * where(v < 0.5, v, -(1 - v))));
  };
  return elementwise("Cauchy icdf", formula, p);
}

}  // namespace

Laplace::Laplace(const Variable& loc, const Variable& scale)
    : Parametric("Laplace", {{"loc", loc, Range::any}, {"scale", scale, Range::positive}}) {}

Variable Laplace::log_prob(const Variable& x) const {
  return result(-absolute(argument("log_prob", x) - wide(0)) / wide(1) - log(2 * wide(1)));
}
Variable Laplace::entropy() const { return result(1 + log(2 * wide(1))); }
Variable Laplace::mean() const { return result(wide(0)); }
Variable Laplace::variance() const { return result(2 * square(wide(1))); }

Variable Laplace::cdf(const Variable& x) const {
  const auto formula = [](E z) { return where(z < 0, 0.5 * exp(z), 1 - 0.5 * exp(-z)); };
  return result(elementwise("Laplace cdf", formula, (argument("cdf", x) - wide(0)) / wide(1)));
}

Variable Laplace::icdf(const Variable& x) const {
  return result(wide(0) + wide(1) * laplace_quantile(argument("icdf", x)));
}
Variable Laplace::draw(const Shape& shape) const {
  return result(wide(0) + wide(1) * laplace_quantile(uniform(shape)));
}

Variable Laplace::divergence_from(const Distribution& other) const {
  const auto* q = alike<Laplace>(other);
  if (q == nullptr) return {};
  const Variable ratio = wide(1) / q->wide(1);
  const Variable gap = absolute(wide(0) - q->wide(0)) / wide(1);
  return result(ratio * (gap + exp(-gap)) - 1 - log(ratio));
}

Cauchy::Cauchy(const Variable& loc, const Variable& scale)
    : Parametric("Cauchy", {{"loc", loc, Range::any}, {"scale", scale, Range::positive}}) {}

Variable Cauchy::log_prob(const Variable& x) const {
  const auto formula = [](E z) { return where(abs(z) > 0x1p28, 2 * log(abs(z)), log1p(z * z)); };
  return result(-elementwise("Cauchy log_prob", formula, (argument("log_prob", x) - wide(0)) / wide(1)) -
                log(pi * wide(1)));
}

Variable Cauchy::entropy() const { return result(log(4 * pi * wide(1))); }

Variable Cauchy::cdf(const Variable& x) const {
  return result(elementwise(
      "Cauchy cdf", [](E gap, E scale) { return atan2(scale, gap) / pi; }, wide(0) - argument("cdf", x), wide(1)));
}

Variable Cauchy::icdf(const Variable& x) const {
  return result(wide(0) + wide(1) * cauchy_quantile(argument("icdf", x)));
}
Variable Cauchy::draw(const Shape& shape) const { return result(wide(0) + wide(1) * cauchy_quantile(uniform(shape))); }

Variable Cauchy::divergence_from(const Distribution& other) const {
  const auto* q = alike<Cauchy>(other);
  if (q == nullptr) return {};
  return result(log1p((square(wide(1) - q->wide(1)) + square(wide(0) - q->wide(0))) / (4 * wide(1) * q->wide(1))));
}

Gumbel::Gumbel(const Variable& loc, const Variable& scale)
    : Parametric("Gumbel", {{"loc", loc, Range::any}, {"scale", scale, Range::positive}}) {}

Variable Gumbel::log_prob(const Variable& x) const {
  const Variable z = (wide(0) - argument("log_prob", x)) / wide(1);
  return result(z - exp(z) - log(wide(1)));
}

Variable Gumbel::entropy() const { return result(log(wide(1)) + (1 + egamma)); }
Variable Gumbel::mean() const { return result(wide(0) + egamma * wide(1)); }
Variable Gumbel::variance() const { return result(square(wide(1)) * (pi * pi / 6)); }
Variable Gumbel::draw(const Shape& shape) const { return result(wide(0) - wide(1) * log(-log(uniform(shape)))); }

Variable Gumbel::divergence_from(const Distribution& other) const {
  const auto* q = alike<Gumbel>(other);
  if (q == nullptr) return {};
  const Variable ratio = wide(1) / q->wide(1);
  const Variable gap = (wide(0) - q->wide(0)) / q->wide(1);
  return result(expm1(lgamma(ratio + 1) - gap) + gap + egamma * (ratio - 1) - log(ratio));
}

LogNormal::LogNormal(const Variable& mu, const Variable& sigma)
    : Parametric("LogNormal", {{"mu", mu, Range::any}, {"sigma", sigma, Range::positive}}) {}

Variable LogNormal::log_prob(const Variable& x) const {
  const auto formula = [](E v, E mu, E sigma) {
    const Expr z = (log(v) - mu) / sigma;
    return where(v <= 0, -infinity, -0.5 * z * z - log(v) - log(std::sqrt(2 * pi) * sigma));
  };
  return result(elementwise("LogNormal log_prob", formula, argument("log_prob", x), wide(0), wide(1)));
}

Variable LogNormal::entropy() const { return result(Normal(wide(0), wide(1)).entropy() + wide(0)); }
Variable LogNormal::mean() const { return result(exp(wide(0) + 0.5 * square(wide(1)))); }
Variable LogNormal::variance() const { return result(expm1(square(wide(1))) * exp(2 * wide(0) + square(wide(1)))); }

Variable LogNormal::draw(const Shape& shape) const {
  const Variable mu = wide(0);
  return result(exp(mu + wide(1) * random::normal(shape, {.dtype = mu.dtype(), .device = mu.device()})));
}

Variable LogNormal::divergence_from(const Distribution& other) const {
  const auto* q = alike<LogNormal>(other);
  return q == nullptr ? Variable() : result(kl_divergence(Normal(wide(0), wide(1)), Normal(q->wide(0), q->wide(1))));
}

Pareto::Pareto(const Variable& scale, const Variable& alpha)
    : Parametric("Pareto", {{"scale", scale, Range::positive}, {"alpha", alpha, Range::positive}}) {}

Variable Pareto::log_prob(const Variable& x) const {
  const auto formula = [](E v, E scale, E alpha) {
    return where(v < scale, -infinity, log(alpha / scale) - (alpha + 1) * log(v / scale));
  };
  return result(elementwise("Pareto log_prob", formula, argument("log_prob", x), wide(0), wide(1)));
}

Variable Pareto::entropy() const { return result(log(wide(0) / wide(1)) + 1 / wide(1) + 1); }

Variable Pareto::mean() const {
  return result(elementwise(
      "Pareto mean", [](E scale, E a) { return where(a <= 1, infinity, scale * a / (a - 1)); }, wide(0), wide(1)));
}

Variable Pareto::variance() const {
  const auto formula = [](E scale, E a) {
    return where(a <= 2, infinity, scale * scale * a / ((a - 1) * (a - 1) * (a - 2)));
  };
  return result(elementwise("Pareto variance", formula, wide(0), wide(1)));
}

Variable Pareto::draw(const Shape& shape) const { return result(wide(0) * exp(-log(uniform(shape)) / wide(1))); }

Variable Pareto::divergence_from(const Distribution& other) const {
  const auto* q = alike<Pareto>(other);
  const auto formula = [](E scale, E alpha, E q_scale, E q_alpha) {
    return where(scale < q_scale, infinity,
                 q_alpha * log(scale / q_scale) + q_alpha / alpha - 1 - log(q_alpha / alpha));
  };
  return q == nullptr ? Variable()
                      : result(elementwise("kl_divergence", formula, wide(0), wide(1), q->wide(0), q->wide(1)));
}

}  // namespace catena::distributions
