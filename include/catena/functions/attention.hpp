#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::functions {

/// Options for `scaled_dot_product_attention`.
struct AttentionOptions {
  /// An optional attention mask that broadcasts to (..., queries, keys). A bool mask is true where a query may attend
  /// to a key. A mask with the dtype of `query` is added to the scores, and minus infinity hides a key.
  Variable mask = {};
  /// Whether query i attends only to the keys up to and including `i + causal_offset`. If there is also a mask, a key
  /// must pass both.
  bool is_causal = false;
  /// The number of keys that come before the first query, such as those in a KV cache. Only `is_causal` uses it.
  std::int64_t causal_offset = 0;
  /// The factor on the scores before the softmax. The default is `1 / sqrt(size)`, where size is the last size of
  /// `query`.
  std::optional<double> scale = {};
  /// The dropout ratio for the attention weights, in [0, 1). It applies only in training mode.
  double dropout = 0;
  /// A sliding window, which needs `is_causal`: a query attends only to this many keys, of which its own is the last.
  std::optional<std::int64_t> window = {};
};

/// `softmax(scale * query key^T) value`, with the softmax over the keys. query is (..., queries, size), key is
/// (..., keys, size), value is (..., keys, out) and the result is (..., queries, out). The leading axes, typically
/// batch and heads, broadcast. A query whose keys are all hidden gives zeros and a zero gradient.
///
///     Variable y = F::scaled_dot_product_attention(q, k, v, {.is_causal = true});
Variable scaled_dot_product_attention(const Variable& query, const Variable& key, const Variable& value,
                                      const AttentionOptions& options = {});

/// The rescaling by which Llama 3.1 reaches longer texts. A pair of features that turns fewer than `low` times within
/// `length` positions is slowed by the whole `RotaryOptions::slowdown`, and one that turns more than `high` times is
/// not.
struct RotaryRamp {
  /// The number of positions that the model was first trained on.
  std::int64_t length = 8192;
  ///@{
  /// The numbers of turns between which the slowdown fades out.
  double low = 1;
  double high = 4;
  ///@}
};

/// Options for `rotary_embedding`.
struct RotaryOptions {
  /// Pair i of the `size / 2` pairs turns by `base^(-2 i / size)` radians from one position to the next.
  double base = 10000;
  /// If true, the pairs are neighbours, as in GPT-J. If false, feature i pairs with `i + size / 2`, as in Llama.
  bool interleaved = false;
  /// The factor by which the frequencies are lowered, to stretch a model over a longer text.
  double slowdown = 1;
  /// If it is given, only the low frequencies are lowered.
  std::optional<RotaryRamp> ramp = {};
};

/// Rotary position embedding (RoPE): rotates each pair of features by an angle that is proportional to its position.
/// The product of a rotated query and key then depends only on their distance. x is (..., length, size) with an even
/// size. The integer `positions` broadcast to (..., length).
///
///     Variable rotated = F::rotary_embedding(q, arange(q.shape()[-2]), {.base = 100000});
Variable rotary_embedding(const Variable& x, const Variable& positions, const RotaryOptions& options = {});

}  // namespace catena::functions
