#include <catena/functions/arithmetic.hpp>
#include <catena/functions/normalization.hpp>
#include <catena/links/normalization.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

std::int64_t size_along(std::string_view operation, const Variable& x, int axis) {
  return x.shape()[F::floating_axis(operation, x, axis)];
}

}  // namespace

LayerNormalization::LayerNormalization() : LayerNormalization(LayerNormalizationOptions()) {}

LayerNormalization::LayerNormalization(const LayerNormalizationOptions& options)
    : gamma(lazy_parameter("gamma", options.initial_gamma, options.use_gamma)),
      beta(lazy_parameter("beta", options.initial_beta, options.use_beta)),
      eps_(options.eps),
      center_(options.center) {
  expect_same_shape({&gamma, &beta}, Ints{detail::any_size});
}

LayerNormalization::LayerNormalization(std::int64_t size, const LayerNormalizationOptions& options)
    : LayerNormalization(options) {
  init_lazy({&gamma, &beta}, {positive("LayerNormalization", "size", size)});
}

Variable LayerNormalization::forward(const Variable& x) {
  init_lazy({&gamma, &beta}, {size_along("layer_normalization", x, -1)});
  if (center_) return F::layer_normalization(x, gamma, beta, eps_);
  const Variable y = F::rms_normalization(x, gamma, eps_);
  return beta.is_none() ? y : y + beta;
}

RMSNormalization::RMSNormalization() : RMSNormalization(RMSNormalizationOptions()) {}

RMSNormalization::RMSNormalization(const RMSNormalizationOptions& options)
    : gamma(lazy_parameter("gamma", options.initial_gamma)), eps_(options.eps) {
  expect_shape(gamma, {Ints{detail::any_size}});
}

RMSNormalization::RMSNormalization(std::int64_t size, const RMSNormalizationOptions& options)
    : RMSNormalization(options) {
  gamma.init({positive("RMSNormalization", "size", size)});
}

Variable RMSNormalization::forward(const Variable& x) {
  init_lazy({&gamma}, {size_along("rms_normalization", x, -1)});
  return F::rms_normalization(x, gamma, eps_);
}

GroupNormalization::GroupNormalization(std::int64_t groups, const GroupNormalizationOptions& options)
    : gamma(lazy_parameter("gamma", options.initial_gamma)),
      beta(lazy_parameter("beta", options.initial_beta)),
      groups_(positive("GroupNormalization", "groups", groups)),
      eps_(options.eps) {
  expect_same_shape({&gamma, &beta}, Ints{detail::any_multiple_of(groups)});
}

GroupNormalization::GroupNormalization(std::int64_t groups, std::int64_t size, const GroupNormalizationOptions& options)
    : GroupNormalization(groups, options) {
  init(size);
}

void GroupNormalization::init(std::int64_t size) {
  init_lazy({&gamma, &beta}, {divisible("GroupNormalization", "the number of channels", size, groups_)});
}

Variable GroupNormalization::forward(const Variable& x) {
  init(gamma.is_initialized() ? gamma.size() : size_along("group_normalization", x, 1));
  return F::group_normalization(x, groups_, gamma, beta, eps_);
}

CATENA_DEFINE_MEMBERS(LayerNormalization, gamma, beta)
CATENA_DEFINE_MEMBERS(RMSNormalization, gamma)
CATENA_DEFINE_MEMBERS(GroupNormalization, gamma, beta)

}  // namespace catena::links
