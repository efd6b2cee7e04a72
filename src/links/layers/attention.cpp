#include <catena/functions/attention.hpp>
#include <catena/links/attention.hpp>
#include <numeric>

#include "functions/shape/parts.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

constexpr const char* multi_head = "MultiHeadAttention";

std::int64_t head_size_of(std::int64_t size, std::int64_t n_heads, const MultiHeadAttentionOptions& options) {
  positive(multi_head, "size", size);
  positive(multi_head, "n_heads", n_heads);
  if (options.head_size) return positive(multi_head, "head_size", *options.head_size);
  if (size % n_heads != 0)
    detail::fail<ValueError>("{}: size is {} but must be a multiple of n_heads, {}", multi_head, size, n_heads);
  return size / n_heads;
}

Linear projection_of(std::int64_t size, std::int64_t n_heads, bool is_grouped,
                     const MultiHeadAttentionOptions& options) {
  const std::int64_t head_size = head_size_of(size, n_heads, options);
  const std::int64_t heads =
      is_grouped ? positive(multi_head, "n_kv_heads", options.n_kv_heads.value_or(n_heads)) : n_heads;
  if (n_heads % heads != 0)
    detail::fail<ValueError>("{}: n_heads is {} but must be a multiple of n_kv_heads, {}", multi_head, n_heads, heads);
  return {size, Shape{heads, head_size}.total_size(), {.nobias = options.nobias, .initialW = options.initialW}};
}

// Projects x to (batch, count, length, head_size).
Variable heads_of(Linear& projection, const Variable& x, std::int64_t count) {
  const Variable y = projection(x, 2);
  return F::swapaxes(F::reshape(y, {y.shape()[0], y.shape()[1], count, y.shape()[2] / count}), 1, 2);
}

// Gives the heads that share their keys and values an axis of their own, along which those broadcast.
Variable attend_in_groups(const Variable& queries, const Variable& keys, const Variable& values,
                          F::AttentionOptions options) {
  const std::int64_t groups = keys.shape()[1];
  const auto grouped = [&](const Variable& x) {
    const Shape& shape = x.shape();
    const std::int64_t outer = shape[1] == queries.shape()[1] ? groups : shape[1];
    return F::reshape(x, {shape[0], outer, shape[1] / outer, shape[2], shape[3]});
  };
  if (const Variable& mask = options.mask; mask.defined() && mask.ndim() == 4) {
    if (mask.shape()[1] != 1 && mask.shape()[1] != queries.shape()[1])
      detail::fail<ShapeError>("{}: the mask has shape {}, but there are {} heads", multi_head, mask.shape(),
                               queries.shape()[1]);
    options.mask = grouped(mask);
  }
  return F::reshape(F::scaled_dot_product_attention(grouped(queries), grouped(keys), grouped(values), options),
                    queries.shape());
}

void check_attention_inputs(const Variable& x, const AttentionInputs& inputs) {
  detail::check_ndim(multi_head, "x", x.array(), 3);
  // Three axes could mean a mask for each example or for each head.
  if (inputs.mask.defined() && inputs.mask.ndim() != 2 && inputs.mask.ndim() != 4) {
    detail::fail<ShapeError>(
        "{}: the mask has shape {} but must be (queries, keys) or (batch, heads, queries, keys), where any size may be "
        "1",
        multi_head, inputs.mask.shape());
  }
  if (inputs.lengths.empty()) return;
  if (inputs.mask.defined() || inputs.cache != nullptr || inputs.memory.defined() || inputs.last_only)
    detail::fail<ValueError>("{}: lengths go with neither a mask, a cache, a memory nor last_only", multi_head);
  const auto is_possible = [&](std::int64_t length) { return length >= 0 && length <= x.shape()[1]; };
  if (!std::ranges::all_of(inputs.lengths, is_possible) ||
      std::reduce(inputs.lengths.begin(), inputs.lengths.end()) != x.shape()[1])
    detail::fail<ShapeError>("{}: x has shape {}, but the lengths are {}", multi_head, x.shape(), inputs.lengths);
}

