#include <catena/functions/matmul.hpp>
#include <catena/links/linear.hpp>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/quantized_weight.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {

Linear::Linear(std::int64_t out_size, const LinearOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(bias_for(W, options.initial_bias, positive("Linear", "out_size", out_size), !options.nobias)),
      out_size_(out_size) {
  expect_shape(W, {Ints{out_size, detail::any_size}});
}

Linear::Linear(std::int64_t in_size, std::int64_t out_size, const LinearOptions& options) : Linear(out_size, options) {
  W.init({out_size, positive("Linear", "in_size", in_size)});
}

Variable Linear::forward(const Variable& x, int n_batch_axes) {
  if (const QuantizedWeight* weight = QuantizedWeight::of(*this, W))
    return hooked_output(x, weight->linear(x, hooked(W), b, n_batch_axes));
  if (!W.is_initialized() && n_batch_axes >= 1) {
    detail::check_min_ndim("linear", "x", x.array(), n_batch_axes + 1);
    W.init({out_size_, detail::product(x.shape(), n_batch_axes, x.ndim())});
  }
  return hooked_output(x, functions::linear(x, hooked(W), b, n_batch_axes));
}

CATENA_DEFINE_MEMBERS(Linear, W, b)

}  // namespace catena::links
