#include <catena/functions/creation.hpp>
#include <catena/functions/whitening.hpp>
#include <catena/links/whitening.hpp>

#include "array/recording.hpp"
#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

// Runs a training call with the decay that `finetune` asks for, and counts it.
Variable averaging(std::int64_t& count, bool finetune, double decay, const auto& call) {
  Variable y = call(finetune ? 1 - 1 / static_cast<double>(count + 1) : decay);
  if (finetune) detail::refuse_recording("batch normalization counts its batches while it fine-tunes");
  if (finetune && !is_recomputing() && y.size() > 0) ++count;
  return y;
}

}  // namespace

BatchRenormalization::BatchRenormalization(std::int64_t size, const BatchRenormalizationOptions& options)
    : gamma(lazy_parameter("gamma", options.initial_gamma, options.use_gamma)),
      beta(lazy_parameter("beta", options.initial_beta, options.use_beta)),
      avg_mean(
          initializers::generate_array(options.initial_avg_mean, {positive("BatchRenormalization", "size", size)})),
      avg_var(initializers::generate_array(options.initial_avg_var, {size})),
      rmax(options.rmax),
      dmax(options.dmax),
      decay_(options.decay),
      eps_(options.eps) {
  detail::check_fraction("BatchRenormalization", "decay", decay_);
  init_lazy({&gamma, &beta}, {size});
}

Variable BatchRenormalization::forward(const Variable& x, bool finetune) {
  if (!is_training()) return F::fixed_batch_renormalization(x, gamma, beta, avg_mean, avg_var, eps_);
  return averaging(N, finetune, decay_, [&](double decay) {
    return F::batch_renormalization(x, gamma, beta, rmax, dmax, {eps_, avg_mean, avg_var, decay, true});
  });
}

void BatchRenormalization::visit(Visitor& visitor) {
  detail::visit_members(visitor, "gamma, beta, N", gamma, beta, N);
  visitor.accumulated("avg_mean", avg_mean);
  visitor.accumulated("avg_var", avg_var);
}

DecorrelatedBatchNormalization::DecorrelatedBatchNormalization(std::int64_t size,
                                                               const DecorrelatedBatchNormalizationOptions& options)
    : options_(options) {
  const std::int64_t group = divisible("DecorrelatedBatchNormalization", "size", size, options.groups) / options.groups;
  detail::check_fraction("DecorrelatedBatchNormalization", "decay", options.decay);
  avg_mean = zeros({options.groups, group});
  avg_projection = F::eye(group).broadcast_to({options.groups, group, group}).copy();
}

Variable DecorrelatedBatchNormalization::forward(const Variable& x, bool finetune) {
  if (!is_training()) return F::fixed_decorrelated_batch_normalization(x, avg_mean, avg_projection, options_.groups);
  return averaging(N, finetune, options_.decay, [&](double decay) {
    return F::decorrelated_batch_normalization(x, {options_.groups, options_.eps, avg_mean, avg_projection, decay});
  });
}

void DecorrelatedBatchNormalization::visit(Visitor& visitor) {
  visitor.accumulated("avg_mean", avg_mean);
  visitor.accumulated("avg_projection", avg_projection);
  visitor("N", N);
}

CATENA_DEFINE_LINK(BatchRenormalization)
CATENA_DEFINE_LINK(DecorrelatedBatchNormalization)

}  // namespace catena::links
