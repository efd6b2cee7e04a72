#pragma once

#include <catena/functions/attention.hpp>
#include <catena/links/linear.hpp>
#include <catena/links/normalization.hpp>
#include <memory>

namespace catena::detail {
struct CacheRoom;
}

namespace catena::links {

/// A KV cache: the keys and values that one attention link has computed so far, so that generating a token need not
/// compute them again. It belongs to one batch of sequences, not to the model. Each attention link needs its own.
///
/// Under NoBackprop, the cache keeps room for further positions and appends them in place. A copy of a cache is cheap
/// and independent: it shares the positions so far, and whichever of the two appends second gets room of its own.
struct KeyValueCache : DeviceResident {
  ///@{
  /// The cached keys and values, each (batch, n_kv_heads, length, head_size). They are undefined in an empty cache.
  Variable keys;
  Variable values;
  ///@}

  /// The number of cached positions, which is also the position of the next token.
  std::int64_t size() const { return keys.defined() ? keys.shape()[2] : 0; }
  /// Empties the cache, so that it can serve new sequences.
  void clear();
  /// Makes the next allocation large enough for `length` positions in all. Without this, the room grows by half
  /// whenever it is full.
  void reserve(std::int64_t length);
  void visit(Visitor& visitor) override;

 private:
  friend class MultiHeadAttention;

  void append(const Variable& new_keys, const Variable& new_values);

  std::shared_ptr<detail::CacheRoom> room_;
  std::int64_t reserved_ = 0;
};

/// Options for MultiHeadAttention.
struct MultiHeadAttentionOptions {
  /// Whether the attention is causal: a position attends only to itself and to earlier positions.
  bool is_causal = false;
  /// The dropout ratio of the attention weights.
  double dropout = 0;
  /// If true, the four projections have no bias.
  bool nobias = false;
  /// The initializer of the weights of the four projections.
  Initializer initialW = initializers::LeCunNormal();
  /// Grouped-query attention: the number of heads of keys and values, which must divide `n_heads`. Consecutive heads of
  /// queries share one. The default is `n_heads`.
  std::optional<std::int64_t> n_kv_heads = {};
  /// The number of features in a head. The default is `size / n_heads`.
  std::optional<std::int64_t> head_size = {};
  /// If it is given, the queries and keys get a rotary position embedding. Cross-attention cannot have one.
  std::optional<functions::RotaryOptions> rotary = {};
  /// A sliding window for causal attention: a position attends only to this many, of which it is the last.
  std::optional<std::int64_t> window = {};
};

/// The optional inputs of a MultiHeadAttention.
struct AttentionInputs {
  /// The attention mask, as in `F::scaled_dot_product_attention`: true where a query may attend to a key. It is
  /// (queries, keys) or (batch, heads, queries, keys), where any size may be 1. The keys include the cached ones.
  Variable mask = {};
  /// The KV cache, if any. In self-attention, x continues the cached sequences, and its keys and values are appended.
  /// With a `memory`, the first call stores the memory's keys and values, and later calls reuse them.
  KeyValueCache* cache = nullptr;
  /// The sequence for cross-attention, (batch, memory length, size). If given, it supplies the keys and values instead
  /// of x.
  Variable memory = {};
  /// For a rotary embedding, the integer positions of x, (length,) or (batch, length). By default they count on from
  /// the cached ones.
  Variable positions = {};
  /// For sequences that are packed without padding: their lengths, which add up to that of x. Each sequence attends
  /// only to itself. This goes with neither a mask, a cache, a memory nor `last_only`.
  Ints lengths = {};
  /// If true, only the last position is a query, so the result has a length of 1.
  bool last_only = false;
};

/// Multi-head attention. Each head computes `softmax(q k^T / sqrt(d)) v` on its `d = size / n_heads` features of the
/// projected queries, keys and values, and `out` projects the concatenated heads. Unless `head_size` gives d, `size`
/// must be a multiple of `n_heads`. No size is lazy.
///
///     L::MultiHeadAttention attention(256, 8, {.is_causal = true});
///     L::KeyValueCache cache;
///     Variable y = attention(prompt, {.cache = &cache});  // (batch, length, 256)
///     y = attention(next_token, {.cache = &cache});       // (batch, 1, 256)
class MultiHeadAttention : public Chain {
 public:
  MultiHeadAttention(std::int64_t size, std::int64_t n_heads, const MultiHeadAttentionOptions& options = {});

  /// Maps x (batch, length, size) to the same shape, by self-attention or by cross-attention to `inputs.memory`.
  Variable forward(const Variable& x, const AttentionInputs& inputs = {});
  Variable operator()(const Variable& x, const AttentionInputs& inputs);

  ///@{
  /// The projections of the queries, the keys, the values and the concatenated heads. By default each W is (size,
  /// size).
  Linear query;
  Linear key;
  Linear value;
  Linear out;
  ///@}
  ///@{
  /// If you set these, they normalize each head's queries and keys (QK norm), before any rotary embedding.
  std::optional<RMSNormalization> query_norm;
  std::optional<RMSNormalization> key_norm;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  Variable placed(const Variable& heads, std::optional<RMSNormalization>& norm, const Variable& positions) const;
  Variable positions_of(const Variable& x, const AttentionInputs& inputs) const;
  Variable attend(const Variable& queries, const Variable& keys, const Variable& values, const Variable& mask) const;
  KeyValueCache keys_and_values(const Variable& x, const AttentionInputs& inputs, const Variable& positions);

  std::int64_t n_heads_;
  std::int64_t n_kv_heads_;
  bool is_causal_;
  double dropout_;
  std::optional<functions::RotaryOptions> rotary_;
  std::optional<std::int64_t> window_;
};

}  // namespace catena::links
