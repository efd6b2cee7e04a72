#include <catena/functions/matmul.hpp>
#include <catena/links/bilinear.hpp>

#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {

Bilinear::Bilinear(std::int64_t left_size, std::int64_t right_size, std::int64_t out_size,
                   const BilinearOptions& options)
    : W(sized_parameter("W", options.initialW,
                        {positive("Bilinear", "left_size", left_size), positive("Bilinear", "right_size", right_size),
                         positive("Bilinear", "out_size", out_size)})),
      V1(companion("V1", W, options.initialV1, !options.nobias)),
      V2(companion("V2", W, options.initialV2, !options.nobias)),
      b(bias_for(W, options.initial_bias, out_size, !options.nobias)) {
  init_lazy({&V1}, {left_size, out_size});
  init_lazy({&V2}, {right_size, out_size});
}

void Bilinear::visit(Visitor& visitor) {
  twins::bilinear(visitor, W, !V1.is_none());
  detail::visit_members(visitor, "W, V1, V2, b", W, V1, V2, b);
}

Variable Bilinear::forward(const Variable& e1, const Variable& e2) {
  return F::bilinear(e1, e2, hooked(W), hooked(V1), hooked(V2), b);
}

CATENA_DEFINE_LINK(Bilinear)

}  // namespace catena::links
