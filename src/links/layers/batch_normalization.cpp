#include <catena/core/config.hpp>
#include <catena/functions/activation.hpp>
#include <catena/functions/normalization.hpp>
#include <catena/links/batch_normalization.hpp>

#include "array/checks.hpp"
#include "array/recording.hpp"
#include "functions/fused.hpp"
#include "functions/nn/shared_normalization.hpp"
#include "kernels/reduction.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"
#include "links/model/lazy_shapes.hpp"

namespace catena::links {

using namespace detail;

BatchNormalization::BatchNormalization() : BatchNormalization(BatchNormalizationOptions()) {}

BatchNormalization::BatchNormalization(const BatchNormalizationOptions& options)
    : gamma(lazy_parameter("gamma", options.initial_gamma, options.use_gamma)),
      beta(lazy_parameter("beta", options.initial_beta, options.use_beta)),
      options_(options) {
  check_fraction("BatchNormalization", "decay", options.decay);
  if (options.dtype) to(*options.dtype);
}

BatchNormalization::BatchNormalization(const Shape& size, const BatchNormalizationOptions& options)
    : BatchNormalization(options) {
  for (const std::int64_t extent : size) positive("BatchNormalization", "size", extent);
  init(size);
}

void BatchNormalization::visit(Visitor& visitor) {
  twins::batch_norm(visitor);
  visitor("gamma", gamma);
  visitor("beta", beta);
  visitor.accumulated("avg_mean", avg_mean);
  visitor.accumulated("avg_var", avg_var);
  visitor("N", N);
  LazyShapes::declare_alike(visitor, {&gamma, &beta}, {&avg_mean, &avg_var});
}

// A partial load may have filled some of gamma, beta and the two statistics already.
void BatchNormalization::init(const Shape& size) {
  init_lazy({&gamma, &beta}, size);
  const Dtype wide = accumulator_dtype(dtype());
  if (!avg_mean.defined()) avg_mean = generate_as(options_.initial_avg_mean, size, device(), wide);
  if (!avg_var.defined()) avg_var = generate_as(options_.initial_avg_var, size, device(), wide);
}

Variable BatchNormalization::rectified(const Variable& x, const Variable& residual) {
  const bool fits = !residual.defined() ||
                    (residual.shape() == x.shape() && residual.dtype() == x.dtype() && residual.device() == x.device());
  if (x.device().is_host() || !is_training() || !fits || x.size() == 0 || team_ != nullptr || !avg_mean.defined() ||
      !functions::may_fuse_layers() || has_active_hooks() || CallScope::has_hooks(*this)) {
    const Variable y = (*this)(x);
    return functions::relu(residual.defined() ? y + residual : y);
  }
  const functions::Rectifier rectifier{residual};
  return call_link(
      *this,
      [&] {
        init(avg_mean.shape());
        return functions::shared_batch_normalization(
            nullptr, x, gamma, beta, {options_.eps, options_.decay, avg_mean, avg_var, options_.axis}, &rectifier);
      },
      x);
}

Variable BatchNormalization::forward(const Variable& x, bool finetune) {
  if (avg_mean.defined()) {
    init(avg_mean.shape());
  } else if (options_.axis.empty()) {
    check_min_ndim("batch_normalization", "x", x.array(), 2);
    init({x.shape()[1]});
  } else {
    init(reduced_shape(x.shape(), normalize_axes("batch_normalization", options_.axis, x.shape()), false));
  }
  if (!is_training()) {
    return functions::fixed_batch_normalization(x, gamma, beta, avg_mean, avg_var, {options_.eps, options_.axis});
  }
  const double decay = finetune ? 1 - 1 / static_cast<double>(N + 1) : options_.decay;
  Variable y = functions::shared_batch_normalization(team_, x, gamma, beta,
                                                     {options_.eps, decay, avg_mean, avg_var, options_.axis});
  if (finetune) refuse_recording("batch normalization counts its batches while it fine-tunes");
  if (finetune && !is_recomputing() && x.size() > 0) ++N;
  return y;
}

CATENA_DEFINE_LINK(BatchNormalization)

}  // namespace catena::links
