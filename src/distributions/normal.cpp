// The normal distribution. It computes in float32 or float64, so that a 16-bit result is rounded only once.
#include <catena/core/random.hpp>
#include <catena/distributions/normal.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/special.hpp>
#include <cmath>
#include <numbers>

#include "distributions/shared.hpp"

namespace catena::distributions {

using namespace functions;

namespace {

double half_log_two_pi() { return 0.5 * std::log(2 * std::numbers::pi); }

}  // namespace

Normal::Normal(const Variable& loc, const LogScale& given) : Normal(loc, given.log_scale, true) {}

Normal::Normal(const Variable& loc, const Variable& scale) : Normal(loc, scale, false) {}

Normal::Normal(const Variable& loc, const Variable& spread, bool is_logarithm)
    : loc_(kept_wide(loc)),
      spread_(kept_wide(spread)),
      is_logarithm_(is_logarithm),
      shape_(common_shape("Normal", loc.shape(), spread.shape())) {
  check_floats("Normal", {{"loc", loc}, {"the scale", spread}});
  if (!is_logarithm) check_range("Normal", "the scale", spread, Range::not_negative);
}

Variable Normal::wide_scale() const { return is_logarithm_ ? exp(widened(spread_)) : widened(spread_); }

Variable Normal::wide_log_scale() const { return is_logarithm_ ? widened(spread_) : log(widened(spread_)); }

Variable Normal::for_batch(const Variable& x) const { return broadcast_to(as_dtype(x, loc_.dtype()), shape_); }

Variable Normal::scale() const { return for_batch(wide_scale()); }

Variable Normal::log_scale() const { return for_batch(wide_log_scale()); }

Variable Normal::mean() const { return for_batch(loc_); }

Variable Normal::entropy() const { return for_batch(wide_log_scale() + (0.5 + half_log_two_pi())); }

Variable Normal::variance() const { return for_batch(square(wide_scale())); }

Variable Normal::argument(const char* operation, const Variable& x) const {
  check_floats(operation, {{"loc", loc_}, {"x", x}});
  common_shape(operation, shape_, x.shape());
  return widened(x);
}

Variable Normal::cdf(const Variable& x) const {
  return as_dtype(ndtr((argument("Normal cdf", x) - widened(loc_)) / wide_scale()), loc_.dtype());
}

Variable Normal::icdf(const Variable& x) const {
  return as_dtype(widened(loc_) + wide_scale() * ndtri(argument("Normal icdf", x)), loc_.dtype());
}

Variable Normal::log_prob(const Variable& x) const {
  const Variable z = (argument("Normal log_prob", x) - widened(loc_)) / wide_scale();
  return as_dtype(-0.5 * z * z - (wide_log_scale() + half_log_two_pi()), loc_.dtype());
}

Variable Normal::draw(const Shape& shape) const {
  const Array noise = random::normal(shape, {.dtype = accumulator_dtype(loc_.dtype()), .device = loc_.device()});
  return as_dtype(widened(loc_) + wide_scale() * noise, loc_.dtype());
}

Variable Normal::divergence_from(const Distribution& other) const {
  const auto* q = dynamic_cast<const Normal*>(&other);
  if (q == nullptr) return {};
  check_floats("kl_divergence", {{"p", loc_}, {"q", q->loc_}});
  const Variable log_ratio = 2 * (wide_log_scale() - q->wide_log_scale());
  const Variable z = (widened(loc_) - widened(q->loc_)) / q->wide_scale();
  return as_dtype(0.5 * (z * z + (expm1(log_ratio) - log_ratio)), loc_.dtype());
}

}  // namespace catena::distributions
