// Layers with quantized weights. `stand_in` is the empty parameter that takes the weight's place in the graph. It gives
// the dtype, and backward throws if it is not frozen.
#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

#include "kernels/layers/quantized.hpp"

namespace catena::functions {

Variable quantized_linear(const Variable& x, const detail::QuantizedMatrix& weights, const Variable& stand_in,
                          const Variable& bias, int n_batch_axes);
Variable quantized_embed_id(const Variable& ids, const detail::QuantizedMatrix& table, const Variable& stand_in,
                            std::optional<std::int64_t> ignored);

}  // namespace catena::functions
