#pragma once

#include <catena/functions/convolution.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// Each of the first four is one number, or one for each spatial axis.
struct ConvolutionOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// The step between windows.
  Ints stride = 1;
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// The step between the taps of a window.
  Ints dilate = 1;
  /// The channels are split into this many independent parts.
  std::int64_t groups = 1;
  /// Leaves the bias out.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
  /// Adds a last position where one is needed to reach every input element.
  bool cover_all = false;
};

/// W is (out_channels, in_channels / groups, ksize...).
class ConvolutionND : public Link {
 public:
  /// The number of input channels comes from the first call.
  ConvolutionND(int ndim, std::int64_t out_channels, const ConvolutionOptions& options);
  ConvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options);

  /// x is (batch, in_channels, ...).
  Variable forward(const Variable& x);

  /// The filters.
  Parameter W;
  /// The bias, or none.
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::ConvolutionOptions options_;
};

/// On (batch, channels, length).
class Convolution1D : public ConvolutionND {
 public:
  Convolution1D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, out_channels, options) {}
  Convolution1D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, in_channels, out_channels, options) {}
  CATENA_LINK()
};

/// On (batch, channels, height, width).
class Convolution2D : public ConvolutionND {
 public:
  Convolution2D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, out_channels, options) {}
  Convolution2D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, in_channels, out_channels, options) {}
  CATENA_LINK()
};

/// On (batch, channels, depth, height, width).
class Convolution3D : public ConvolutionND {
 public:
  Convolution3D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, out_channels, options) {}
  Convolution3D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, in_channels, out_channels, options) {}
  CATENA_LINK()
};

/// Chainer's other name for it.
using DilatedConvolution2D = Convolution2D;

/// For DepthwiseConvolution2D.
struct DepthwiseConvolutionOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// The step between windows.
  Ints stride = 1;
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// Leaves the bias out.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
};

/// Convolves each channel by itself. W is (channel_multiplier, in_channels, kh, kw).
class DepthwiseConvolution2D : public Link {
 public:
  /// The number of input channels comes from the first call.
  DepthwiseConvolution2D(std::int64_t channel_multiplier, const DepthwiseConvolutionOptions& options);
  DepthwiseConvolution2D(std::int64_t in_channels, std::int64_t channel_multiplier,
                         const DepthwiseConvolutionOptions& options);

  /// x is (batch, in_channels, ...).
  Variable forward(const Variable& x);

  /// The filters.
  Parameter W;
  /// The bias, or none.
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  void init(std::int64_t in_channels);

  std::int64_t multiplier_;
  Ints ksize_;
  functions::DepthwiseConvolutionOptions options_;
};

/// For the deconvolutions, which undo the shapes of a convolution with these options.
struct DeconvolutionOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// The step between windows.
  Ints stride = 1;
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// The step between the taps of a window.
  Ints dilate = 1;
  /// The channels are split into this many independent parts.
  std::int64_t groups = 1;
  /// Leaves the bias out.
  bool nobias = false;
  /// Fills the weights.
  Initializer initialW = initializers::LeCunNormal();
  /// Fills the bias.
  Initializer initial_bias = 0;
  /// As in `F::deconvolution_2d`.
  Ints outsize = {};
};

/// W is (in_channels, out_channels / groups, ksize...).
class DeconvolutionND : public Link {
 public:
  /// The number of input channels comes from the first call.
  DeconvolutionND(int ndim, std::int64_t out_channels, const DeconvolutionOptions& options);
  DeconvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options);

  /// x is (batch, in_channels, ...).
  Variable forward(const Variable& x);

  /// The filters.
  Parameter W;
  /// The bias, or none.
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::DeconvolutionOptions options_;
};

/// On (batch, channels, length).
class Deconvolution1D : public DeconvolutionND {
 public:
  Deconvolution1D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, out_channels, options) {}
  Deconvolution1D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, in_channels, out_channels, options) {}
  CATENA_LINK()
};

/// On (batch, channels, height, width).
class Deconvolution2D : public DeconvolutionND {
 public:
  Deconvolution2D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, out_channels, options) {}
  Deconvolution2D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, in_channels, out_channels, options) {}
  CATENA_LINK()
};

/// On (batch, channels, depth, height, width).
class Deconvolution3D : public DeconvolutionND {
 public:
  Deconvolution3D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, out_channels, options) {}
  Deconvolution3D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, in_channels, out_channels, options) {}
  CATENA_LINK()
};

}  // namespace catena::links
