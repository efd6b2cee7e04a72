#include <catena/functions/attention.hpp>
#include <catena/links/attention.hpp>

#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"

namespace catena::links {
namespace {

constexpr const char* multi_head = "MultiHeadAttention";

Linear projection_of(std::int64_t size, const MultiHeadAttentionOptions& options) {
  return {positive(multi_head, "size", size), size, {.nobias = options.nobias, .initialW = options.initialW}};
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t size, std::int64_t n_heads,
                                       const MultiHeadAttentionOptions& options)
    : query(projection_of(size, options)),
      key(projection_of(size, options)),
      value(projection_of(size, options)),
      out(projection_of(size, options)),
      n_heads_(positive(multi_head, "n_heads", n_heads)),
      is_causal_(options.is_causal),
      dropout_(options.dropout) {
  if (size % n_heads != 0)
    detail::fail<ValueError>("{}: size is {} but must be a multiple of n_heads, {}", multi_head, size, n_heads);
  F::check_dropout_ratio(multi_head, dropout_);
}

Variable MultiHeadAttention::heads(Linear& projection, const Variable& x) const {
  const Variable y = projection(x, 2);
  return F::swapaxes(F::reshape(y, {y.shape()[0], y.shape()[1], n_heads_, y.shape()[2] / n_heads_}), 1, 2);
}

// Returns a copy of the caller's cache that has advanced. The caller's own advances only if the whole call succeeds.
KeyValueCache MultiHeadAttention::keys_and_values(const Variable& x, const AttentionInputs& inputs) {
  KeyValueCache cache = inputs.cache != nullptr ? *inputs.cache : KeyValueCache();
  const bool is_empty = !cache.keys.defined();
  if (!is_empty && cache.keys.shape()[0] != x.shape()[0]) {
    detail::fail<ShapeError>("{}: x has shape {} but the cache holds a batch of {}; clear() it for new sequences",
                             multi_head, x.shape(), cache.keys.shape()[0]);
  }
  if (inputs.memory.defined()) {
    detail::check_ndim(multi_head, "memory", inputs.memory.array(), 3);
    detail::check_shape(multi_head, "memory", inputs.memory.array(),
                        {x.shape()[0], is_empty ? inputs.memory.shape()[1] : cache.size(), x.shape()[2]});
    if (!is_empty) return cache;
  }
  const Variable& source = inputs.memory.defined() ? inputs.memory : x;
  const Variable keys = heads(key, source);
  const Variable values = heads(value, source);
  if (inputs.cache == nullptr || inputs.memory.defined()) {
    std::tie(cache.keys, cache.values) = std::pair(keys, values);
  } else {
    cache.append(keys, values);
  }
  return cache;
}

Variable MultiHeadAttention::forward(const Variable& x, const AttentionInputs& inputs) {
  detail::check_ndim(multi_head, "x", x.array(), 3);
  // Three axes could mean a mask for each example or for each head.
  if (inputs.mask.defined() && inputs.mask.ndim() != 2 && inputs.mask.ndim() != 4) {
    detail::fail<ShapeError>(
        "{}: the mask has shape {} but must be (queries, keys) or (batch, heads, queries, keys), where any size may be "
        "1",
        multi_head, inputs.mask.shape());
  }
  const Variable queries = heads(query, x);
  const KeyValueCache seen = keys_and_values(x, inputs);
  const Variable attended = F::scaled_dot_product_attention(
      queries, seen.keys, seen.values,
      {.mask = inputs.mask, .is_causal = is_causal_, .causal_offset = seen.size() - x.shape()[1], .dropout = dropout_});
  Variable y = out(F::swapaxes(attended, 1, 2), 2);
  if (inputs.cache != nullptr) *inputs.cache = seen;
  return y;
}

Variable MultiHeadAttention::operator()(const Variable& x, const AttentionInputs& inputs) {
  return detail::call_link(*this, [&] { return forward(x, inputs); }, x);
}

}  // namespace catena::links
