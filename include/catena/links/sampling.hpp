#pragma once

#include <catena/links/convolution.hpp>

// Relatives of convolution whose weights or taps differ from place to place. They take (batch, in_channels, height,
// width). With `std::nullopt` for a size, the first call sets it.
namespace catena::links {

/// Options for DeformableConvolution2D.
struct DeformableConvolutionOptions {
  ///@{
  /// The kernel size, the stride and the padding of both convolutions. The size must be given.
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  ///@}
  ///@{
  /// The bias and the initializers of the convolution that computes the offsets.
  bool offset_nobias = false;
  Initializer offset_initialW = initializers::LeCunNormal();
  Initializer offset_initial_bias = 0;
  ///@}
  ///@{
  /// The same for the deformed convolution. Its weights start at zero, as Chainer's do.
  bool deform_nobias = false;
  Initializer deform_initialW = 0;
  Initializer deform_initial_bias = 0;
  ///@}
};

/// A convolution that learns where to put its taps: `offset_conv` computes the offsets for
/// `F::deformable_convolution_2d_sampler`.
class DeformableConvolution2D : public Link {
 public:
  DeformableConvolution2D(std::optional<std::int64_t> in_channels, std::int64_t out_channels,
                          const DeformableConvolutionOptions& options);

  /// Returns (batch, out_channels, out_height, out_width).
  Variable forward(const Variable& x);

  /// The convolution that computes the offsets.
  Convolution2D offset_conv;
  /// It holds the weights and the bias of the deformed convolution, and is not called itself.
  Convolution2D deform_conv;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  Ints ksize_;
  Ints stride_;
  Ints pad_;
  std::int64_t out_channels_;
};

/// Options for LocalConvolution2D.
struct LocalConvolutionOptions {
  /// The height and the width of the input. If this is empty, the first call sets them.
  Ints in_size = {};
  /// The kernel size: one number, or a height and a width. It must be given.
  Ints ksize = {};
  /// The step between neighbouring positions of the kernel.
  Ints stride = 1;
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights. It sees them as a matrix with a row for each output channel and position.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
};

/// A locally connected layer, `F::local_convolution_2d`, for images of one size.
class LocalConvolution2D : public Link {
 public:
  LocalConvolution2D(std::optional<std::int64_t> in_channels, std::int64_t out_channels,
                     const LocalConvolutionOptions& options);

  /// Returns (batch, out_channels, out_height, out_width).
  Variable forward(const Variable& x);

  /// The weights, (out_channels, out_height, out_width, in_channels, kh, kw).
  Parameter W;
  /// The bias, (out_channels, out_height, out_width), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  void init(const Shape& input);

  std::int64_t out_channels_;
  Ints ksize_;
  Ints stride_;
};

}  // namespace catena::links
