#include <catena/core/warning.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/normalization.hpp>

#include "base/first_warning.hpp"
#include "functions/fused.hpp"
#include "functions/nn/shared_normalization.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// The axes that statistics are taken over, and the shapes and dtype that go with them.
struct Channels {
  Channels(std::string_view name, const Variable& x, const Ints& axis, int channel_ndim, double eps)
      : operation(name), dtype(accumulator_dtype(x.dtype())) {
    check_floating(operation, "x", x.array());
    check_not_negative(operation, "eps", eps);
    if (axis.empty()) check_min_ndim(operation, "x", x.array(), channel_ndim + 1);
    axes = axis.empty() ? join(0, part(iota(x.ndim()), channel_ndim + 1, x.ndim()))
                        : normalize_axes(operation, axis, x.shape());
    shape = reduced_shape(x.shape(), axes, false);
    expanded = reduced_shape(x.shape(), axes, true);
    samples = reduced_count(x.shape(), axes);
  }

  void check(std::string_view name, const Array& values, const Array& x) const {
    if (!values.defined()) return;
    check_same_device(operation, "x", x, name, values);
    if (values.dtype() != dtype) check_alike(operation, "x", x, name, values);
    if (values.shape() != shape) {
      fail<ShapeError>("{}: x has shape {} but {} has shape {}; with axes {} normalized it must have {}", operation,
                       x.shape(), name, values.shape(), axes, shape);
    }
  }

  // The mean and the variance. Those of an empty batch are 0 and 1, so that its gradients are zeros and not NaN.
  ChannelSums statistics(const Array& x) const {
    return samples > 0 ? moments(x, axes)
                       : ChannelSums(zeros(expanded, dtype, x.device()), ones(expanded, dtype, x.device()));
  }

  Variable expand(const Variable& values) const { return reshape(as_dtype(values, dtype), expanded); }
  Variable total(const Variable& x) const { return sum(x, {.axis = axes, .keepdims = true}); }
  Variable scaled(const Variable& x, const Variable& gamma) const { return gamma.defined() ? x * expand(gamma) : x; }

  Array normalize(const Array& x, const Array& mean, const Array& inverse, const Variable& gamma,
                  const Variable& beta) const {
    const NoBackprop no_graph;
    const Array shift = beta.defined() ? expand(beta).array() : Array();
    return map(Formula::normalize,
               {x, mean, scaled(inverse, gamma).array(), shift.defined() ? Operand(shift) : Operand(0.0)});
  }

  // Sets the gradient of an input, after converting it from the accumulator dtype and the expanded shape.
  static void set_grad(BackwardContext& c, int input, const Variable& gradient) {
    if (c.needs_grad(input)) c.set_grad(input, as_dtype(reshape(gradient, c.input_shape(input)), c.input_dtype(input)));
  }

  std::string_view operation;
  Dtype dtype;
  Ints axes;
  Shape shape;           // that of gamma, beta and the running statistics
  Shape expanded;        // the same with the reduced axes kept as 1, so that it broadcasts against x
  std::int64_t samples;  // the number of values in each channel
};

// The gradients of x, gamma and beta, where x was normalized with statistics that depend on it.
struct NormalizationGrad {
  // Makes two passes over the data: one for the sums, and one for the gradient of x.
  Arrays backward(const BackwardContext& c) const {
    const Array x = c.input(0).array();
    const Array& gy = c.grad_output().array();
    const auto [gbeta, centered] = centered_sums(gy, x, mean, channels.axes);
    const Array ggamma = centered * inverse;
    const auto like_input = [&](int input, const Array& sums) {
      return c.needs_grad(input) ? sums.reshape(c.input_shape(input)).astype(c.input_dtype(input)) : Array();
    };
    if (!c.needs_grad(0)) return {{}, like_input(1, ggamma), like_input(2, gbeta)};
    const auto [slope, offset] = team_average
                                     ? team_average(ggamma * inverse, gbeta)
                                     : ChannelSums(ggamma * inverse / channels.samples, gbeta / channels.samples);
    const Array factor = channels.scaled(inverse, c.input(1)).array();
    return {map(Formula::batch_normalization_grad, {x, gy, mean, slope, offset, factor}), like_input(1, ggamma),
            like_input(2, gbeta)};
  }

