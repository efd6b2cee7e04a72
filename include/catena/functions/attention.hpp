#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::functions {

/// For `scaled_dot_product_attention`.
struct AttentionOptions {
  /// It broadcasts to (..., queries, keys). Bools are true where a query may see a key. Floats are added to the scores,
  /// and hide a key by minus infinity.
  Variable mask = {};
  /// Whether query i sees only the keys up to `i + causal_offset`. It combines with the mask.
  bool is_causal = false;
  /// How many keys come before the first query, such as those of a cache.
  std::int64_t causal_offset = 0;
  /// By default 1 / sqrt(size).
  std::optional<double> scale = {};
  /// Of the weights, in training.
  double dropout = 0;
};

/// `softmax(query key^T scale) value`, for query (..., queries, size), key (..., keys, size) and value
/// (..., keys, out). The leading axes broadcast. A query that sees no key gives zeros, and has no gradient.
Variable scaled_dot_product_attention(const Variable& query, const Variable& key, const Variable& value,
                                      const AttentionOptions& options = {});

}  // namespace catena::functions
