#include <catena/core/random.hpp>
#include <catena/distributions/continuous.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/linalg.hpp>
#include <catena/functions/math.hpp>
#include <numbers>

#include "distributions/shared.hpp"
#include "functions/numeric/matrices.hpp"

namespace catena::distributions {

using namespace functions;

MultivariateNormal::MultivariateNormal(const Variable& loc, const Variable& scale_tril)
    : loc_(kept_wide(loc)), scale_tril_(kept_wide(scale_tril)) {
  constexpr const char* name = "MultivariateNormal";
  check_floats(name, {{"loc", loc}, {"scale_tril", scale_tril}});
  check_min_ndim(name, "loc", loc.array(), 1);
  check_min_ndim(name, "scale_tril", scale_tril.array(), 2);
  check_shape(name, "scale_tril", scale_tril.array(),
              join(batch_of(scale_tril.shape()), {loc.shape()[-1], loc.shape()[-1]}));
  shape_ = common_shape(name, part(loc.shape(), 0, loc.ndim() - 1), batch_of(scale_tril.shape()));
  check_range(name, "the magnitudes on the diagonal of scale_tril",
              absolute(diagonal(scale_tril.detach(), {0, -2, -1})), Range::positive);
}

Variable MultivariateNormal::factor() const { return tril(widened(scale_tril_)); }

Variable MultivariateNormal::log_determinant() const {
  return sum(log(absolute(diagonal(widened(scale_tril_), {0, -2, -1}))), {.axis = -1});
}

// The squared Mahalanobis distance of the widened x from the mean.
Variable MultivariateNormal::squared_distance(const Variable& x) const {
  return summed_squares(solve_triangular(widened(scale_tril_), expand_dims(x - widened(loc_), -1), {.lower = true}),
                        {{-2, -1}});
}

Variable MultivariateNormal::log_prob(const Variable& x) const {
  constexpr const char* name = "MultivariateNormal log_prob";
  check_floats(name, {{"loc", loc_}, {"x", x}});
  if (x.ndim() == 0 || x.shape()[-1] != loc_.shape()[-1])
    fail<ShapeError>("{}: x has shape {} but must end in {}", name, x.shape(), event_shape());
  common_shape(name, join(shape_, event_shape()), x.shape());
  const double constant = 0.5 * std::log(2 * std::numbers::pi) * static_cast<double>(loc_.shape()[-1]);
  return as_dtype(-0.5 * squared_distance(widened(x)) - (log_determinant() + constant), loc_.dtype());
}

Variable MultivariateNormal::entropy() const {
  const double constant = 0.5 * (1 + std::log(2 * std::numbers::pi)) * static_cast<double>(loc_.shape()[-1]);
  return broadcast_to(as_dtype(log_determinant() + constant, loc_.dtype()), shape_);
}

Variable MultivariateNormal::mean() const { return broadcast_to(loc_, join(shape_, event_shape())); }

Variable MultivariateNormal::covariance() const {
  const Variable lower = factor();
  return broadcast_to(as_dtype(outer_products(lower, lower), loc_.dtype()),
                      join(shape_, join(event_shape(), event_shape())));
}

Variable MultivariateNormal::draw(const Shape& shape) const {
  const Variable lower = factor();
  const Array noise =
      random::normal(join(join(shape, 1), event_shape()), {.dtype = lower.dtype(), .device = lower.device()});
  return as_dtype(widened(loc_) + squeeze(outer_products(noise, lower), -2), loc_.dtype());
}

Variable MultivariateNormal::divergence_from(const Distribution& other) const {
  const auto* q = dynamic_cast<const MultivariateNormal*>(&other);
  if (q == nullptr) return {};
  check_floats("kl_divergence", {{"p", loc_}, {"q", q->loc_}});
  const Variable spread =
      summed_squares(solve_triangular(widened(q->scale_tril_), factor(), {.lower = true}), {{-2, -1}});
  return as_dtype(
      0.5 * (spread + q->squared_distance(widened(loc_)) - loc_.shape()[-1]) + q->log_determinant() - log_determinant(),
      loc_.dtype());
}

}  // namespace catena::distributions
