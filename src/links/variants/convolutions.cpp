// Blocks of convolutions, and the deformable and local ones.
#include <catena/functions/pooling.hpp>
#include <catena/functions/sampling.hpp>
#include <catena/links/image_blocks.hpp>
#include <catena/links/sampling.hpp>

#include "functions/common.hpp"
#include "functions/nn/window_options.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/model/define_link.hpp"

namespace catena::links {
namespace {

using Channels = std::optional<std::int64_t>;

Convolution2D convolution_from(Channels in, std::int64_t out, const ConvolutionOptions& options) {
  return in ? Convolution2D(*in, out, options) : Convolution2D(out, options);
}

// A convolution that keeps the size of an image.
Convolution2D same_size(Channels in, std::int64_t out, std::int64_t ksize, const InceptionOptions& options) {
  return convolution_from(
      in, out, {.ksize = ksize, .pad = ksize / 2, .initialW = options.conv_init, .initial_bias = options.bias_init});
}

Ints kernel_size(const char* link, const Ints& ksize) { return F::per_axis(link, "ksize", ksize, 2, 1); }

// An initializer takes its fans from the first two axes, which for local weights are not the outputs and the inputs.
Initializer by_position(const Initializer& initializer) {
  return {[initializer](const Array& W) { initializer(W.reshape({detail::product(W.shape(), 0, 3), -1})); },
          initializer.dtype()};
}

}  // namespace

MLPConvolution2D::MLPConvolution2D(Channels in_channels, const Ints& out_channels, const MLPConvolutionOptions& options)
    : activation_(options.activation) {
  if (out_channels.empty() || !activation_)
    detail::fail<ValueError>("MLPConvolution2D: it needs out_channels and an activation");
  layers.push_back(convolution_from(in_channels, out_channels[0],
                                    {.ksize = options.ksize,
                                     .stride = options.stride,
                                     .pad = options.pad,
                                     .initialW = options.conv_init,
                                     .initial_bias = options.bias_init}));
  for (int i = 1; i < out_channels.size(); ++i)
    layers.push_back(same_size(out_channels[i - 1], out_channels[i], 1, {options.conv_init, options.bias_init}));
}

Variable MLPConvolution2D::forward(const Variable& x) {
  Variable h = x;
  for (Convolution2D& layer : layers) h = layer(&layer == layers.data() ? h : activation_(h));
  return h;
}

void MLPConvolution2D::visit(Visitor& visitor) {
  for (int number = 0; Convolution2D & layer : layers) visitor(std::to_string(number++), layer);
}

Inception::Inception(Channels in_channels, std::int64_t out1, std::int64_t narrow3, std::int64_t out3,
                     std::int64_t narrow5, std::int64_t out5, std::int64_t proj_pool, const InceptionOptions& options)
    : conv1(same_size(in_channels, out1, 1, options)),
      proj3(same_size(in_channels, narrow3, 1, options)),
      conv3(same_size(narrow3, out3, 3, options)),
      proj5(same_size(in_channels, narrow5, 1, options)),
      conv5(same_size(narrow5, out5, 5, options)),
      projp(same_size(in_channels, proj_pool, 1, options)) {}

Variable Inception::forward(const Variable& x) {
  return F::relu(F::concat({conv1(x), conv3(F::relu(proj3(x))), conv5(F::relu(proj5(x))),
                            projp(F::max_pooling_2d(x, {.ksize = 3, .stride = 1, .pad = 1}))},
                           1));
}

void Inception::visit(Visitor& visitor) {
  detail::visit_members(visitor, "conv1, proj3, conv3, proj5, conv5, projp", conv1, proj3, conv3, proj5, conv5, projp);
}

InceptionBN::InceptionBN(Channels in_channels, std::int64_t out1, std::int64_t proj3, std::int64_t out3,
                         std::int64_t proj33, std::int64_t out33, PoolType pooltype, const InceptionBNOptions& options)
    : pooltype_(pooltype), stride_(options.stride) {
  if (out1 != 0 && stride_ != 1) detail::fail<ValueError>("InceptionBN: with a stride of {}, out1 must be 0", stride_);
  const auto add = [&](int branch, const char* name, Channels in, std::int64_t out, std::int64_t ksize,
                       std::int64_t stride = 1) {
    const ConvolutionOptions window{
        .ksize = ksize, .stride = stride, .pad = ksize / 2, .nobias = true, .initialW = options.conv_init};
    units_.push_back({branch, name, convolution_from(in, out, window), BatchNormalization(Shape{out})});
  };
  if (out1 != 0) add(0, "conv1", in_channels, out1, 1);
  add(1, "proj3", in_channels, proj3, 1);
  add(1, "conv3", proj3, out3, 3, stride_);
  add(2, "proj33", in_channels, proj33, 1);
  add(2, "conv33a", proj33, out33, 3);
  add(2, "conv33b", out33, out33, 3, stride_);
  if (options.proj_pool) add(3, "poolp", in_channels, *options.proj_pool, 1);
}

Variable InceptionBN::forward(const Variable& x) {
  Variables branches{x, x, x,
                     pooltype_ == PoolType::max ? F::max_pooling_2d(x, {3, stride_, 1, false})
                                                : F::average_pooling_2d(x, {3, stride_, 1})};
  for (Unit& unit : units_)
    branches[unit.branch] = F::relu(unit.normalization(unit.convolution(branches[unit.branch])));
  return F::concat(VariableSpan(branches).subspan(static_cast<std::size_t>(units_[0].branch)), 1);
}

void InceptionBN::visit(Visitor& visitor) {
  for (Unit& unit : units_) {
    visitor(unit.name, unit.convolution);
    visitor(std::string(unit.name) + 'n', unit.normalization);
  }
}

DeformableConvolution2D::DeformableConvolution2D(Channels in_channels, std::int64_t out_channels,
                                                 const DeformableConvolutionOptions& options)
    : offset_conv(convolution_from(in_channels,
                                   2 * detail::product(kernel_size("DeformableConvolution2D", options.ksize)),
                                   {options.ksize, options.stride, options.pad, 1, 1, options.offset_nobias,
                                    options.offset_initialW, options.offset_initial_bias})),
      deform_conv(convolution_from(in_channels, out_channels,
                                   {options.ksize, options.stride, options.pad, 1, 1, options.deform_nobias,
                                    options.deform_initialW, options.deform_initial_bias})),
      ksize_(kernel_size("DeformableConvolution2D", options.ksize)),
      stride_(options.stride),
      pad_(options.pad),
      out_channels_(out_channels) {}

Variable DeformableConvolution2D::forward(const Variable& x) {
  const Variable offset = offset_conv(x);
  init_lazy({&deform_conv.W}, detail::join({out_channels_, x.shape()[1]}, ksize_));
  return F::deformable_convolution_2d_sampler(x, offset, deform_conv.W, deform_conv.b, {stride_, pad_});
}

void DeformableConvolution2D::visit(Visitor& visitor) {
  detail::visit_members(visitor, "offset_conv, deform_conv", offset_conv, deform_conv);
}

LocalConvolution2D::LocalConvolution2D(Channels in_channels, std::int64_t out_channels,
                                       const LocalConvolutionOptions& options)
    : W(lazy_parameter("W", by_position(options.initialW))),
      b(companion("b", W, options.initial_bias, !options.nobias)),
      out_channels_(positive("LocalConvolution2D", "out_channels", out_channels)),
      ksize_(kernel_size("LocalConvolution2D", options.ksize)),
      stride_(F::per_axis("LocalConvolution2D", "stride", options.stride, 2, 1)) {
  using detail::any_size;
  expect_shape(W, {detail::join({out_channels, any_size, any_size, any_size}, ksize_)});
  expect_shape(b, {Ints{out_channels, any_size, any_size}});
  if (!in_channels || options.in_size.empty()) return;
  init(detail::join({1, positive("LocalConvolution2D", "in_channels", *in_channels)},
                    F::per_axis("LocalConvolution2D", "in_size", options.in_size, 2, 1)));
}

void LocalConvolution2D::init(const Shape& input) {
  detail::Window window = F::make_window("LocalConvolution2D", 2, ksize_, stride_, 0, 1);
  F::slide_over("LocalConvolution2D", window, input, false);
  const Shape outputs = detail::join(out_channels_, window.output);
  init_lazy({&W}, detail::join(detail::join(outputs, input[1]), ksize_));
  init_lazy({&b}, outputs);
}

Variable LocalConvolution2D::forward(const Variable& x) {
  detail::check_ndim("local_convolution_2d", "x", x.array(), 4);
  init(x.shape());
  return F::local_convolution_2d(x, hooked(W), b, stride_);
}

void LocalConvolution2D::visit(Visitor& visitor) { detail::visit_members(visitor, "W, b", W, b); }

CATENA_DEFINE_LINK(MLPConvolution2D)
CATENA_DEFINE_LINK(Inception)
CATENA_DEFINE_LINK(InceptionBN)
CATENA_DEFINE_LINK(DeformableConvolution2D)
CATENA_DEFINE_LINK(LocalConvolution2D)

}  // namespace catena::links
