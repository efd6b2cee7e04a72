#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/attention.hpp>
#include <catena/links/normalization.hpp>
#include <functional>
#include <optional>

namespace catena::links {

/// Options for TransformerBlock.
struct TransformerBlockOptions {
  /// The width of the feed-forward network's hidden layer. The default is `4 * size`.
  std::optional<std::int64_t> hidden_size = {};
  /// Whether the self-attention is causal: a position attends only to itself and to earlier positions.
  bool is_causal = false;
  /// If true, each sublayer f computes `x + f(norm(x))` (pre-norm). If false, it computes `norm(x + f(x))` (post-norm).
  bool norm_first = false;
  /// The activation function of the feed-forward network's hidden layer.
  std::function<Variable(const Variable&)> activation = functions::relu;
  /// The `eps` of the layer normalizations.
  double eps = 1e-5;
  /// The dropout ratio of the attention weights, the hidden layer and each sublayer's output.
  double dropout = 0;
  /// If true, the linear layers have no bias and the layer normalizations have no `beta`.
  bool nobias = false;
  /// If true, cross-attention to a memory follows the self-attention, as in the decoder of a translation model.
  bool cross_attention = false;
  /// The initializer of the weights of all linear layers.
  Initializer initialW = initializers::LeCunNormal();
  ///@{
  /// Options of the self-attention, as in MultiHeadAttentionOptions. The first two also apply to the cross-attention.
  std::optional<std::int64_t> n_kv_heads = {};
  std::optional<std::int64_t> head_size = {};
  std::optional<functions::RotaryOptions> rotary = {};
  std::optional<std::int64_t> window = {};
  ///@}
  /// If true, the feed-forward network is `linear2(activation(gate(x)) * linear1(x))`. With `F::silu` that is SwiGLU.
  bool gated = false;
  /// If true, the normalizations are RMS normalizations, without `beta`.
  bool rms_norm = false;
  ///@{
  /// The dropout ratios of the attention weights and of the hidden layer, if they differ from `dropout`.
  std::optional<double> attention_dropout = {};
  std::optional<double> hidden_dropout = {};
  ///@}
};

/// The optional inputs of a TransformerBlock. AttentionInputs explains masks and caches.
struct TransformerInputs {
  ///@{
  /// The mask and the KV cache of the self-attention.
  Variable mask = {};
  KeyValueCache* cache = nullptr;
  ///@}
  ///@{
  /// The memory (batch, memory length, size) that the cross-attention reads, with that attention's mask and KV cache.
  Variable memory = {};
  Variable memory_mask = {};
  KeyValueCache* memory_cache = nullptr;
  ///@}
  ///@{
  /// Further inputs of the self-attention.
  Variable positions = {};
  Ints lengths = {};
  bool last_only = false;
  ///@}
};

/// One Transformer layer: self-attention, optional cross-attention, and the feed-forward network
/// `linear2(activation(linear1(x)))`. Each of these sublayers has a residual connection and a layer normalization.
/// `size` must be a multiple of `n_heads`. No size is lazy.
///
///     L::TransformerBlock block(256, 8, {.is_causal = true, .norm_first = true});
///     Variable y = block(x);  // x and y are (batch, length, 256)
class TransformerBlock : public Chain {
 public:
  TransformerBlock(std::int64_t size, std::int64_t n_heads, const TransformerBlockOptions& options = {});

  /// Maps x (batch, length, size) to the same shape. Throws a ValueError if `inputs.memory` is given to a block without
  /// cross-attention, or is missing for a block with it.
  Variable forward(const Variable& x, const TransformerInputs& inputs = {});
  Variable operator()(const Variable& x, const TransformerInputs& inputs);

  ///@{
  /// The self-attention and its normalization.
  MultiHeadAttention attention;
  LayerNormalization attention_norm;
  ///@}
  ///@{
  /// The cross-attention and its normalization. Both are empty unless the option `cross_attention` is set.
  std::optional<MultiHeadAttention> cross_attention;
  std::optional<LayerNormalization> cross_attention_norm;
  ///@}
  ///@{
  /// The feed-forward network, from `size` to `hidden_size` and back, and its normalization.
  Linear linear1;
  Linear linear2;
  LayerNormalization linear_norm;
  ///@}
  /// The gate of the feed-forward network, from `size` to `hidden_size`. It is empty unless the option `gated` is set.
  std::optional<Linear> gate;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  Variable feed_forward(const Variable& x);

  std::function<Variable(const Variable&)> activation_;
  bool norm_first_;
  double dropout_;
  double hidden_dropout_;
};

}  // namespace catena::links
