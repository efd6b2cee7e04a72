#pragma once

#include <catena/functions/convolution.hpp>
#include <catena/links/link.hpp>

namespace catena::links {

/// Each of the first four is one number, or one for each spatial axis.
struct ConvolutionOptions {
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  Ints dilate = 1;
  std::int64_t groups = 1;
  bool nobias = false;
  Initializer initialW = initializers::LeCunNormal();
  Initializer initial_bias = 0;
  bool cover_all = false;
};

/// W is (out_channels, in_channels / groups, ksize...).
class ConvolutionND : public Link {
 public:
  /// The number of input channels comes from the first call.
  ConvolutionND(int ndim, std::int64_t out_channels, const ConvolutionOptions& options);
  ConvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options);

  Variable forward(const Variable& x);

  Parameter W;
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::ConvolutionOptions options_;
};

class Convolution1D : public ConvolutionND {
 public:
  Convolution1D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, out_channels, options) {}
  Convolution1D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(1, in_channels, out_channels, options) {}
  CATENA_LINK()
};

class Convolution2D : public ConvolutionND {
 public:
  Convolution2D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, out_channels, options) {}
  Convolution2D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(2, in_channels, out_channels, options) {}
  CATENA_LINK()
};

class Convolution3D : public ConvolutionND {
 public:
  Convolution3D(std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, out_channels, options) {}
  Convolution3D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
      : ConvolutionND(3, in_channels, out_channels, options) {}
  CATENA_LINK()
};

using DilatedConvolution2D = Convolution2D;

struct DepthwiseConvolutionOptions {
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  bool nobias = false;
  Initializer initialW = initializers::LeCunNormal();
  Initializer initial_bias = 0;
};

/// Convolves each channel by itself. W is (channel_multiplier, in_channels, kh, kw).
class DepthwiseConvolution2D : public Link {
 public:
  /// The number of input channels comes from the first call.
  DepthwiseConvolution2D(std::int64_t channel_multiplier, const DepthwiseConvolutionOptions& options);
  DepthwiseConvolution2D(std::int64_t in_channels, std::int64_t channel_multiplier,
                         const DepthwiseConvolutionOptions& options);

  Variable forward(const Variable& x);

  Parameter W;
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  void init(std::int64_t in_channels);

  std::int64_t multiplier_;
  Ints ksize_;
  functions::DepthwiseConvolutionOptions options_;
};

struct DeconvolutionOptions {
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  Ints dilate = 1;
  std::int64_t groups = 1;
  bool nobias = false;
  Initializer initialW = initializers::LeCunNormal();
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

  Variable forward(const Variable& x);

  Parameter W;
  Parameter b;
  CATENA_MEMBERS(W, b)

 private:
  Shape weight_shape(std::int64_t in_channels) const;

  std::int64_t out_channels_;
  Ints ksize_;
  functions::DeconvolutionOptions options_;
};

class Deconvolution1D : public DeconvolutionND {
 public:
  Deconvolution1D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, out_channels, options) {}
  Deconvolution1D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(1, in_channels, out_channels, options) {}
  CATENA_LINK()
};

class Deconvolution2D : public DeconvolutionND {
 public:
  Deconvolution2D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, out_channels, options) {}
  Deconvolution2D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(2, in_channels, out_channels, options) {}
  CATENA_LINK()
};

class Deconvolution3D : public DeconvolutionND {
 public:
  Deconvolution3D(std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, out_channels, options) {}
  Deconvolution3D(std::int64_t in_channels, std::int64_t out_channels, const DeconvolutionOptions& options)
      : DeconvolutionND(3, in_channels, out_channels, options) {}
  CATENA_LINK()
};

}  // namespace catena::links
