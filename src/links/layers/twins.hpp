// How the twins of the built-in links in torch.nn store their state, where that differs by more than `W` for `weight`.
// Each link calls its function first in `visit`. The call does nothing unless a file has PyTorch's naming.
#pragma once

#include <catena/links/visitor.hpp>

namespace catena::links::twins {

void attention(Visitor& visitor);
void transformer_layer(Visitor& visitor, bool is_decoder);
void lstm_cell(Visitor& visitor);
void gru_cell(Visitor& visitor, bool reset_after);
void recurrent_stack(Visitor& visitor, int n_layers, int directions, int gates);
void batch_norm(Visitor& visitor);
void prelu(Visitor& visitor, const Parameter& slopes);
void bilinear(Visitor& visitor, const Parameter& weights, bool has_bias);
void depthwise(Visitor& visitor, std::int64_t multiplier);

}  // namespace catena::links::twins
