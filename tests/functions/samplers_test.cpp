// Seeded statistical tests of the distributions' samples, and of the gradients that pass through them.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/support.hpp"

namespace catena::tests {
namespace {

using namespace distributions;

constexpr std::int64_t draw_count = 20'000;

Variable number(double value) { return leaf(full({}, value, Dtype::float64)); }

// Kolmogorov and Smirnov's statistic, scaled so that a true sample exceeds 1.95 once in a thousand times.
double scaled_distance(Values sample, const std::function<double(double)>& cdf) {
  std::ranges::sort(sample);
  const auto count = static_cast<double>(sample.size());
  double most = 0;
  for (double below = 0; const double x : sample) {
    most = std::max({most, cdf(x) - below / count, (below + 1) / count - cdf(x)});
    ++below;
  }
  return most * std::sqrt(count);
}

TEST(Samplers, FollowTheirDistributionFunctions) {
  const auto expect = [](const Distribution& p, const std::function<double(double)>& cdf, int line) {
    EXPECT_LT(scaled_distance(values(p.sample({draw_count})), cdf), 1.95) << "line " << line;
  };
  constexpr double pi = std::numbers::pi;
  random::seed(11);
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const auto n = [&](double value) { return Variable(full({}, value, dtype)); };
    expect(Uniform(n(-1), n(3)), [](double x) { return (x + 1) / 4; }, __LINE__);
    expect(Exponential(n(2)), [](double x) { return 1 - std::exp(-2 * x); }, __LINE__);
    expect(
        Laplace(n(1), n(2)), [](double x) { return x < 1 ? std::exp((x - 1) / 2) / 2 : 1 - std::exp((1 - x) / 2) / 2; },
        __LINE__);
    expect(Cauchy(n(1), n(2)), [](double x) { return 0.5 + std::atan((x - 1) / 2) / pi; }, __LINE__);
    expect(Gumbel(n(1), n(2)), [](double x) { return std::exp(-std::exp((1 - x) / 2)); }, __LINE__);
    expect(
        LogNormal(n(1), n(0.5)), [](double x) { return std::erfc((1 - std::log(x)) * std::numbers::sqrt2) / 2; },
        __LINE__);
    expect(Pareto(n(2), n(3)), [](double x) { return 1 - std::pow(2 / x, 3); }, __LINE__);
    expect(Gamma(n(3), n(0.5)), [](double x) { return 1 - std::exp(-2 * x) * (1 + 2 * x + 2 * x * x); }, __LINE__);
    expect(Chisquare(n(1)), [](double x) { return std::erf(std::sqrt(x / 2)); }, __LINE__);
    expect(Beta(n(0.5), n(0.5)), [](double x) { return std::asin(std::sqrt(x)) * 2 / pi; }, __LINE__);
    expect(Beta(n(0.2), n(1)), [](double x) { return std::pow(x, 0.2); }, __LINE__);
  }
}

TEST(Samplers, CountsHaveTheirProbabilities) {
  const auto expect = [](const Variable& sample, int first, int last, const std::function<double(int)>& chance) {
    for (int k = first; k <= last; ++k) {
      const double expected = draw_count * chance(k);
      EXPECT_NEAR(static_cast<double>(std::ranges::count(values(sample), k)), expected, 4 * std::sqrt(expected)) << k;
    }
  };
  const auto poisson = [](double lam) {
    return [lam](int k) { return std::exp(k * std::log(lam) - lam - std::lgamma(k + 1)); };
  };
  random::seed(12);
  expect(Poisson(number(1.5)).sample({draw_count}), 0, 6, poisson(1.5));
  expect(Poisson(number(200)).sample({draw_count}), 175, 225, poisson(200));
  expect(Geometric(number(0.3)).sample({draw_count}), 0, 12,
         [](int k) { return k == 0 ? 0 : 0.3 * std::pow(0.7, k - 1); });
  const Variable hot = OneHotCategorical(floats({0.1F, 0, 0.9F})).sample({draw_count});
  EXPECT_EQ(values(F::sum(hot, {1})), Values(draw_count, 1));
  expect(F::argmax(hot, 1), 0, 2, [](int k) { return Values{0.1, 0, 0.9}.at(static_cast<std::size_t>(k)); });
  expect(random::WalkerAlias({1, 0, 5, 2})({draw_count}), 0, 3,
         [](int k) { return Values{1, 0, 5, 2}.at(static_cast<std::size_t>(k)) / 8; });
}

TEST(Samplers, VectorsHaveTheirMarginalsAndCovariance) {
  random::seed(13);
  const Variable shares = Dirichlet(floats({1, 0.5F, 2.5F})).sample({draw_count});
  EXPECT_TRUE(is_close(values(F::sum(shares, {1})), Values(draw_count, 1)));
  EXPECT_LT(scaled_distance(values(shares[{Slice{}, 0}]), [](double x) { return 1 - std::pow(1 - x, 3); }), 1.95);
  const Variable centred =
      MultivariateNormal(floats({1, -2}), floats({2, 99, -1, 0.5F}, {2, 2})).sample({draw_count}) - floats({1, -2});
  EXPECT_TRUE(is_close(values(F::matmul(centred, centred, {.transa = true}) / draw_count), {4, -2, -2, 1.25}, 0.04));
}

// The gradient of the mean of many samples estimates the derivative of the distribution's mean.
TEST(Samplers, AreReparameterized) {
  const auto slopes = [](const auto& make, double a, double b) {
    const Variables parameters{number(a), number(b)};
    return values(F::stack(grad({F::mean(make(parameters[0], parameters[1]).sample({draw_count}))}, parameters)));
  };
  const auto expect = [](const Values& estimated, const Values& exact) {
    EXPECT_TRUE(is_close(estimated, exact, {0.04, 0.1}));
  };
  random::seed(14);
  for (const double k : {0.3, 4.0, 300.0}) expect(slopes([](auto& a, auto& b) { return Gamma(a, b); }, k, 2), {2, k});
  expect(slopes([](auto& a, auto& b) { return Beta(a, b); }, 0.5, 1.5), {1.5 / 4, -0.5 / 4});
  expect(slopes([](auto& a, auto& b) { return Uniform(a, b); }, 1, 2), {0.5, 0.5});
  expect(slopes([](auto& a, auto& b) { return Gumbel(a, b); }, 1, 2), {1, std::numbers::egamma});
  expect(slopes([](auto& a, auto& b) { return Pareto(a, b); }, 2, 5), {1.25, -0.125});
  expect(slopes([](auto& a, auto& b) { return LogNormal(a, b); }, 0, 0.8), {std::exp(0.32), 0.8 * std::exp(0.32)});
  expect(slopes([](auto& a, auto& b) { return Exponential(a * b); }, 1, 2), {-0.5, -0.25});
}

TEST(Distributions, CheckTheirParametersAndTheirSupport) {
  const Variable one = number(1);
  const Variable minus = number(-1);
  EXPECT_ERROR(ValueError, Gamma(minus, one), "Gamma: k");
  EXPECT_ERROR(ValueError, Beta(one, number(0)), "Beta: b");
  EXPECT_ERROR(ValueError, Uniform(one, minus), "Uniform");
  EXPECT_ERROR(ValueError, Geometric(number(1.5)), "Geometric: p");
  EXPECT_ERROR(ValueError, Poisson{minus}, "Poisson: lam");
  EXPECT_ERROR(ValueError, Normal(one, minus), "Normal: the scale");
  EXPECT_ERROR(ValueError, Bernoulli(number(2)), "Bernoulli: p");
  EXPECT_ERROR(ValueError, kl_divergence(Laplace(one, one), Gumbel(one, one)), "kl_divergence");
  for (const Variable& outside :
       {Gamma(one, one).log_prob(minus), Beta(one, one).log_prob(number(2)), Exponential(one).log_prob(minus),
        LogNormal(one, one).log_prob(minus), Pareto(one, one).log_prob(number(0.5)),
        Uniform(minus, one).log_prob(number(2)), Poisson(one).log_prob(minus), Geometric(one).log_prob(number(0))})
    EXPECT_EQ(outside.item<double>(), -HUGE_VAL);
}

}  // namespace
}  // namespace catena::tests
