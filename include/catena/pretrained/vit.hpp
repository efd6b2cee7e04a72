#pragma once

#include <catena/links/convolution.hpp>
#include <catena/links/transformer_block.hpp>
#include <catena/pretrained/folder.hpp>

namespace catena::pretrained {

/// The architecture of a ViT.
struct ViTConfig {
  std::int64_t image_size = 224;  ///< The side of an image.
  std::int64_t patch_size = 16;   ///< The side of a patch.
  std::int64_t channels = 3;      ///< The channels of an image.
  std::int64_t width = 768;       ///< The number of features of a patch.
  std::int64_t layers = 12;       ///< The number of transformer blocks.
  std::int64_t heads = 12;        ///< The number of heads.
  /// The options of each block.
  L::TransformerBlockOptions block = {.norm_first = true,
                                      .activation = F::gelu,
                                      .eps = 1e-12,
                                      .initialW = initializers::Normal(0.02),
                                      .hidden_dropout = 0};
  bool qkv_bias = true;                  ///< Whether the queries, keys and values have a bias.
  std::vector<std::string> labels = {};  ///< The names of the classes. Without any, there is no classifier.
};

/// The Vision Transformer: the model type "vit".
class ViT : public Chain {
 public:
  /// Makes a model with random weights.
  explicit ViT(const ViTConfig& given);
  /// Loads a published model.
  static ViT load(const std::string& folder, const FolderOptions& options = {});

  /// Maps normalized images (batch, channels, image_size, image_size) to logits (batch, labels), or without a
  /// classifier to the hidden state of the class token (batch, width).
  Variable forward(const Variable& x);
  /// Returns the hidden states of the class token and the patches, (batch, 1 + patches, width).
  Variable encode(const Variable& x);

  ViTConfig config;                         ///< What the model was made from.
  L::Convolution2D patches;                 ///< The embedding of the patches.
  Parameter class_token;                    ///< The first token, (1, 1, width).
  Parameter positions;                      ///< The embedding of the positions, (1, 1 + patches, width).
  std::vector<L::TransformerBlock> blocks;  ///< The layers.
  L::LayerNormalization norm;               ///< The normalization after the last layer.
  std::optional<L::Linear> classifier;      ///< The layer that gives the logits.
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::pretrained
