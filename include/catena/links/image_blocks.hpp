#pragma once

#include <catena/functions/activation.hpp>
#include <catena/links/batch_normalization.hpp>
#include <catena/links/convolution.hpp>

// Blocks of several convolutions, for inputs (batch, in_channels, height, width). With `std::nullopt` for
// `in_channels`, the first call sets it.
namespace catena::links {

/// Options for MLPConvolution2D.
struct MLPConvolutionOptions {
  ///@{
  /// The kernel size, the stride and the padding of the first convolution. The size must be given.
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  ///@}
  /// The function between two convolutions.
  std::function<Variable(const Variable&)> activation = functions::relu;
  ///@{
  /// The initializers of all weights and of all biases.
  Initializer conv_init = initializers::LeCunNormal();
  Initializer bias_init = 0;
  ///@}
};

/// The block of "Network in Network": a convolution and then 1x1 convolutions, one for each further entry of
/// `out_channels`. The last has no activation.
class MLPConvolution2D : public Link {
 public:
  MLPConvolution2D(std::optional<std::int64_t> in_channels, const Ints& out_channels,
                   const MLPConvolutionOptions& options);

  /// Runs the convolutions in turn.
  Variable forward(const Variable& x);

  /// The convolutions, which are named "0", "1" and so on.
  std::vector<Convolution2D> layers;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  std::function<Variable(const Variable&)> activation_;
};

/// Options for Inception.
struct InceptionOptions {
  ///@{
  /// The initializers of all weights and of all biases.
  Initializer conv_init = initializers::LeCunNormal();
  Initializer bias_init = 0;
  ///@}
};

/// GoogLeNet's module. It joins four branches: a 1x1 convolution; a 3x3 and a 5x5 one, each after a 1x1 projection; and
/// 3x3 max pooling with a projection. The arguments are their numbers of channels.
class Inception : public Link {
 public:
  // NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): there, two names would shadow members
  Inception(std::optional<std::int64_t> in_channels, std::int64_t out1, std::int64_t proj3, std::int64_t out3,
            std::int64_t proj5, std::int64_t out5, std::int64_t proj_pool, const InceptionOptions& options = {});

  /// Returns `out1 + out3 + out5 + proj_pool` channels of the same size, after a ReLU.
  Variable forward(const Variable& x);

  ///@{
  /// The convolutions of the branches.
  Convolution2D conv1, proj3, conv3, proj5, conv5, projp;
  ///@}
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()
};

/// The pooling in InceptionBN.
enum class PoolType : std::uint8_t { max, avg };

/// Options for InceptionBN.
struct InceptionBNOptions {
  /// The channels of a 1x1 convolution after the pooling. Without one, the pooled input passes through.
  std::optional<std::int64_t> proj_pool = {};
  /// The stride of the last layer in each branch. It must be 1 if `out1` is not 0.
  std::int64_t stride = 1;
  /// The initializer of all weights.
  Initializer conv_init = initializers::LeCunNormal();
};

/// The Inception module with batch normalization and a ReLU after each convolution, and two 3x3 convolutions in the
/// place of the 5x5 one. An `out1` of 0 leaves out the first branch. The members have Chainer's names, such as
/// "conv33a" and "conv33an".
class InceptionBN : public Link {
 public:
  InceptionBN(std::optional<std::int64_t> in_channels, std::int64_t out1, std::int64_t proj3, std::int64_t out3,
              std::int64_t proj33, std::int64_t out33, PoolType pooltype, const InceptionBNOptions& options = {});

  /// Returns the joined branches.
  Variable forward(const Variable& x);

  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  struct Unit {
    int branch;
    const char* name;
    Convolution2D convolution;
    BatchNormalization normalization;
  };

  std::vector<Unit> units_;
  PoolType pooltype_;
  std::int64_t stride_;
};

}  // namespace catena::links
