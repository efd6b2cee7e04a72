// Losses on distances, margins and densities. Cross entropies have a file of their own.
#include <catena/functions/activation.hpp>
#include <catena/functions/loss.hpp>
#include <catena/functions/math.hpp>
#include <cmath>
#include <numbers>

#include "functions/elementwise.hpp"
#include "functions/loss/labels.hpp"

namespace catena::functions {
namespace {

// Applies an elementwise loss to a and b, which must match.
template <class Lambda, class... Numbers>
Variable pairwise(const char* name, Lambda formula, const Variable& a, const Variable& b, Numbers... numbers) {
  check_matching(name, {{"a", a}, {"b", b}});
  return elementwise(name, formula, widened(a), widened(b), numbers...);
}

Expr huber_slope(E error, E delta) { return where(error < -delta, -delta, where(delta < error, delta, error)); }

Variable squared(const Variable& x) { return x * x; }

Variable squared_distances(const Variable& a, const Variable& b) {
  return summed_squares(widened(a) - widened(b), {.axis = 1});
}

Variable reduced_over_all(const Variable& losses, Reduce reduce, Dtype dtype) {
  return reduced(losses, reduce, losses.size(), dtype);
}

}  // namespace

Variable squared_error(const Variable& a, const Variable& b) {
  return as_dtype(pairwise("squared_error", [](E u, E v) { return (u - v) * (u - v); }, a, b), loss_dtype(a.dtype()));
}

Variable absolute_error(const Variable& a, const Variable& b) {
  return as_dtype(pairwise("absolute_error", [](E u, E v) { return abs(u - v); }, a, b), loss_dtype(a.dtype()));
}

Variable mean_squared_error(const Variable& a, const Variable& b) {
  return as_dtype(
      mean(pairwise("mean_squared_error", [](E u, E v) { return (u - v) * (u - v); }, a, b)), loss_dtype(a.dtype()));
}

Variable mean_absolute_error(const Variable& a, const Variable& b) {
  return as_dtype(
      mean(pairwise("mean_absolute_error", [](E u, E v) { return abs(u - v); }, a, b)), loss_dtype(a.dtype()));
}

Variable huber_loss(const Variable& x, const Variable& t, double delta, std::optional<Reduce> reduce) {
  constexpr const char* name = "huber_loss";
  check_matching(name, {{"x", x}, {"t", t}});
  check_positive(name, "delta", delta);
  if (!reduce && x.ndim() < 2) {
    fail<ShapeError>("{}: x has shape {}, with no second axis to sum along; pass a Reduce", name, x.shape());
  }
  const auto formula = [](E u, E v, E d) {
    const Expr error = u - v;
    return where(abs(error) <= d, 0.5 * error * error, d * (abs(error) - 0.5 * d));
  };
  const WithGradient both{formula, [](E u, E v, E d, E gy) { return huber_slope(u - v, d) * gy; },
                          [](E u, E v, E d, E gy) { return huber_slope(v - u, d) * gy; }};
  const Variable losses = pairwise(name, both, x, t, delta);
  return reduce ? reduced_over_all(losses, *reduce, x.dtype())
                : as_dtype(sum(losses, {.axis = 1}), loss_dtype(x.dtype()));
}

Variable hinge(const Variable& x, const Variable& t, const HingeOptions& options) {
  constexpr const char* name = "hinge";
  check_ndim(name, "x", x.array(), 2);
  const Lookup lookup = label_lookup(name, x.array(), t.array(), {});
  const Variable scores = widened(x);
  const Array signs = ones_like(scores.array());
  scatter(lookup, signs, t.array(), full(t.shape(), -1, signs.dtype(), signs.device()), false);
  const Variable losses = relu(1 + scores * computed_from(name, {&t}, signs));
  return reduced(options.norm == HingeNorm::l2 ? squared(losses) : losses, options.reduce, x.shape()[0], x.dtype());
}

Variable contrastive(const Variable& x0, const Variable& x1, const Variable& y, const ContrastiveOptions& options) {
  constexpr const char* name = "contrastive";
  check_matching(name, {{"x0", x0}, {"x1", x1}});
  check_ndim(name, "x0", x0.array(), 2);
  check_shape(name, "y", y.array(), {x0.shape()[0]});
  check_same_device(name, "x0", x0.array(), "y", y.array());
  if (y.dtype() != Dtype::bool_) check_integer(name, "y", y.array());
  check_in_range(name, "the label", y.array().astype(Dtype::int64), 2);
  check_positive(name, "the margin", options.margin);
  const auto formula = [](E square, E is_similar, E margin) {
    const Expr gap = maximum(0, margin - root(square));
    return 0.5 * where(is_similar == 0, gap * gap, square);
  };
  const Variable squares = squared_distances(x0, x1);
  return reduced_over_all(elementwise(name, formula, squares, cast(y, squares.dtype()), options.margin), options.reduce,
                          x0.dtype());
}

Variable triplet(const Variable& anchor, const Variable& positive, const Variable& negative,
                 const TripletOptions& options) {
  constexpr const char* name = "triplet";
  check_matching(name, {{"anchor", anchor}, {"positive", positive}, {"negative", negative}});
  check_ndim(name, "anchor", anchor.array(), 2);
  check_positive(name, "the margin", options.margin);
  const Variable wide = widened(anchor);
  const Variable excess = squared_distances(wide, positive) - squared_distances(wide, negative) + options.margin;
  return reduced_over_all(relu(excess), options.reduce, anchor.dtype());
}

Variable bernoulli_nll(const Variable& x, const Variable& y, Reduce reduce) {
  constexpr const char* name = "bernoulli_nll";
  check_floats(name, {{"x", x}, {"y", y}});
  common_shape(name, x.shape(), y.shape());
  const WithGradient formula{[](E logit, E p) { return binary_cross_entropy(logit, p); },
                             [](E logit, E p, E gy) { return binary_cross_entropy_slope(logit, p) * gy; }};
  return reduced_over_all(elementwise(name, formula, widened(y), widened(x)), reduce, x.dtype());
}

Variable gaussian_nll(const Variable& x, const Variable& mean, const Variable& ln_var, Reduce reduce) {
  constexpr const char* name = "gaussian_nll";
  check_floats(name, {{"x", x}, {"mean", mean}, {"ln_var", ln_var}});
  const auto formula = [](E u, E m, E v) {
    const Expr z = (u - m) * exp(-0.5 * v);  // overflows later than the square and the variance would
    return 0.5 * (v + std::log(2 * std::numbers::pi)) + 0.5 * z * z;
  };
  return reduced_over_all(elementwise(name, formula, widened(x), widened(mean), widened(ln_var)), reduce, x.dtype());
}

Variable gaussian_kl_divergence(const Variable& mean, const Variable& ln_var, Reduce reduce) {
  constexpr const char* name = "gaussian_kl_divergence";
  check_floats(name, {{"mean", mean}, {"ln_var", ln_var}});
  const auto formula = [](E m, E v) { return 0.5 * m * m + 0.5 * (expm1(v) - v); };
  return reduced_over_all(elementwise(name, formula, widened(mean), widened(ln_var)), reduce, mean.dtype());
}

}  // namespace catena::functions
