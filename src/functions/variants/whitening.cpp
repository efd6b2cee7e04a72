// Batch renormalization and decorrelated batch normalization.
#include <catena/functions/creation.hpp>
#include <catena/functions/linalg.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/normalization.hpp>
#include <catena/functions/whitening.hpp>

#include "functions/elementwise.hpp"
#include "functions/nn/shared_normalization.hpp"
#include "functions/numeric/matrices.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

void check_statistic(const char* operation, const char* name, const Array& statistic, const Variable& x,
                     const Shape& shape) {
  check_floating(operation, name, statistic);
  check_same_device(operation, "x", x.array(), name, statistic);
  check_shape(operation, name, statistic, shape);
}

// Moves a running statistic, if there is one, towards `factor * latest`. A recomputation must not do so again.
void follow(const Array& running, const Array& latest, double decay, double factor = 1) {
  if (!running.defined() || is_recomputing()) return;
  map_into(Formula::blend, {&running}, {running, decay, latest.reshape(running.shape()), (1 - decay) * factor});
}

double unbiasing(std::int64_t count) {
  return static_cast<double>(count) / static_cast<double>(std::max<std::int64_t>(count - 1, 1));
}

// The inverse square root of positive definite matrices. Unlike that of `eigh`, its gradient is finite for equal
// eigenvalues, which white data has.
Variable inverse_root_of(const Variable& a) {
  Operation operation("inverse_root", {&a});
  const auto [values, vectors] = eigh(a.detach());
  const Array y = outer_products(vectors * expand_dims(rsqrt(values), -2), vectors).array();
  return operation.record(y, retain_inputs, [known = std::pair(values.array(), vectors.array())](BackwardContext& c) {
    const auto [squares, basis] = records_graph() ? eigh(c.input(0)) : std::pair<Variable, Variable>(known);
    const Variable roots = sqrt(squares);
    const Variable core = elementwise(
        "inverse_root_grad", [](E g, E r, E s) { return -g / (r * s * (r + s)); },
        inner_products(basis, matmul(c.grad_output(), basis)), expand_dims(roots, -1), expand_dims(roots, -2));
    return outer_products(matmul(basis, core), basis);
  });
}

// Goes between x and its widened samples (groups, channels of a group, batch * pixels).
class ChannelGroups {
 public:
  ChannelGroups(const char* operation, const Variable& x, std::int64_t groups) : x_(x) {
    floating_axis(operation, x, 1);
    if (groups < 1 || x.shape()[1] % groups != 0)
      fail<ShapeError>("{}: groups is {} but must divide the channels of shape {}", operation, groups, x.shape());
    shape_ = {groups, x.shape()[1] / groups, x.shape()[0] * product(sizes_from(x, 2))};
  }

  Shape mean_shape() const { return part(shape_, 0, 2); }
  Shape projection_shape() const { return join(mean_shape(), shape_[1]); }
  Variable samples() const { return reshape(swapaxes(widened(x_), 0, 1), shape_); }
  Variable restored(const Variable& y) const {
    return as_dtype(swapaxes(reshape(y, join({x_.shape()[1], x_.shape()[0]}, sizes_from(x_, 2))), 0, 1), x_.dtype());
  }

 private:
  Variable x_;
  Shape shape_;
};

}  // namespace

Variable batch_renormalization(const Variable& x, const Variable& gamma, const Variable& beta, double rmax, double dmax,
                               const BatchRenormalizationOptions& options) {
  constexpr const char* name = "batch_renormalization";
  floating_axis(name, x, 1);
  if (!(rmax >= 1 && dmax >= 0))
    fail<ValueError>("{}: rmax is {} and dmax {}, but they must be at least 1 and 0", name, rmax, dmax);
  if (!options.running_mean.defined() || !options.running_var.defined())
    fail<ValueError>("{}: running_mean and running_var are required", name);
  check_not_negative(name, "eps", options.eps);
  check_fraction(name, "decay", options.decay);
  check_statistic(name, "running_mean", options.running_mean, x, {x.shape()[1]});
  check_statistic(name, "running_var", options.running_var, x, {x.shape()[1]});
  const Variable factor = per_feature(name, x, 1, {"gamma", gamma});
  const Variable offset = per_feature(name, x, 1, {"beta", beta});
  if (x.size() == 0) return x;

  const Variable wide = widened(x);
  const Ints axes = other_axes(1, x.ndim());
  const auto [mean, variance] = moments(wide.array(), axes);
  const auto like_batch = [&, &like = mean](const Array& running) {
    return running.astype(like.dtype()).reshape(like.shape());
  };
  const Variable unit = rsqrt(like_batch(options.running_var) + options.eps);
  const Variable r = clip(sqrt(variance + options.eps) * unit, 1 / rmax, rmax);
  const Variable d = clip(Variable(mean - like_batch(options.running_mean)) * unit, -dmax, dmax);
  if (options.update_statistics) {
    follow(options.running_mean, mean, options.decay);
    follow(options.running_var, variance, options.decay, unbiasing(x.size() / mean.size()));
  }
  const Variable y = scale_and_shift(standardized(name, wide, axes, options.eps), handle_of(factor) ? r * factor : r,
                                     scale_and_shift(d, factor, offset));
  return as_dtype(y, x.dtype());
}

Variable fixed_batch_renormalization(const Variable& x, const Variable& gamma, const Variable& beta,
                                     const Variable& mean, const Variable& var, double eps) {
  return fixed_batch_normalization(x, gamma, beta, mean, var, {eps});
}

Variable decorrelated_batch_normalization(const Variable& x, const DecorrelatedBatchNormalizationOptions& options) {
  constexpr const char* name = "decorrelated_batch_normalization";
  const ChannelGroups groups(name, x, options.groups);
  check_not_negative(name, "eps", options.eps);
  check_fraction(name, "decay", options.decay);
  if (options.running_mean.defined())
    check_statistic(name, "running_mean", options.running_mean, x, groups.mean_shape());
  if (options.running_projection.defined())
    check_statistic(name, "running_projection", options.running_projection, x, groups.projection_shape());
  if (x.size() == 0) return x;

  const Variable samples = groups.samples();
  const std::int64_t count = samples.shape()[2];
  const Variable center = mean(samples, {2, true});
  const Variable centered = samples - center;
  const Array ridge = eye(samples.shape()[1], {.dtype = samples.dtype(), .device = x.device()}) * options.eps;
  const Variable projection = inverse_root_of(outer_products(centered, centered) / count + ridge);
  follow(options.running_mean, center.array(), options.decay);
  follow(options.running_projection, projection.array(), options.decay, unbiasing(count));
  return groups.restored(exact_matmul(projection, centered));
}

Variable fixed_decorrelated_batch_normalization(const Variable& x, const Variable& mean, const Variable& projection,
                                                std::int64_t groups) {
  constexpr const char* name = "fixed_decorrelated_batch_normalization";
  const ChannelGroups grouped(name, x, groups);
  check_statistic(name, "mean", mean.array(), x, grouped.mean_shape());
  check_statistic(name, "projection", projection.array(), x, grouped.projection_shape());
  const Variable samples = grouped.samples();
  const Variable center = widened(mean);
  const Variable matrices = widened(projection);
  check_floats(name, {{"x", samples}, {"mean", center}, {"projection", matrices}});
  return grouped.restored(exact_matmul(matrices, samples - expand_dims(center, 2)));
}

}  // namespace catena::functions
