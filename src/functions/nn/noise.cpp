#include "kernels/layers/noise.hpp"

#include <catena/core/random.hpp>
#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/noise.hpp>

#include "functions/elementwise.hpp"

namespace catena::functions {

Variable dropout_by(const Variable& x, const Array& mask, double ratio) {
  return Operation("dropout", {&x})
      .record(map(Formula::dropout, {x.array(), mask, 1 / (1 - ratio)}), retain_nothing,
              [mask, ratio](BackwardContext& c) { return dropout_by(c.grad_output(), mask, ratio); });
}

Variable dropout(const Variable& x, double ratio) {
  check_floating("dropout", "x", x.array());
  check_dropout_ratio("dropout", ratio);
  if (!is_training() || ratio == 0) return x;
  return dropout_by(x, dropout_mask(reserve_dropout(x.size()), ratio, x.shape(), x.device()), ratio);
}

Variable zoneout(const Variable& h, const Variable& x, double ratio) {
  check_matching("zoneout", {{"h", h}, {"x", x}});
  check_fraction("zoneout", "the ratio", ratio);
  if (!is_training()) return x;
  return where(map(Formula::less, {random::uniform(x.shape(), {.device = x.device()}), ratio}, Dtype::bool_), h, x);
}

Variable gaussian(const Variable& mean, const Variable& ln_var) {
  check_matching("gaussian", {{"mean", mean}, {"ln_var", ln_var}});
  const Array noise = random::normal(mean.shape(), {.dtype = mean.dtype(), .device = mean.device()});
  return elementwise("gaussian", [](E m, E v, E z) { return fma(exp(0.5 * v), z, m); }, mean, ln_var, noise);
}

Variable gumbel_softmax(const Variable& log_pi, const GumbelSoftmaxOptions& options) {
  const int along = floating_axis("gumbel_softmax", log_pi, options.axis);
  check_positive("gumbel_softmax", "tau", options.tau);
  const Variable logits = widened(log_pi);
  const Array uniform = random::uniform(logits.shape(), {.low = static_cast<double>(std::numeric_limits<float>::min()),
                                                         .dtype = logits.dtype(),
                                                         .device = logits.device()});
  return as_dtype(softmax((logits + map(Formula::add_gumbel, {0.0, uniform})) / options.tau, along), log_pi.dtype());
}

}  // namespace catena::functions