  // Starts from x as the forward pass normalized it, with that pass's statistics as constants. So no sum overflows,
  // and equal values stay exact zeros.
  void composite_backward(BackwardContext& c) const {
    if (team_average) fail<GradientError>("batch_normalization: across ranks it has no second derivative");
    if (channels.samples == 0) {  // the gradients are constant zeros
      for (int i = 0; const Array& gradient : backward(c)) c.set_grad(i++, gradient);
      return;
    }
    const Variable x = (as_dtype(c.input(0), channels.dtype) - mean) * inverse;
    const Variable gy = as_dtype(c.grad_output(), channels.dtype);
    const Variable centered = x - channels.total(x) / channels.samples;
    const Variable ratio = 1 / sqrt(channels.total(centered * centered) / channels.samples + eps * inverse * inverse);
    const Variable rescaled = ratio * inverse;
    const Variable normalized = centered * ratio;
    const Variable gbeta = channels.total(gy);
    const Variable ggamma = channels.total(gy * normalized);
    Channels::set_grad(c, 0,
                       channels.scaled(rescaled, c.input(1)) * (gy - (gbeta + normalized * ggamma) / channels.samples));
    Channels::set_grad(c, 1, ggamma);
    Channels::set_grad(c, 2, gbeta);
  }

  Channels channels;
  Array mean;
  Array inverse;  // of the standard deviation
  double eps;
  decltype(PooledBatch::average) team_average = {};  // empty unless other processes hold a part of the batch
};

Variable record_normalized(Operation& operation, const Variable& x, const Variable& gamma, const Variable& beta,
                           NormalizationGrad rule) {
  Array y = rule.channels.normalize(x.array(), rule.mean, rule.inverse, gamma, beta);
  return operation.record(std::move(y), retain_input(0) | retain_input(1), fused_rule(std::move(rule)));
}

NormalizationGrad normalization_by(const Channels& channels, const Variable& x, const ChannelSums& statistics,
                                   double eps) {
  return {channels, statistics.first, inverse_stddev(x.array(), channels.axes, statistics, eps), eps};
}

// Moves a running statistic toward `factor * value`. A recomputation by `F::forget` must not move it again.
void blend(const Array& running, const Array& value, double decay, double factor) {
  if (!running.defined() || is_recomputing()) return;
  map_into(Formula::blend, {&running}, {running, decay, value.reshape(running.shape()), (1 - decay) * factor});
}

void warn_if_narrow(const Array& running) {
  if (!running.defined() || !detail::is_narrow_float(running.dtype()) || !is_first_warning("narrow running statistics"))
    return;
  warn(format(
      "batch_normalization: the running statistics are {}, in which they stop moving or overflow; make them float32",
      running.dtype()));
}

// Normalizes x with the statistics of a larger batch, of which other processes hold the rest.
Variable normalized_as_part(Operation& operation, Team& team, const Channels& channels, const Variable& x,
                            const Variable& gamma, const Variable& beta, const BatchNormalizationOptions& options) {
  const auto [own_mean, own_variance] = channels.statistics(x.array());
  const PooledBatch batch = team.pool_batch(own_mean, own_variance, channels.samples);
  const Array inverse = map(Formula::inverse_stddev, {batch.variance, options.eps});
  Variable y =
      record_normalized(operation, x, gamma, beta, {channels, batch.mean, inverse, options.eps, batch.average});
  for (const auto& [running, value] :
       {std::pair(options.running_mean, batch.mean), {options.running_var, batch.unbiased_variance}}) {
    if (!running.defined()) continue;
    // A batch that has no variance leaves the running statistics alone.
    const Array target =
        map(Formula::select, {batch.has_variance, value, running.reshape(value.shape())}, value.dtype());
    blend(running, target, options.decay, 1);
  }
  return y;
}

}  // namespace

Variable standardized(const char* label, const Variable& x, const Ints& axes, double eps) {
  const Variable absent;
  const Channels channels(label, x, axes, 0, eps);
  Operation operation(label, {&x, &absent, &absent});
  if (channels.axes == Ints{x.ndim() - 1}) operation.as("standardize").with<attr::Normalization>(channels.axes, eps);
  return record_normalized(operation, x, absent, absent,
                           normalization_by(channels, x, moments(x.array(), channels.axes), eps));
}

