#include <catena/links/convolution.hpp>

#include "core/checks.hpp"
#include "core/layout.hpp"
#include "functions/window_options.hpp"
#include "links/layer_parts.hpp"

namespace catena::links {
namespace {

constexpr const char* name = "Convolution2D";

void check_divisible(std::string_view what, std::int64_t channels, std::int64_t groups) {
  if (positive(name, what, channels) % groups != 0) {
    detail::fail<ValueError>("{}: {} is {} but must be a multiple of groups, {}", name, what, channels, groups);
  }
}

}  // namespace

Convolution2D::Convolution2D(std::int64_t out_channels, const ConvolutionOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(bias_for(W, options.initial_bias, positive(name, "out_channels", out_channels), !options.nobias)),
      out_channels_(out_channels),
      ksize_(functions::make_window(name, 2, options.ksize, options.stride, options.pad, options.dilate).size),
      options_{options.stride, options.pad, options.dilate, positive(name, "groups", options.groups)} {
  check_divisible("out_channels", out_channels, options.groups);
}

Convolution2D::Convolution2D(std::int64_t in_channels, std::int64_t out_channels, const ConvolutionOptions& options)
    : Convolution2D(out_channels, options) {
  W.init(weight_shape(in_channels));
}

Shape Convolution2D::weight_shape(std::int64_t in_channels) const {
  check_divisible("in_channels", in_channels, options_.groups);
  return detail::join({out_channels_, in_channels / options_.groups}, ksize_);
}

Variable Convolution2D::forward(const Variable& x) {
  if (!W.is_initialized()) {
    detail::check_ndim("convolution_2d", "x", x.array(), 4);
    W.init(weight_shape(x.shape()[1]));
  }
  return functions::convolution_2d(x, W, b, options_);
}

}  // namespace catena::links
