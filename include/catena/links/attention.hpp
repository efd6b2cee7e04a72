#pragma once

#include <catena/links/linear.hpp>

namespace catena::links {

/// The keys and values that one attention link has seen, so that generating a token need not compute them again.
/// It belongs to one batch of sequences, not to the model.
struct KeyValueCache : DeviceResident {
  ///@{
  /// (batch, heads, length, size of a head); absent at the start.
  Variable keys;
  Variable values;
  ///@}

  /// How many positions it holds, which is the position of the next token.
  std::int64_t size() const { return keys.defined() ? keys.shape()[2] : 0; }
  /// Starts new sequences.
  void clear() { keys = values = Variable(); }
  void visit(Visitor& visitor) override;
};

/// For MultiHeadAttention.
struct MultiHeadAttentionOptions {
  /// Whether a position sees only itself and earlier ones.
  bool is_causal = false;
  /// Of the attention weights.
  double dropout = 0;
  /// Leaves the bias out.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
};

/// What MultiHeadAttention takes besides x.
struct AttentionInputs {
  /// As in `F::scaled_dot_product_attention`: true where a query may look. It broadcasts to
  /// (batch, heads, queries, keys), and has 2 or 4 axes. The keys include those of the cache.
  Variable mask = {};
  /// x continues what the cache holds, and is added to it. With a memory, the cache keeps that one's keys instead.
  KeyValueCache* cache = nullptr;
  /// (batch, length, size). If given, keys and values come from it instead of from x.
  Variable memory = {};
};

/// From (batch, length, size) to the same shape.
class MultiHeadAttention : public Chain {
 public:
  MultiHeadAttention(std::int64_t size, std::int64_t n_heads, const MultiHeadAttentionOptions& options = {});

  /// Lets x attend to itself, or to a memory.
  Variable forward(const Variable& x, const AttentionInputs& inputs = {});
  Variable operator()(const Variable& x, const AttentionInputs& inputs);

  ///@{
  /// The projections of the inputs, and of the joined heads.
  Linear query;
  Linear key;
  Linear value;
  Linear out;
  ///@}
  CATENA_MEMBERS(query, key, value, out)

 private:
  Variable heads(Linear& projection, const Variable& x) const;
  std::pair<Variable, Variable> keys_and_values(const Variable& x, const AttentionInputs& inputs);

  std::int64_t n_heads_;
  bool is_causal_;
  double dropout_;
};

}  // namespace catena::links
