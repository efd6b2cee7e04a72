#pragma once

#include <catena/functions/convolution.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// Options for the convolution links. `ksize`, `stride`, `pad` and `dilate` each take one number for all spatial axes,
/// or one per axis.
struct ConvolutionOptions {
  /// The kernel size: one number for all spatial axes, or one per axis. It must be given.
  Ints ksize = {};
  /// The step between neighbouring positions of the kernel.
  Ints stride = 1;
  /// The zero padding on both sides of each spatial axis.
  Ints pad = 0;
  /// The dilation: the step between neighbouring elements of the kernel.
  Ints dilate = 1;
  /// The number of groups of channels that are convolved independently. It must divide both channel counts.
  std::int64_t groups = 1;
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
  /// If true, the output size is rounded up instead of down, so that the kernel reaches the end of the input.
  bool cover_all = false;
};

/// A convolution layer over `ndim` spatial axes: the cross-correlation of x with the filters W, plus the bias b. An
/// axis of size n gives `(n + 2 * pad - dilate * (ksize - 1) - 1) / stride + 1` outputs.
///
///     L::Convolution2D conv(64, {.ksize = 3, .pad = 1});  // (batch, any, h, w) to (batch, 64, h, w)
class ConvolutionND : public Link {
 public:
  /// Without `in_channels`, the number of input channels is lazy: the first call sets it.
  ConvolutionND(int ndim, std::int64_t out_channels, const ConvolutionOptions& options);
  ConvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options);

  /// Maps x (batch, in_channels, spatial sizes...) to (batch, out_channels, output sizes...).
  Variable forward(const Variable& x);

  /// The filters, (out_channels, in_channels / groups, ksize...).
  Parameter W;
  /// The bias, (out_channels,), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::ConvolutionOptions options_;
};

/// A ConvolutionND for inputs of shape (batch, in_channels, length).
class Convolution1D : public ConvolutionND {
 public:
  Convolution1D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, out_channels, options) {}
  Convolution1D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

/// A ConvolutionND for inputs of shape (batch, in_channels, height, width).
class Convolution2D : public ConvolutionND {
 public:
  Convolution2D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, out_channels, options) {}
  Convolution2D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

/// A ConvolutionND for inputs of shape (batch, in_channels, depth, height, width).
class Convolution3D : public ConvolutionND {
 public:
  Convolution3D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, out_channels, options) {}
  Convolution3D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

/// Chainer's name for a Convolution2D that uses the option `dilate`.
using DilatedConvolution2D = Convolution2D;

/// Options for DepthwiseConvolution2D.
struct DepthwiseConvolutionOptions {
  /// The kernel size: one number for all spatial axes, or one per axis. It must be given.
  Ints ksize = {};
  /// The step between neighbouring positions of the kernel.
  Ints stride = 1;
  /// The zero padding on both sides of each spatial axis.
  Ints pad = 0;
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
};

/// A depthwise convolution: each input channel is convolved with `channel_multiplier` filters of its own. Input channel
/// i gives the output channels from `i * channel_multiplier` on.
class DepthwiseConvolution2D : public Link {
 public:
  /// Without `in_channels`, the number of input channels is lazy: the first call sets it.
  DepthwiseConvolution2D(std::int64_t channel_multiplier, const DepthwiseConvolutionOptions& options);
  DepthwiseConvolution2D(std::int64_t in_channels, std::int64_t channel_multiplier,
                         const DepthwiseConvolutionOptions& options);

  /// Maps x (batch, in_channels, height, width) to (batch, in_channels * channel_multiplier, out_height, out_width).
  Variable forward(const Variable& x);

  /// The filters, (channel_multiplier, in_channels, kernel height, kernel width).
  Parameter W;
  /// The bias, (in_channels * channel_multiplier,), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  void init(std::int64_t in_channels);

  std::int64_t multiplier_;
  Ints ksize_;
  functions::DepthwiseConvolutionOptions options_;
};

/// Options for the deconvolution links. A deconvolution maps the output shape of a convolution with the same options
/// back to that convolution's input shape.
struct DeconvolutionOptions {
  /// The kernel size: one number for all spatial axes, or one per axis. It must be given.
  Ints ksize = {};
  /// The step between neighbouring positions of the kernel.
  Ints stride = 1;
  /// The number of elements that are cropped from both sides of each spatial axis of the output.
  Ints pad = 0;
  /// The dilation: the step between neighbouring elements of the kernel.
  Ints dilate = 1;
  /// The number of groups of channels that are convolved independently. It must divide both channel counts.
  std::int64_t groups = 1;
  /// If true, the link has no bias.
  bool nobias = false;
  /// The initializer of the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// The initializer of the bias.
  Initializer initial_bias = 0;
  /// The spatial sizes of the output, which a stride above 1 leaves ambiguous. DeconvolutionND gives the default.
  Ints outsize = {};
};

/// A transposed convolution over `ndim` spatial axes, with the filters W and the bias b. By default, an axis of size n
/// gives `stride * (n - 1) + dilate * (ksize - 1) + 1 - 2 * pad` outputs.
class DeconvolutionND : public Link {
 public:
  /// Without `in_channels`, the number of input channels is lazy: the first call sets it.
  DeconvolutionND(int ndim, std::int64_t out_channels, const DeconvolutionOptions& options);
  DeconvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options);

  /// Maps x (batch, in_channels, spatial sizes...) to (batch, out_channels, output sizes...).
  Variable forward(const Variable& x);

  /// The filters, (in_channels, out_channels / groups, ksize...).
  Parameter W;
  /// The bias, (out_channels,), or `Parameter::none()` with `nobias`.
  Parameter b;
  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::DeconvolutionOptions options_;
};

/// A DeconvolutionND for inputs of shape (batch, in_channels, length).
class Deconvolution1D : public DeconvolutionND {
 public:
  Deconvolution1D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, out_channels, options) {}
  Deconvolution1D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

/// A DeconvolutionND for inputs of shape (batch, in_channels, height, width).
class Deconvolution2D : public DeconvolutionND {
 public:
  Deconvolution2D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, out_channels, options) {}
  Deconvolution2D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

/// A DeconvolutionND for inputs of shape (batch, in_channels, depth, height, width).
class Deconvolution3D : public DeconvolutionND {
 public:
  Deconvolution3D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, out_channels, options) {}
  Deconvolution3D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, in_channels, out_channels, options) {}
  CATENA_DETAIL_LINK()
};

}  // namespace catena::links
