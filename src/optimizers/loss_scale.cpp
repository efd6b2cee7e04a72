#include "optimizers/loss_scale.hpp"

#include <algorithm>
#include <catena/core/arithmetic.hpp>
#include <catena/core/warning.hpp>
#include <cmath>

#include "base/fail.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::detail {
namespace {

constexpr double largest_scale = 65504;  // the largest finite float16

constexpr std::int64_t skips_before_warning = 10;

// Sums the gradients on each device, so that the host waits only once for each device.
bool has_finite_gradients(const std::vector<Parameter>& params) {
  std::vector<Operand> gradients;
  for (const Parameter& param : params) {
    if (param.has_grad() && param.size() > 0) gradients.emplace_back(param.grad());
  }
  if (const Array pieces = piece_norms(gradients, 0x1p-24); pieces.defined()) return has_finite_sum(pieces);
  std::vector<Array> totals;
  for (const Parameter& param : params) {
    if (!param.has_grad()) continue;
    const Array sum = reduce_all(Reduction::sum, param.grad(), accumulator_dtype(param.dtype()));
    const auto total = std::ranges::find(totals, param.device(), &Array::device);
    if (total == totals.end()) {
      totals.push_back(sum);
    } else {
      *total = map(Formula::add, {*total, sum}, wider_of(total->dtype(), sum.dtype()));
    }
  }
  return std::ranges::all_of(totals, [](const Array& total) { return std::isfinite(total.item<double>()); });
}

}  // namespace

LossScale::LossScale(const LossScalingOptions& options)
    : scale_(options.scale.value_or(1)), interval_(options.scale ? 0 : options.interval) {
  if (!(scale_ > 0) || std::isinf(scale_))
    fail<ValueError>("loss_scaling: the scale is {} but must be positive and finite", scale_);
  if (options.interval < 1) fail<ValueError>("loss_scaling: the interval is {} but must be positive", options.interval);
}

bool LossScale::admits(const std::vector<Parameter>& params) {
  if (scale_ != 1) warn_if_unused(params);
  if (!is_dynamic()) return true;
  const bool is_finite = has_finite_gradients(params);
  has_overflowed_ = has_overflowed_ || !is_finite;
  skips_at_smallest_scale_ = is_finite ? 0 : skips_at_smallest_scale_ + (scale_ == 1 ? 1 : 0);
  if (skips_at_smallest_scale_ == skips_before_warning) {
    warn(format(
        "update: {} steps in a row were skipped because a gradient is not finite even at a loss scale of 1, so the "
        "model "
        "is not learning; average the loss instead of summing it, use bfloat16, or look for a NaN with DebugMode",
        skips_before_warning));
  }
  const double growth = has_overflowed_ ? std::exp2(1 / static_cast<double>(interval_)) : 2;
  scale_ = std::clamp(scale_ * (is_finite ? growth : 0.5), 1.0, largest_scale);
  return is_finite;
}

void LossScale::warn_if_unused(const std::vector<Parameter>& params) {
  const auto first = std::ranges::find_if(params, &Parameter::has_grad);
  // A scale below 2 may have been rounded to 1, so it gives no warning.
  if (scale_ < 2 || first == params.end() || handle_of(*first)->loss_scale != 1 || std::exchange(has_warned_, true))
    return;
  warn(
      "update: loss scaling is on, but backward ran without it; use loss.backward({.loss_scale = "
      "optimizer.loss_scale()})");
}

void LossScale::serialize(Serializer& serializer) {
  serializer("scale", scale_);
  serializer("has_overflowed", has_overflowed_);
}

}  // namespace catena::detail