// The last entry along an axis, counted from the end, if x has several there.
Variable last_along(const Variable& x, int axis) {
  if (!x.defined() || x.ndim() < -axis || x.shape()[axis] < 2) return x;
  return F::narrow(x, x.ndim() + axis, x.shape()[axis] - 1, 1);
}

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t size, std::int64_t n_heads,
                                       const MultiHeadAttentionOptions& options)
    : query(projection_of(size, n_heads, false, options)),
      key(projection_of(size, n_heads, true, options)),
      value(projection_of(size, n_heads, true, options)),
      out(query.W.shape()[0], size, {.nobias = options.nobias, .initialW = options.initialW}),
      n_heads_(n_heads),
      n_kv_heads_(options.n_kv_heads.value_or(n_heads)),
      is_causal_(options.is_causal),
      dropout_(options.dropout),
      rotary_(options.rotary),
      window_(options.window) {
  F::check_dropout_ratio(multi_head, dropout_);
  if (window_ && (*window_ < 1 || !is_causal_))
    detail::fail<ValueError>("{}: the window is {} but must be positive, and needs is_causal", multi_head, *window_);
  if (const std::int64_t features = head_size_of(size, n_heads, options); rotary_ && features % 2 != 0)
    detail::fail<ValueError>("{}: a head has {} features, but a rotary embedding needs an even number", multi_head,
                             features);
}

void MultiHeadAttention::visit(Visitor& visitor) {
  if (n_kv_heads_ == n_heads_) twins::attention(visitor);
  detail::visit_members(visitor, "query, key, value, out, query_norm, key_norm", query, key, value, out, query_norm,
                        key_norm);
}

Variable MultiHeadAttention::placed(const Variable& heads, std::optional<RMSNormalization>& norm,
                                    const Variable& positions) const {
  const Variable y = norm ? (*norm)(heads) : heads;
  return rotary_ ? F::rotary_embedding(y, positions, *rotary_) : y;
}

Variable MultiHeadAttention::positions_of(const Variable& x, const AttentionInputs& inputs) const {
  if (rotary_ ? inputs.memory.defined() : inputs.positions.defined())
    detail::fail<ValueError>("{}: positions need a rotary embedding, and cross-attention cannot have one", multi_head);
  if (!rotary_) return {};
  if (inputs.positions.defined())
    return inputs.positions.ndim() == 2 ? F::expand_dims(inputs.positions, 1) : inputs.positions;
  const std::int64_t start = inputs.cache != nullptr ? inputs.cache->size() : 0;
  return arange(start, start + x.shape()[1], 1, {}, x.device());
}

// Returns a copy of the caller's cache that has advanced. The caller's own advances only if the whole call succeeds.
KeyValueCache MultiHeadAttention::keys_and_values(const Variable& x, const AttentionInputs& inputs,
                                                  const Variable& positions) {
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
  const Variable keys = placed(heads_of(key, source, n_kv_heads_), key_norm, positions);
  const Variable values = heads_of(value, source, n_kv_heads_);
  if (inputs.cache == nullptr || inputs.memory.defined()) {
    std::tie(cache.keys, cache.values) = std::pair(keys, values);
  } else {
    cache.append(keys, values);
  }
  return cache;
}

// The queries belong to the last keys.
Variable MultiHeadAttention::attend(const Variable& queries, const Variable& keys, const Variable& values,
                                    const Variable& mask) const {
  const F::AttentionOptions options{.mask = mask,
                                    .is_causal = is_causal_,
                                    .causal_offset = keys.shape()[2] - queries.shape()[2],
                                    .dropout = dropout_,
                                    .window = window_};
  const Variable y = n_kv_heads_ == n_heads_ ? F::scaled_dot_product_attention(queries, keys, values, options)
                                             : attend_in_groups(queries, keys, values, options);
  return F::swapaxes(y, 1, 2);
}

Variable MultiHeadAttention::forward(const Variable& x, const AttentionInputs& inputs) {
  check_attention_inputs(x, inputs);
  const Variable positions = positions_of(x, inputs);
  const auto asking = [&](const Variable& all, int axis) { return inputs.last_only ? last_along(all, axis) : all; };
  const Variable queries = placed(heads_of(query, asking(x, -2), n_heads_), query_norm, asking(positions, -1));
  const KeyValueCache seen = keys_and_values(x, inputs, positions);
  std::vector<Variable> attended;
  if (inputs.lengths.empty()) {
    attended = {attend(queries, seen.keys, seen.values, asking(inputs.mask, -2))};
  } else {
    const auto cut = [&](const Variable& packed) { return F::split(multi_head, packed, inputs.lengths, 2); };
    const std::vector<Variable> parts[] = {cut(queries), cut(seen.keys), cut(seen.values)};
    for (std::size_t i = 0; i < parts[0].size(); ++i)
      attended.push_back(attend(parts[0][i], parts[1][i], parts[2][i], {}));
  }
  Variable y = out(attended.size() == 1 ? attended[0] : F::concat(attended, 1), 2);
  if (inputs.cache != nullptr) *inputs.cache = seen;
  return y;
}

Variable MultiHeadAttention::operator()(const Variable& x, const AttentionInputs& inputs) {
  return detail::call_link(*this, [&] { return forward(x, inputs); }, x);
}

CATENA_DEFINE_LINK(MultiHeadAttention)

}  // namespace catena::links
