#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/attention.hpp>
#include <catena/links/normalization.hpp>
#include <functional>
#include <optional>

namespace catena::links {

/// For TransformerBlock.
struct TransformerBlockOptions {
  /// Of the feed-forward part. By default four times the size.
  std::optional<std::int64_t> hidden_size = {};
  /// Whether a position sees only itself and earlier ones.
  bool is_causal = false;
  /// Whether each part normalizes its input, or else the sum of its input and output.
  bool norm_first = false;
  /// Of the hidden layer.
  std::function<Variable(const Variable&)> activation = functions::relu;
  /// Of the layer normalizations.
  double eps = 1e-5;
  /// Of the attention weights, the hidden layer and each part's output.
  double dropout = 0;
  /// Leaves the biases out.
  bool nobias = false;
  /// Adds attention to a memory, as the decoder of a translation model has.
  bool cross_attention = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
};

/// What TransformerBlock takes besides x. They mean the same as in AttentionInputs.
struct TransformerInputs {
  ///@{
  /// Of the self-attention.
  Variable mask = {};
  KeyValueCache* cache = nullptr;
  ///@}
  ///@{
  /// Of the cross attention.
  Variable memory = {};
  Variable memory_mask = {};
  KeyValueCache* memory_cache = nullptr;
  ///@}
};

/// Self-attention and a feed-forward part, each with a residual connection and a layer normalization. From
/// (batch, length, size) to the same shape.
class TransformerBlock : public Chain {
 public:
  TransformerBlock(std::int64_t size, std::int64_t n_heads, const TransformerBlockOptions& options = {});

  /// x is (batch, length, size).
  Variable forward(const Variable& x, const TransformerInputs& inputs = {});
  Variable operator()(const Variable& x, const TransformerInputs& inputs);

  ///@{
  /// The self-attention and its normalization.
  MultiHeadAttention attention;
  LayerNormalization attention_norm;
  ///@}
  ///@{
  /// The same for a memory, if the options ask for it.
  std::optional<MultiHeadAttention> cross_attention;
  std::optional<LayerNormalization> cross_attention_norm;
  ///@}
  ///@{
  /// The feed-forward part and its normalization.
  Linear linear1;
  Linear linear2;
  LayerNormalization linear_norm;
  ///@}
  CATENA_MEMBERS(attention, attention_norm, cross_attention, cross_attention_norm, linear1, linear2, linear_norm)

 private:
  std::function<Variable(const Variable&)> activation_;
  bool norm_first_;
  double dropout_;
};

}  // namespace catena::links
