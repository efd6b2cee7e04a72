#pragma once

#include <catena/links/batch_normalization.hpp>
#include <catena/links/convolution.hpp>
#include <catena/links/linear.hpp>
#include <catena/pretrained/folder.hpp>

namespace catena::pretrained {

/// One block of a ResNet: two 3x3 convolutions, or a bottleneck of a 1x1, a 3x3 and a 1x1 one, beside a shortcut.
class ResidualBlock : public Chain {
 public:
  ResidualBlock(std::int64_t in_channels, std::int64_t out_channels, std::int64_t stride, bool is_bottleneck);

  /// Maps x (batch, in_channels, height, width) to (batch, out_channels, height / stride, width / stride).
  Variable forward(const Variable& x);

  std::vector<L::Convolution2D> convolutions;  ///< They are saved as "conv1", "conv2" and so on.
  std::vector<L::BatchNormalization> norms;    ///< They are saved as "bn1", "bn2" and so on.
  ///@{
  /// The shortcut of a block that changes the shape, which is saved as "downsample/0" and "downsample/1".
  std::optional<L::Convolution2D> shortcut;
  std::optional<L::BatchNormalization> shortcut_norm;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

/// A residual network for ImageNet, with the names of torchvision and timm. `catena::load` also reads their files.
///
///     pretrained::ResNet model = pretrained::ResNet::load("resnet50.a1_in1k");
class ResNet : public Chain {
 public:
  /// Makes a model with random weights. The depth is 18, 34, 50, 101 or 152.
  explicit ResNet(int depth = 18, std::int64_t classes = 1000);
  /// Loads a published model of timm or of transformers.
  static ResNet load(const std::string& folder, const FolderOptions& options = {});

  /// Maps normalized images (batch, 3, height, width) to logits (batch, classes).
  Variable forward(const Variable& x);
  /// Returns the feature map after the last stage, (batch, 512 or 2048, height / 32, width / 32).
  Variable encode(const Variable& x);

  L::Convolution2D conv1;                          ///< The first convolution.
  L::BatchNormalization bn1;                       ///< The normalization after it.
  std::vector<std::vector<ResidualBlock>> stages;  ///< They are saved as "layer1" to "layer4".
  L::Linear fc;                                    ///< The layer that gives the logits. Replace it to fine-tune.
  void visit(Visitor& visitor) override;
  CATENA_LINK()
};

}  // namespace catena::pretrained
