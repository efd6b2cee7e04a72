#include <catena/core/random.hpp>
#include <catena/functions/noise.hpp>

#include "functions/common.hpp"

namespace catena::functions {

Variable dropout(const Variable& x, double ratio) {
  check_floating("dropout", "x", x.array());
  if (!(ratio >= 0 && ratio < 1)) fail<ValueError>("dropout: the ratio is {} but must be in [0, 1)", ratio);
  if (!is_training() || ratio == 0) return x;
  Operation operation("dropout", {&x});
  // Drawn in row-major float32 whatever x is, so that a seed gives one mask in every layout and dtype.
  const Array uniform = random::uniform(x.shape(), {.device = x.device()});
  const Array mask = map(Formula::dropout_mask, {uniform, ratio, 1 / (1 - ratio)}, x.dtype());
  return operation.record(x.array() * mask, retain_nothing,
                          [mask](BackwardContext& c) { return c.grad_output() * mask; });
}

}  // namespace catena::functions
