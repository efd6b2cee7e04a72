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
};

/// W is (out_channels, in_channels / groups, kh, kw).
class Convolution2D : public Link {
 public:
  /// The number of input channels comes from the first call.
  Convolution2D(std::int64_t out_channels, const ConvolutionOptions& options);
  Convolution2D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options);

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

}  // namespace catena::links