Variable batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta,
                             const BatchNormalizationOptions& options) {
  return shared_batch_normalization(nullptr, x, gamma, beta, options);
}

Variable shared_batch_normalization(Team* team, const Variable& x, const Variable& gamma, const Variable& beta,
                                    const BatchNormalizationOptions& options) {
  constexpr const char* name = "batch_normalization";
  const std::pair<const char*, Array> given[] = {{"gamma", optional_array(gamma)},
                                                 {"beta", optional_array(beta)},
                                                 {"running_mean", options.running_mean},
                                                 {"running_var", options.running_var}};
  const auto* first = std::ranges::find_if(given, [](const auto& entry) { return entry.second.defined(); });
  const Channels channels(name, x, options.axis, first == std::end(given) ? 1 : first->second.ndim(), options.eps);
  for (const auto& [what, values] : given) channels.check(what, values, x.array());
  check_fraction(name, "decay", options.decay);
  if (channels.samples == 1 && team == nullptr) {
    fail<ShapeError>(
        "{}: x has shape {}, with one value for each channel, but training needs two or more; use a larger batch, "
        "or EvalMode",
        name, x.shape());
  }
  warn_if_narrow(options.running_mean.defined() ? options.running_mean : options.running_var);
  Operation operation(name, {&x, &gamma, &beta});
  if (team != nullptr) return normalized_as_part(operation, *team, channels, x, gamma, beta, options);
  const ChannelSums statistics = channels.statistics(x.array());
  Variable y = record_normalized(operation, x, gamma, beta, normalization_by(channels, x, statistics, options.eps));
  if (channels.samples == 0) return y;
  const auto samples = static_cast<double>(channels.samples);
  blend(options.running_mean, statistics.first, options.decay, 1);
  blend(options.running_var, statistics.second, options.decay, samples / (samples - 1));
  return y;
}

Variable fixed_batch_normalization(const Variable& x, const Variable& gamma, const Variable& beta, const Variable& mean,
                                   const Variable& var, const FixedBatchNormalizationOptions& options) {
  constexpr const char* name = "fixed_batch_normalization";
  const Channels channels(name, x, options.axis, mean.ndim(), options.eps);
  channels.check("gamma", optional_array(gamma), x.array());
  channels.check("beta", optional_array(beta), x.array());
  channels.check("mean", mean.array(), x.array());
  channels.check("var", var.array(), x.array());

  Operation operation(name, {&x, &gamma, &beta, &mean, &var});
  operation.with<attr::Normalization>(channels.axes, options.eps);
  const Array inverse =
      map(Formula::inverse_stddev, {var.array().reshape(channels.expanded), options.eps}, channels.dtype);
  Array y = channels.normalize(x.array(), mean.array().reshape(channels.expanded), inverse, gamma, beta);
  const bool needs_x = requires_grad(gamma) || requires_grad(var);
  return operation.record(
      std::move(y), retain_input(0, needs_x) | retain_input(1) | retain_input(3) | retain_input(4),
      [channels, eps = options.eps](BackwardContext& c) {
        const Variable gy = as_dtype(c.grad_output(), channels.dtype);
        const Variable spread = channels.expand(c.input(4)) + eps;
        const Variable scale = channels.scaled(1 / sqrt(spread), c.input(1));
        if (c.needs_grad(0)) Channels::set_grad(c, 0, gy * scale);
        const bool needs_centered = c.needs_grad(1) || c.needs_grad(4);
        Variable gbeta;
        Variable centered;
        if (needs_centered && !records_graph()) {
          std::tie(gbeta, centered) =
              centered_sums(gy.array(), c.input(0).array(), channels.expand(c.input(3)).array(), channels.axes);
        } else if (needs_centered) {
          centered = channels.total(gy * (as_dtype(c.input(0), channels.dtype) - channels.expand(c.input(3))));
        }
        if (c.needs_grad(2) || c.needs_grad(3)) {
          if (!gbeta.defined()) gbeta = channels.total(gy);
          Channels::set_grad(c, 2, gbeta);
          Channels::set_grad(c, 3, -gbeta * scale);
        }
        if (needs_centered) {
          Channels::set_grad(c, 1, centered / sqrt(spread));
          Channels::set_grad(c, 4, centered * scale / spread * -0.5);
        }
      });
}

}  // namespace catena::functions
