#include <catena/functions/noise.hpp>
#include <catena/links/linear.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {

SimplifiedDropconnect::SimplifiedDropconnect(std::optional<std::int64_t> in_size, std::int64_t out_size,
                                             const DropconnectOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(bias_for(W, options.initial_bias, positive("SimplifiedDropconnect", "out_size", out_size), !options.nobias)),
      out_size_(out_size),
      ratio_(options.ratio),
      use_batchwise_mask_(options.use_batchwise_mask) {
  F::check_dropout_ratio("SimplifiedDropconnect", ratio_);
  expect_shape(W, {Ints{out_size, detail::any_size}});
  if (in_size) W.init({out_size, positive("SimplifiedDropconnect", "in_size", *in_size)});
}

Variable SimplifiedDropconnect::forward(const Variable& x, const Variable& mask) {
  detail::check_min_ndim("simplified_dropconnect", "x", x.array(), 2);
  init_lazy({&W}, {out_size_, detail::product(x.shape(), 1, x.ndim())});
  return F::simplified_dropconnect(x, hooked(W), b, {ratio_, mask, use_batchwise_mask_});
}

void SimplifiedDropconnect::visit(Visitor& visitor) { detail::visit_members(visitor, "W, b", W, b); }

CATENA_DEFINE_LINK(SimplifiedDropconnect)

}  // namespace catena::links
