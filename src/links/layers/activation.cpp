#include <catena/functions/math.hpp>
#include <catena/links/activation.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

std::int64_t maxout_units(std::int64_t out_size, std::int64_t pool_size) {
  return Shape{positive("Maxout", "out_size", out_size), positive("Maxout", "pool_size", pool_size)}.total_size();
}

}  // namespace

PReLU::PReLU() : PReLU(Shape()) {}

PReLU::PReLU(const Shape& shape, const Initializer& init) : W(sized_parameter("W", init, shape)) {}

void PReLU::visit(Visitor& visitor) {
  twins::prelu(visitor, W);
  visitor("W", W);
}

Swish::Swish() : beta(lazy_parameter("beta", 1)) {}

Swish::Swish(const Shape& beta_shape, const Initializer& beta_init)
    : beta(sized_parameter("beta", beta_init, beta_shape)) {}

Variable Swish::forward(const Variable& x) {
  detail::check_min_ndim("swish", "x", x.array(), 1);
  init_lazy({&beta}, F::sizes_from(x, 1));
  return F::swish(x, beta);
}

Maxout::Maxout(std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options)
    : linear(maxout_units(out_size, pool_size), options), pool_size_(pool_size) {}

Maxout::Maxout(std::int64_t in_size, std::int64_t out_size, std::int64_t pool_size, const LinearOptions& options)
    : linear(in_size, maxout_units(out_size, pool_size), options), pool_size_(pool_size) {}

Highway::Highway(std::int64_t size, const HighwayOptions& options)
    : plain(positive("Highway", "size", size), size, {options.nobias, options.init_Wh, options.init_bh}),
      transform(size, size, {options.nobias, options.init_Wt, options.init_bt}),
      activate_(options.activate) {
  if (!activate_) detail::fail<ValueError>("Highway: activate is empty");
}

Variable Highway::forward(const Variable& x) {
  detail::check_ndim("Highway", "x", x.array(), 2);
  const Variable changed = activate_(plain(x));
  return F::linear_interpolate(F::sigmoid(transform(x)), changed, x);
}

CATENA_DEFINE_LINK(PReLU)
CATENA_DEFINE_MEMBERS(Swish, beta)
CATENA_DEFINE_MEMBERS(Maxout, linear)
CATENA_DEFINE_MEMBERS(Highway, plain, transform)

}  // namespace catena::links
