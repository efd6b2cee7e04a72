#pragma once

#include <catena/links/embed_id.hpp>
#include <catena/links/transformer_block.hpp>
#include <catena/pretrained/folder.hpp>

namespace catena::pretrained {

/// The architecture of a Llama.
struct LlamaConfig {
  std::int64_t vocabulary = 32000;  ///< The number of tokens.
  std::int64_t width = 4096;        ///< The number of features of a token.
  std::int64_t layers = 32;         ///< The number of transformer blocks.
  std::int64_t heads = 32;          ///< The number of heads of queries.
  /// The options of each block.
  L::TransformerBlockOptions block = {.hidden_size = 11008,
                                      .is_causal = true,
                                      .norm_first = true,
                                      .activation = F::silu,
                                      .eps = 1e-6,
                                      .nobias = true,
                                      .initialW = initializers::Normal(0.02),
                                      .rotary = F::RotaryOptions(),
                                      .gated = true,
                                      .rms_norm = true};
  std::int64_t positions = 2048;  ///< The length of the texts that it was trained on. Longer ones are not refused.
  bool tied_output = false;       ///< Whether the output layer shares its weights with the embedding.
  bool qkv_bias = false;          ///< Whether the queries, keys and values have a bias despite `block.nobias`.
  bool qk_norm = false;           ///< Whether the queries and keys of each head are normalized.
};

/// A language model of the Llama family: the model types "llama", "mistral", "qwen2" and "qwen3".
///
///     pretrained::Llama model = pretrained::Llama::load("SmolLM2-135M-Instruct");
class Llama : public LanguageModel {
 public:
  /// Makes a model with random weights.
  explicit Llama(const LlamaConfig& given);
  /// Loads a published model.
  static Llama load(const std::string& folder, const FolderOptions& options = {});

  using LanguageModel::forward;
  using LanguageModel::operator();
  Variable forward(const Variable& x, const LanguageInputs& inputs) override;

  LlamaConfig config;                       ///< What the model was made from.
  L::EmbedID tokens;                        ///< The embedding.
  std::vector<L::TransformerBlock> blocks;  ///< The layers.
  L::RMSNormalization norm;                 ///< The normalization after the last layer.
  L::Linear out;                            ///< The layer that gives the logits.
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::pretrained
