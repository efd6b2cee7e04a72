#include <catena/functions/arithmetic.hpp>
#include <catena/functions/noise.hpp>
#include <catena/links/transformer_block.hpp>

#include "functions/elementwise.hpp"
#include "functions/shape/parts.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

LayerNormalization block_norm(std::int64_t size, const TransformerBlockOptions& options) {
  return LayerNormalization(
      size, {.eps = options.eps, .use_beta = !options.nobias && !options.rms_norm, .center = !options.rms_norm});
}

MultiHeadAttentionOptions attention_options(const TransformerBlockOptions& block, bool is_cross) {
  return {.is_causal = !is_cross && block.is_causal,
          .dropout = block.attention_dropout.value_or(block.dropout),
          .nobias = block.nobias,
          .initialW = block.initialW,
          .n_kv_heads = block.n_kv_heads,
          .head_size = block.head_size,
          .rotary = is_cross ? std::nullopt : block.rotary,
          .window = is_cross ? std::nullopt : block.window};
}

// Returns `activation(gate) * value`. If the activation is F::silu, as in SwiGLU, both steps run as one fused pass, so
// that the graph need not keep the activation's result.
Variable gated(const std::function<Variable(const Variable&)>& activation, const Variable& gate,
               const Variable& value) {
  const auto* const function = activation.target<decltype(&F::silu)>();
  if (function == nullptr || *function != &F::silu || gate.dtype() != value.dtype()) return activation(gate) * value;
  using F::E;
  const F::WithGradient formula{[](E g, E v) { return g * sigmoid(g) * v; },
                                [](E g, E v, E gy) {
                                  const Expr share = sigmoid(g);
                                  return gy * v * (g * share * (1 - share) + share);
                                },
                                [](E g, E /*v*/, E gy) { return g * sigmoid(g) * gy; }};
  return F::elementwise("swiglu", formula, gate, value);
}

}  // namespace

TransformerBlock::TransformerBlock(std::int64_t size, std::int64_t n_heads, const TransformerBlockOptions& options)
    : attention(size, n_heads, attention_options(options, false)),
      attention_norm(block_norm(size, options)),
      linear1(size, positive("TransformerBlock", "hidden_size", options.hidden_size.value_or(4 * size)),
              {options.nobias, options.initialW}),
      linear2(linear1.W.shape()[0], size, {options.nobias, options.initialW}),
      linear_norm(block_norm(size, options)),
      activation_(options.activation),
      norm_first_(options.norm_first),
      dropout_(options.dropout),
      hidden_dropout_(options.hidden_dropout.value_or(options.dropout)) {
  if (!activation_) detail::fail<ValueError>("TransformerBlock: the activation is empty");
  if (options.gated) gate.emplace(size, linear1.W.shape()[0], LinearOptions{options.nobias, options.initialW});
  if (!options.cross_attention) return;
  cross_attention.emplace(size, n_heads, attention_options(options, true));
  cross_attention_norm.emplace(block_norm(size, options));
}

void TransformerBlock::visit(Visitor& visitor) {
  twins::transformer_layer(visitor, cross_attention.has_value());
  detail::visit_members(visitor, "attention, attention_norm, cross_attention, cross_attention_norm", attention,
                        attention_norm, cross_attention, cross_attention_norm);
  detail::visit_members(visitor, "linear1, linear2, linear_norm, gate", linear1, linear2, linear_norm, gate);
}

Variable TransformerBlock::feed_forward(const Variable& x) {
  const Variable hidden = gate ? gated(activation_, (*gate)(x, 2), linear1(x, 2)) : activation_(linear1(x, 2));
  return linear2(F::dropout(hidden, hidden_dropout_), 2);
}

Variable TransformerBlock::forward(const Variable& x, const TransformerInputs& inputs) {
  detail::check_ndim("TransformerBlock", "x", x.array(), 3);
  if (cross_attention.has_value() != inputs.memory.defined()) {
    detail::fail<ValueError>(
        "TransformerBlock: a memory must be given if, and only if, it was made with cross_attention");
  }
  Variable h = x;
  const auto add_part = [&](LayerNormalization& norm, const auto& part) {
    const Variable change = F::dropout(part(norm_first_ ? norm(h) : h), dropout_);
    h = (change.shape()[1] < h.shape()[1] ? F::narrow(h, 1, h.shape()[1] - 1, 1) : h) + change;
    if (!norm_first_) h = norm(h);
  };
  // The caller's cache advances only if the whole block succeeds, so that a corrected call does not add x twice.
  KeyValueCache advanced = inputs.cache != nullptr ? *inputs.cache : KeyValueCache();
  add_part(attention_norm, [&](const Variable& v) {
    return attention(v, {inputs.mask,
                         inputs.cache != nullptr ? &advanced : nullptr,
                         {},
                         inputs.positions,
                         inputs.lengths,
                         inputs.last_only});
  });
  if (cross_attention) {
    add_part(*cross_attention_norm, [&](const Variable& v) {
      return (*cross_attention)(v, {inputs.memory_mask, inputs.memory_cache, inputs.memory});
    });
  }
  add_part(linear_norm, [&](const Variable& v) { return feed_forward(v); });
  if (inputs.cache != nullptr) *inputs.cache = advanced;
  return h;
}

Variable TransformerBlock::operator()(const Variable& x, const TransformerInputs& inputs) {
  return detail::call_link(*this, [&] { return forward(x, inputs); }, x);
}

CATENA_DEFINE_LINK(TransformerBlock)

}  // namespace catena::links
