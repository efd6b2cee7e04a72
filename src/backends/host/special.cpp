// Special functions and samplers of single numbers, mostly from Boost.
#include "backends/host/special.hpp"

#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <boost/math/special_functions/polygamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <boost/random/gamma_distribution.hpp>
#include <boost/random/poisson_distribution.hpp>

#include "kernels/random/philox.hpp"

namespace catena::cpu {
namespace {

namespace math = boost::math;
namespace policies = math::policies;

// Boost then returns NaN or an infinity instead of throwing, and computes in the type of the argument.
using Quiet =
    policies::policy<policies::domain_error<policies::ignore_error>, policies::pole_error<policies::ignore_error>,
                     policies::overflow_error<policies::ignore_error>, policies::rounding_error<policies::ignore_error>,
                     policies::evaluation_error<policies::ignore_error>, policies::promote_float<false>,
                     policies::promote_double<false>>;

bool is_pole(double x) { return x <= 0 && x == std::floor(x); }

// Boost has no Hurwitz zeta function. This adds the first terms, and takes the rest from the Euler-Maclaurin formula.
double hurwitz_zeta(double q, double s) {
  if (s == 1) return HUGE_VAL;
  if (!(s > 1) || std::isnan(q)) return NAN;
  if (is_pole(q)) return HUGE_VAL;
  if (q < -1e6) return NAN;  // the sum would take too long
  const auto power = [s, whole = s <= 32 && s == std::floor(s) ? static_cast<int>(s) : 0](double base) {
    if (whole == 0) return std::pow(base, -s);
    double product = base;
    for (int i = 1; i < whole; ++i) product *= base;
    return 1 / product;
  };
  double sum = 0;
  for (; q < 10 + s; ++q) {
    const double term = power(q);
    sum += term;
    if (q > 0 && term <= 0x1p-60 * std::abs(sum)) return sum;
  }
  if (std::isinf(q)) return 0;
  // The Bernoulli numbers B(2k), divided by (2k)!.
  constexpr double factors[] = {1.0 / 12,       -1.0 / 720,          1.0 / 30240,     -1.0 / 1209600,
                                1.0 / 47900160, -691 / 1307674368e3, 1 / 747242496e2, -3617 / 1067062284288e4};
  double tail = q / (s - 1) + 0.5;
  double rising = s / q;
  for (double next = s + 1; const double factor : factors) {
    tail += factor * rising;
    rising *= next * (next + 1) / (q * q);
    next += 2;
  }
  return sum + tail * power(q);
}

template <class T>
T log_gamma(T x) {
  if (std::isnan(x)) return x;
  return is_pole(x) || std::isinf(x) ? static_cast<T>(HUGE_VAL) : math::lgamma(x, Quiet());
}

template <class T>
T polygamma(T x, T order) {
  if (std::isnan(x) || order < 0 || x == static_cast<T>(-HUGE_VAL)) return NAN;
  if (std::isinf(x)) return order == 0 ? x : 0;
  if (order == 0) return x == 0 ? -1 / x : math::digamma(x, Quiet());
  if (is_pole(x)) return static_cast<T>(std::fmod(order, 2) == 1 ? HUGE_VAL : -HUGE_VAL);
  if (order == 1) return math::trigamma(x, Quiet());
  if (x > 0 && order < 20) {
    const double factor = math::unchecked_factorial<double>(static_cast<unsigned>(order));
    return static_cast<T>((static_cast<int>(order) % 2 == 0 ? -factor : factor) * hurwitz_zeta(x, order + 1));
  }
  return static_cast<T>(
      math::polygamma(static_cast<int>(std::min<double>(order, 1e9)), static_cast<double>(x), Quiet()));
}

// The random bits for one element, which depend on nothing but its key.
struct KeyedBits {
  using result_type = std::uint32_t;  // NOLINT(readability-identifier-naming)
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT32_MAX; }

  result_type operator()() {
    if (drawn % 4 == 0) words = detail::philox(std::bit_cast<std::uint64_t>(key), drawn / 4);
    return words[drawn++ % 4];
  }

  double key;
  std::uint64_t drawn = 0;
  decltype(detail::philox(0, 0)) words = {};
};

double gamma_sample(double k, double key) {
  KeyedBits bits{key};
  return k > 0 && k < 0x1p100 ? boost::random::gamma_distribution<double>(k)(bits) : k;
}

double poisson_sample(double mean, double key) {
  KeyedBits bits{key};
  if (!(mean > 0 && mean < 0x1p60)) return mean;
  return static_cast<double>(boost::random::poisson_distribution<std::int64_t>(mean)(bits));
}

// Implicit reparameterization: minus the derivative of the distribution function by k, over the density. It
// differentiates the power series of the incomplete gamma function term by term. A large k is nearly normal.
double gamma_slope(double k, double z) {
  if (!(k < 1e5 && z < 2e5)) return (k + z) / (2 * k);
  double sum = 1;
  double weighted = 0;
  for (double term = 1, harmonic = 0, next = k + 1; term > 0x1p-60 * sum; ++next) {
    term *= z / next;
    harmonic += 1 / next;
    sum += term;
    weighted += term * harmonic;
  }
  return z / k * (weighted - (std::log(z) - math::digamma(k + 1, Quiet())) * sum);
}

template <class T, double (*Function)(double, double)>
T in_double(T a, T b) {
  return static_cast<T>(Function(a, b));
}

}  // namespace

template <class T>
SpecialFunction<T> special_function(detail::Special function) {
  constexpr SpecialFunction<T> in_order[] = {
      [](T x, T /*unused*/) { return log_gamma(x); },
      polygamma<T>,
      in_double<T, hurwitz_zeta>,
      [](T x, T /*unused*/) { return std::isnan(x) ? x : math::erf_inv(x, Quiet()); },
      [](T x, T /*unused*/) { return std::isnan(x) ? x : math::erfc_inv(x, Quiet()); },
      in_double<T, gamma_sample>,
      in_double<T, poisson_sample>,
      in_double<T, gamma_slope>};
  static_assert(std::size(in_order) == static_cast<std::size_t>(detail::Special::gamma_slope) + 1);
  return in_order[static_cast<std::size_t>(function)];
}

template SpecialFunction<float> special_function(detail::Special);
template SpecialFunction<double> special_function(detail::Special);

}  // namespace catena::cpu
