#include "kernels/windows/convolution.hpp"

#include <catena/functions/convolution.hpp>

#include "functions/common.hpp"
#include "functions/nn/window_options.hpp"

namespace catena::functions {
namespace {

// The gradients of `convolve`, `deconvolve` and `weight_grad` are each other, which gives derivatives of every order.
Variable convolve(const char* label, const Window& window, const Variable& x, const Variable& W, const Variable& b);
Variable deconvolve(const char* label, const Window& window, const Variable& y, const Variable& W, const Variable& b);

Variable weight_grad(const Window& window, const Variable& x, const Variable& y) {
  return Operation("convolution_weight_grad", {&x, &y})
      .record(
          convolution_weight_grad(window, x.array(), y.array()), retain_crosswise(x, y),
          [window](BackwardContext& c) { return deconvolve("deconvolution", window, c.input(1), c.grad_output(), {}); },
          [window](BackwardContext& c) { return convolve("convolution", window, c.input(0), c.grad_output(), {}); });
}

Variable bias_grad(BackwardContext& context) {
  const Variable& gy = context.grad_output();
  return sum(gy, {.axis = join(0, part(iota(gy.ndim()), 2, gy.ndim()))});
}

Variable convolve(const char* label, const Window& window, const Variable& x, const Variable& W, const Variable& b) {
  return Operation(label, {&x, &W, &b})
      .as("convolution")
      .with<Window>(window)
      .record(
          convolution(window, x.array(), W.array(), optional_array(b)), retain_crosswise(x, W),
          [window](BackwardContext& c) { return deconvolve("deconvolution", window, c.grad_output(), c.input(1), {}); },
          [window](BackwardContext& c) { return weight_grad(window, c.input(0), c.grad_output()); }, bias_grad);
}

Variable deconvolve(const char* label, const Window& window, const Variable& y, const Variable& W, const Variable& b) {
  Operation operation(label, {&y, &W, &b});
  operation.as("deconvolution").with<Window>(window);
  Array x = convolution_input_grad(window, y.array(), W.array());
  if (b.defined()) add_to_channels(x, b.array());
  return operation.record(
      std::move(x), retain_crosswise(y, W),
      [window](BackwardContext& c) { return convolve("convolution", window, c.grad_output(), c.input(1), {}); },
      [window](BackwardContext& c) { return weight_grad(window, c.grad_output(), c.input(0)); }, bias_grad);
}

template <class Options>
Window checked_window(std::string_view operation, int ndim, const Variable& x, const Variable& W, const Variable& b,
                      const Options& options, bool transposed) {
  check_floating(operation, "x", x.array());
  check_alike(operation, "x", x.array(), "W", W.array());
  check_ndim(operation, "x", x.array(), ndim + 2);
  check_ndim(operation, "W", W.array(), ndim + 2);
  const std::int64_t groups = options.groups;
  if (groups < 1 || groups > std::max<std::int64_t>(W.shape()[0], 1) || W.shape()[0] % groups != 0) {
    fail<ValueError>("{}: groups is {} but must divide the first size of W's shape {}", operation, groups, W.shape());
  }
  const std::int64_t inputs = transposed ? W.shape()[0] : W.shape()[1] * groups;
  const std::int64_t outputs = transposed ? W.shape()[1] * groups : W.shape()[0];
  if (x.shape()[1] != inputs) {
    fail<ShapeError>("{}: x has shape {} but W has shape {}; x must have {} channels", operation, x.shape(), W.shape(),
                     inputs);
  }
  if (handle_of(b)) {
    check_alike(operation, "x", x.array(), "b", b.array());
    check_shape(operation, "b", b.array(), {outputs});
  }
  Window window =
      make_window(operation, ndim, part(W.shape(), 2, ndim + 2), options.stride, options.pad, options.dilate);
  window.groups = groups;
  return window;
}

// Calls `convolve` or `deconvolve`. The fast kernels are for two spatial axes, so a sequence runs as an image of one
// row.
Variable slide(decltype(convolve) function, const char* label, const Window& window, const Variable& x,
               const Variable& W, const Variable& b) {
  if (window.ndim() != 1) return function(label, window, x, W, b);
  return squeeze(function(label, as_one_row(window), expand_dims(x, 2), expand_dims(W, 2), b), 2);
}

Variable convolution_as(const char* label, int ndim, const Variable& x, const Variable& W, const Variable& b,
                        const ConvolutionOptions& options) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return convolution_as(label, ndim, narrow..., options); }, x, W, b);
  Window window = checked_window(label, ndim, x, W, b, options, false);
  slide_over(label, window, x.shape(), options.cover_all);
  return slide(convolve, label, window, x, W, b);
}

Variable deconvolution_as(const char* label, int ndim, const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return deconvolution_as(label, ndim, narrow..., options); }, x, W,
                      b);
  Window window = checked_window(label, ndim, x, W, b, options, true);
  spread_over(label, window, x.shape(), options.outsize, false);
  return slide(deconvolve, label, window, x, W, b);
}

}  // namespace

Variable convolution_1d(const Variable& x, const Variable& W, const Variable& b, const ConvolutionOptions& options) {
  return convolution_as("convolution_1d", 1, x, W, b, options);
}

Variable convolution_2d(const Variable& x, const Variable& W, const Variable& b, const ConvolutionOptions& options) {
  return convolution_as("convolution_2d", 2, x, W, b, options);
}

Variable convolution_3d(const Variable& x, const Variable& W, const Variable& b, const ConvolutionOptions& options) {
  return convolution_as("convolution_3d", 3, x, W, b, options);
}

Variable convolution_nd(const Variable& x, const Variable& W, const Variable& b, const ConvolutionOptions& options) {
  return convolution_as("convolution_nd", spatial_axes("convolution_nd", "W", W.array()), x, W, b, options);
}

Variable deconvolution_1d(const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  return deconvolution_as("deconvolution_1d", 1, x, W, b, options);
}

Variable deconvolution_2d(const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  return deconvolution_as("deconvolution_2d", 2, x, W, b, options);
}

Variable deconvolution_3d(const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  return deconvolution_as("deconvolution_3d", 3, x, W, b, options);
}

Variable deconvolution_nd(const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  return deconvolution_as("deconvolution_nd", spatial_axes("deconvolution_nd", "W", W.array()), x, W, b, options);
}

Variable dilated_convolution_2d(const Variable& x, const Variable& W, const Variable& b,
                                const ConvolutionOptions& options) {
  return convolution_as("dilated_convolution_2d", 2, x, W, b, options);
}

Variable depthwise_convolution_2d(const Variable& x, const Variable& W, const Variable& b,
                                  const DepthwiseConvolutionOptions& options) {
  constexpr const char* name = "depthwise_convolution_2d";
  check_ndim(name, "x", x.array(), 4);
  check_ndim(name, "W", W.array(), 4);
  const std::int64_t channels = W.shape()[1];
  if (x.shape()[1] != channels) {
    fail<ShapeError>("{}: x has shape {} but W has shape {}; x must have {} channels", name, x.shape(), W.shape(),
                     channels);
  }
  const Variable grouped = reshape(swapaxes(W, 0, 1), join({channels * W.shape()[0], 1}, sizes_from(W, 2)));
  return convolution_as(name, 2, x, grouped, b, {.stride = options.stride, .pad = options.pad, .groups = channels});
}

}  // namespace catena::functions
