#include <catena/core/warning.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/normalization.hpp>

#include "base/first_warning.hpp"
#include "functions/elementwise.hpp"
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

// Maps the sums of gy and of gy * (x - mean) to the gradient of gamma, and to the slope and the offset of that of x.
const Tape& terms_of_gradient() {
  static const Tape& tape = trace("batch_normalization_terms", [](E plain, E centered, E inverse, E samples) {
    return std::array{centered * inverse, centered * inverse * inverse / samples, plain / samples};
  });
  return tape;
}

Operand or_zero(const Array& x) { return x.defined() ? Operand(x) : Operand(0.0); }

// The gradients of x, gamma and beta, where x was normalized with statistics that depend on it. With a residual, which
// is the fourth input, the output shows where relu has passed its input. Without one x does, and so gy needs no pass of
// its own.
struct NormalizationGrad {
  // Makes two passes over the data: one for the sums, and one for the gradient of x.
  Arrays backward(const BackwardContext& c) const {
    const Array x = c.input(0).array();
    const bool is_gated = rectifies && !has_residual;
    ChannelSums sums = is_gated
                           ? launch<&Backend::rectified_sums>("rectified_sums", x.device(), c.grad_output().array(), x,
                                                              mean, scale, shift, channels.axes)
                           : ChannelSums();
    const bool keeps_gate = sums.first.defined();
    const Array gy = keeps_gate ? c.grad_output().array() : before_relu(c).array();
    if (!keeps_gate) sums = centered_sums(gy, x, mean, channels.axes);
    const Array ggamma = allocate_like(inverse);
    Array slope = allocate_like(inverse);
    Array offset = allocate_like(inverse);
    map_into(terms_of_gradient(), {&ggamma, &slope, &offset},
             {sums.first, sums.second, inverse, Scalar(channels.samples)});
    const auto like_input = [&](int input, const Array& values) {
      return c.needs_grad(input) ? values.reshape(c.input_shape(input)).astype(c.input_dtype(input)) : Array();
    };
    Arrays gradients{{}, like_input(1, ggamma), like_input(2, sums.first)};
    if (has_residual) gradients.push_back(gy);
    if (!c.needs_grad(0)) return gradients;
    if (team_average) std::tie(slope, offset) = team_average(ggamma * inverse, sums.first);
    if (keeps_gate) {
      static const Tape& gated =
          trace("rectified_normalization_grad", [](E v, E g, E center, E tilt, E level, E factor, E bias) {
            return (where(fma(v - center, factor, bias) > 0, g, 0) - fma(v - center, tilt, level)) * factor;
          });
      gradients[0] = map(gated, {x, gy, mean, slope, offset, scale, or_zero(shift)});
    } else {
      gradients[0] = map(Formula::batch_normalization_grad, {x, gy, mean, slope, offset, scale});
    }
    return gradients;
  }

  Variable before_relu(const BackwardContext& c) const {
    if (!rectifies) return c.grad_output();
    return masked(
        has_residual ? c.output().array() : map(Formula::normalize, {c.input(0).array(), mean, scale, or_zero(shift)}),
        c.grad_output());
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
    const Variable passed = before_relu(c);
    if (has_residual && c.needs_grad(3)) c.set_grad(3, passed);
    const Variable gy = as_dtype(passed, channels.dtype);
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
  Array scale = {};                                  // gamma times `inverse`
  bool rectifies = false;
  bool has_residual = false;
  Array shift = {};  // a copy of beta, if it rectifies without a residual
};

Variable record_normalized(Operation& operation, const Variable& x, const Variable& gamma, const Variable& beta,
                           NormalizationGrad rule, const Rectifier* rectifier = nullptr) {
  rule.rectifies = rectifier != nullptr;
  rule.has_residual = rule.rectifies && rectifier->residual.defined();
  const auto per_channel = [&](const Variable& values) {
    return values.defined() ? values.array().reshape(rule.channels.expanded).astype(rule.channels.dtype) : Array();
  };
  const Array shift = per_channel(beta);
  if (rule.rectifies && !rule.has_residual && gamma.defined() && beta.defined()) {
    static const Tape& both =
        trace("scale_and_shift", [](E inverse, E factor, E bias) { return std::array{inverse * factor, bias}; });
    rule.scale = allocate_like(rule.inverse);
    rule.shift = allocate_like(rule.inverse);
    map_into(both, {&rule.scale, &rule.shift}, {rule.inverse, per_channel(gamma), shift});
  } else {
    rule.scale = gamma.defined() ? rule.inverse * per_channel(gamma) : rule.inverse;
    if (rule.rectifies && !rule.has_residual && beta.defined()) rule.shift = shift.copy();
  }
  Array y;
  if (rule.rectifies) {
    static const Tape& rectified = trace("rectified_normalization", [](E v, E center, E factor, E bias, E residual) {
      const Expr sum = fma(v - center, factor, bias) + residual;
      return where(sum < 0, 0, sum);
    });
    y = map(rectified,
            {x.array(), rule.mean, rule.scale, or_zero(shift), or_zero(optional_array(rectifier->residual))});
  } else {
    y = map(Formula::normalize, {x.array(), rule.mean, rule.scale, or_zero(shift)});
  }
  const Retain retain = retain_input(0) | retain_input(1) | (rule.has_residual ? retain_output : retain_nothing);
  return operation.record(std::move(y), retain, fused_rule(std::move(rule)));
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

// The same for the mean and the variance, in one launch if possible.
void blend_both(const BatchNormalizationOptions& options, const ChannelSums& statistics, double factor) {
  const auto& [mean, variance] = std::tie(options.running_mean, options.running_var);
  if (!mean.defined() || !variance.defined() || mean.device().is_host() || is_recomputing()) {
    blend(mean, statistics.first, options.decay, 1);
    blend(variance, statistics.second, options.decay, factor);
    return;
  }
  static const Tape& both = trace("running_statistics", [](E a, E b, E decay, E new_a, E a_share, E new_b, E b_share) {
    return std::array{fma(a, decay, new_a * a_share), fma(b, decay, new_b * b_share)};
  });
  map_into(both, {&mean, &variance},
           {mean, variance, options.decay, statistics.first.reshape(mean.shape()), 1 - options.decay,
            statistics.second.reshape(mean.shape()), (1 - options.decay) * factor});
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
                                    const BatchNormalizationOptions& options, const Rectifier* rectifier) {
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
  SmallVector<const Variable*, 4> inputs{&x, &gamma, &beta};
  if (rectifier != nullptr && rectifier->residual.defined()) inputs.push_back(&rectifier->residual);
  Operation operation(name, inputs);
  if (team != nullptr) return normalized_as_part(operation, *team, channels, x, gamma, beta, options);
  const ChannelSums statistics = channels.statistics(x.array());
  Variable y =
      record_normalized(operation, x, gamma, beta, normalization_by(channels, x, statistics, options.eps), rectifier);
  const auto samples = static_cast<double>(channels.samples);
  if (samples > 0) blend_both(options, statistics, samples / (samples - 1));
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
