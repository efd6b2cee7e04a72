#include <catena/functions/normalization.hpp>

#include "functions/fused.hpp"
#include "functions/nn/shared_normalization.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

constexpr const char* group_norm = "group_normalization";

// The inputs are x, and gamma and beta, which are widened and shaped to broadcast against x. Each pass goes over x
// twice in its own layout: for sums per example and channel, which are then combined by group, and for the result.
struct GroupLayer {
  static constexpr Retain retain = retain_inputs;

  Variables composite(VariableSpan x) const {
    const Variable rows = reshape(widened(x[0]), {x[0].shape()[0], groups, product(sizes_from(x[0], 1)) / groups});
    const Variable y = scale_and_shift(reshape(standardized(group_norm, rows, 2, eps), x[0].shape()), x[1], x[2]);
    return {as_dtype(y, x[0].dtype())};
  }

  // Only the moments show whether they overflow, so they are computed here. A GPU does not check, as it would have to
  // wait.
  bool supports(VariableSpan inputs) {
    const Array& x = inputs[0].array();
    if (x.size() == 0 || product(x.shape(), 2, x.ndim()) < 4) return false;
    const auto [center, variance] = x.is_contiguous() ? moments(by_group(x), 2) : moments_by_channel(x);
    if (x.device().is_host() && !squares_are_finite(variance)) return false;
    const Shape per_channel = reduced_shape(x.shape(), pixel_axes(x), true);
    mean = for_each_channel(center, per_channel);
    inverse = for_each_channel(map(Formula::inverse_stddev, {variance, eps}), per_channel);
    return true;
  }

  // The mean and the variance of each group, from those of its channels, which suits any layout.
  ChannelSums moments_by_channel(const Array& x) const {
    const auto [means, variances] = moments(x, pixel_axes(x));
    const auto [center, spread] = moments(by_group(means), 2);
    return {center, map(Formula::multiply_add, {group_sums(variances), 1 / group_size(x), spread})};
  }

  Arrays forward(VariableSpan x) const {
    const Array scale = x[1].defined() ? inverse * x[1].array() : inverse;
    return {
        map(Formula::normalize, {x[0].array(), mean, scale, x[2].defined() ? Operand(x[2].array()) : Operand(0.0)})};
  }

  Arrays backward(const BackwardContext& c) const {
    const Array x = c.input(0).array();
    const Array gamma = optional_array(c.input(1));
    const Array& gy = c.grad_output().array();
    const auto [plain, centered] = centered_sums(gy, x, mean, pixel_axes(x));
    const Array standard = centered * inverse;
    const auto over_batch = [&](int input, const Array& sums) {
      return c.needs_grad(input) ? reduce(Reduction::sum, sums, 0, false) : Array();
    };
    if (!c.needs_grad(0)) return {{}, over_batch(1, standard), over_batch(2, plain)};
    const Operand factor = gamma.defined() ? Operand(gamma) : Operand(1.0);
    const double share = static_cast<double>(groups) / static_cast<double>(product(x.shape(), 1, x.ndim()));
    const auto group_mean = [&](const Array& sums, const Operand& weight) {
      return for_each_channel(group_sums(map(Formula::product_times, {sums, factor, weight})), mean.shape());
    };
    const Array slope = group_mean(standard, inverse * share);
    return {map(Formula::group_normalization_grad, {x, gy, factor, mean, slope, group_mean(plain, share), inverse}),
            over_batch(1, standard), over_batch(2, plain)};
  }

  static Ints pixel_axes(const Array& x) { return part(iota(x.ndim()), 2, x.ndim()); }
  double group_size(const Array& x) const { return static_cast<double>(x.shape()[1]) / static_cast<double>(groups); }

  // These go between arrays (batch, channels, 1...) and (batch, groups, 1).
  Array by_group(const Array& values) const { return values.reshape({values.shape()[0], groups, -1}); }
  Array group_sums(const Array& values) const { return reduce(Reduction::sum, by_group(values), 2, true); }
  Array for_each_channel(const Array& values, const Shape& shape) const {
    Array result = allocate(shape, values.dtype(), values.device());
    by_group(result).copy_from(values);
    return result;
  }

  std::int64_t groups;
  double eps;
  Array mean = {};
  Array inverse = {};  // of the standard deviation
};

}  // namespace

Variable group_normalization(const Variable& x, std::int64_t groups, const Variable& gamma, const Variable& beta,
                             double eps) {
  floating_axis(group_norm, x, 1);
  if (groups < 1 || x.shape()[1] % groups != 0) {
    fail<ShapeError>("{}: groups is {} but must divide the channels of shape {}", group_norm, groups, x.shape());
  }
  const Variable factor = per_feature(group_norm, x, 1, {"gamma", gamma});
  const Variable shift = per_feature(group_norm, x, 1, {"beta", beta});
  check_not_negative(group_norm, "eps", eps);
  return apply_fused(group_norm, GroupLayer{groups, eps}, {x, factor, shift})[0];
}

}  // namespace catena::functions
