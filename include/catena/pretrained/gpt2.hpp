#pragma once

#include <catena/links/embed_id.hpp>
#include <catena/links/transformer_block.hpp>
#include <catena/pretrained/folder.hpp>

namespace catena::pretrained {

/// The architecture of a Gpt2.
struct Gpt2Config {
  std::int64_t vocabulary = 50257;  ///< The number of tokens.
  std::int64_t width = 768;         ///< The number of features of a token.
  std::int64_t layers = 12;         ///< The number of transformer blocks.
  std::int64_t heads = 12;          ///< The number of heads.
  /// The options of each block.
  L::TransformerBlockOptions block = {.is_causal = true,
                                      .norm_first = true,
                                      .activation = F::gelu_tanh,
                                      .dropout = 0.1,
                                      .initialW = initializers::Normal(0.02),
                                      .hidden_dropout = 0};
  std::int64_t positions = 1024;   ///< The most tokens in a text.
  bool tied_output = true;         ///< Whether the output layer shares its weights with the embedding.
  double embedding_dropout = 0.1;  ///< The dropout ratio before the first block.
};

/// The language model GPT-2.
class Gpt2 : public LanguageModel {
 public:
  /// Makes a model with random weights.
  explicit Gpt2(const Gpt2Config& given);
  /// Loads a published model.
  static Gpt2 load(const std::string& folder, const FolderOptions& options = {});

  using LanguageModel::forward;
  using LanguageModel::operator();
  /// A text with more than `config.positions` tokens is an IndexError.
  Variable forward(const Variable& x, const LanguageInputs& inputs) override;

  Gpt2Config config;                        ///< What the model was made from.
  L::EmbedID tokens;                        ///< The embedding of the tokens.
  L::EmbedID positions;                     ///< The embedding of their positions.
  std::vector<L::TransformerBlock> blocks;  ///< The layers.
  L::LayerNormalization norm;               ///< The normalization after the last layer.
  L::Linear out;                            ///< The layer that gives the logits.
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::pretrained
