#include <catena/links/convolution.hpp>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "functions/nn/window_options.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/twins.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

template <class Options>
Ints checked_ksize(std::string_view link, int ndim, const Options& options) {
  positive(link, "ndim", ndim);
  return F::make_window(link, ndim, options.ksize, options.stride, options.pad, options.dilate).size;
}

std::int64_t channels_of(std::string_view operation, const Variable& x, int ndim) {
  detail::check_ndim(detail::format("{}_{}d", operation, ndim), "x", x.array(), ndim + 2);
  return x.shape()[1];
}

constexpr const char* depthwise = "DepthwiseConvolution2D";

}  // namespace

ConvolutionND::ConvolutionND(int ndim, std::int64_t out_channels, const ConvolutionOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(bias_for(W, options.initial_bias, divisible("Convolution", "out_channels", out_channels, options.groups),
                 !options.nobias)),
      out_channels_(out_channels),
      ksize_(checked_ksize("Convolution", ndim, options)),
      options_{options.stride, options.pad, options.dilate, options.groups, options.cover_all} {
  expect_shape(W, {detail::join({out_channels, detail::any_size}, ksize_)});
}

ConvolutionND::ConvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels,
                             const ConvolutionOptions& options)
    : ConvolutionND(ndim, out_channels, options) {
  W.init(weight_shape(in_channels));
}

Shape ConvolutionND::weight_shape(std::int64_t in_channels) const {
  divisible("Convolution", "in_channels", in_channels, options_.groups);
  return detail::join({out_channels_, in_channels / options_.groups}, ksize_);
}

Variable ConvolutionND::forward(const Variable& x) {
  constexpr std::array by_ndim{F::convolution_1d, F::convolution_2d, F::convolution_3d, F::convolution_nd};
  if (!W.is_initialized()) W.init(weight_shape(channels_of("convolution", x, ksize_.size())));
  return by_ndim[static_cast<std::size_t>(std::min(ksize_.size(), 4) - 1)](x, hooked(W), b, options_);
}

DeconvolutionND::DeconvolutionND(int ndim, std::int64_t out_channels, const DeconvolutionOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(bias_for(W, options.initial_bias, divisible("Deconvolution", "out_channels", out_channels, options.groups),
                 !options.nobias)),
      out_channels_(out_channels),
      ksize_(checked_ksize("Deconvolution", ndim, options)),
      options_{options.stride, options.pad, options.dilate, options.groups, options.outsize} {
  expect_shape(W, {detail::join({detail::any_multiple_of(options.groups), out_channels / options.groups}, ksize_)});
}

DeconvolutionND::DeconvolutionND(int ndim, std::int64_t in_channels, std::int64_t out_channels,
                                 const DeconvolutionOptions& options)
    : DeconvolutionND(ndim, out_channels, options) {
  W.init(weight_shape(in_channels));
}

Shape DeconvolutionND::weight_shape(std::int64_t in_channels) const {
  divisible("Deconvolution", "in_channels", in_channels, options_.groups);
  return detail::join({in_channels, out_channels_ / options_.groups}, ksize_);
}

Variable DeconvolutionND::forward(const Variable& x) {
  constexpr std::array by_ndim{F::deconvolution_1d, F::deconvolution_2d, F::deconvolution_3d, F::deconvolution_nd};
  if (!W.is_initialized()) W.init(weight_shape(channels_of("deconvolution", x, ksize_.size())));
  return by_ndim[static_cast<std::size_t>(std::min(ksize_.size(), 4) - 1)](x, hooked(W), b, options_);
}

DepthwiseConvolution2D::DepthwiseConvolution2D(std::int64_t channel_multiplier,
                                               const DepthwiseConvolutionOptions& options)
    : W(lazy_parameter("W", options.initialW)),
      b(companion("b", W, options.initial_bias, !options.nobias)),
      multiplier_(positive(depthwise, "channel_multiplier", channel_multiplier)),
      ksize_(F::make_window(depthwise, 2, options.ksize, options.stride, options.pad, 1).size),
      options_{options.stride, options.pad} {
  const std::shared_ptr<void> group = detail::new_shape_group();
  expect_shape(W, {detail::join({multiplier_, detail::any_size}, ksize_), group});
  expect_shape(b, {Ints{detail::any_multiple_of(multiplier_)}, group});
}

DepthwiseConvolution2D::DepthwiseConvolution2D(std::int64_t in_channels, std::int64_t channel_multiplier,
                                               const DepthwiseConvolutionOptions& options)
    : DepthwiseConvolution2D(channel_multiplier, options) {
  init(in_channels);
}

void DepthwiseConvolution2D::init(std::int64_t in_channels) {
  init_lazy({&W}, detail::join({multiplier_, positive(depthwise, "in_channels", in_channels)}, ksize_));
  init_lazy({&b}, {multiplier_ * in_channels});
}

void DepthwiseConvolution2D::visit(Visitor& visitor) {
  twins::depthwise(visitor, multiplier_);
  detail::visit_members(visitor, "W, b", W, b);
}

Variable DepthwiseConvolution2D::forward(const Variable& x) {
  init(W.is_initialized() ? W.shape()[1] : channels_of("depthwise_convolution", x, 2));
  return F::depthwise_convolution_2d(x, hooked(W), b, options_);
}

CATENA_DEFINE_MEMBERS(ConvolutionND, W, b)
CATENA_DEFINE_LINK(Convolution1D)
CATENA_DEFINE_LINK(Convolution2D)
CATENA_DEFINE_LINK(Convolution3D)
CATENA_DEFINE_LINK(DepthwiseConvolution2D)
CATENA_DEFINE_MEMBERS(DeconvolutionND, W, b)
CATENA_DEFINE_LINK(Deconvolution1D)
CATENA_DEFINE_LINK(Deconvolution2D)
CATENA_DEFINE_LINK(Deconvolution3D)

}  // namespace catena::links
