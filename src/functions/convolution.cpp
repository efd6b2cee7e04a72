#include "core/convolution.hpp"

#include <catena/functions/convolution.hpp>

#include "core/window.hpp"
#include "functions/common.hpp"
#include "functions/window_options.hpp"

namespace catena::functions {
namespace {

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
      .record(
          convolution(window, x.array(), W.array(), optional_array(b)), retain_crosswise(x, W),
          [window](BackwardContext& c) { return deconvolve("deconvolution", window, c.grad_output(), c.input(1), {}); },
          [window](BackwardContext& c) { return weight_grad(window, c.input(0), c.grad_output()); }, bias_grad);
}

Variable deconvolve(const char* label, const Window& window, const Variable& y, const Variable& W, const Variable& b) {
  Operation operation(label, {&y, &W, &b});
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
  if (b.handle()) {
    check_alike(operation, "x", x.array(), "b", b.array());
    check_shape(operation, "b", b.array(), {outputs});
  }
  Window window =
      make_window(operation, ndim, part(W.shape(), 2, ndim + 2), options.stride, options.pad, options.dilate);
  window.groups = groups;
  return window;
}

}  // namespace

Variable convolution_2d(const Variable& x, const Variable& W, const Variable& b, const ConvolutionOptions& options) {
  constexpr const char* name = "convolution_2d";
  Window window = checked_window(name, 2, x, W, b, options, false);
  slide_over(name, window, x.shape(), options.cover_all);
  return convolve(name, window, x, W, b);
}

Variable deconvolution_2d(const Variable& x, const Variable& W, const Variable& b,
                          const DeconvolutionOptions& options) {
  constexpr const char* name = "deconvolution_2d";
  Window window = checked_window(name, 2, x, W, b, options, true);
  window.output = part(x.shape(), 2, x.ndim());
  if (!options.outsize.empty()) window.input = per_axis(name, "outsize", options.outsize, window.ndim(), 1);
  for (int axis = 0; axis < window.ndim(); ++axis) {
    const std::int64_t size = window.output[axis];
    if (options.outsize.empty()) {
      window.input.push_back((size - 1) * window.stride[axis] + reach(window, axis) - 2 * window.pad[axis]);
    }
    const auto fits = [&](bool cover_all) {
      return count_positions(window, axis, window.input[axis], cover_all) == size;
    };
    if (size == 0 || window.input[axis] < 1 || (!fits(false) && !fits(true))) {
      fail<ShapeError>(
          "{}: x has shape {}, which no convolution of size {}, stride {} and pad {} makes of an output size of {}",
          name, x.shape(), window.size, window.stride, window.pad, window.input[axis]);
    }
  }
  return deconvolve(name, window, x, W, b);
}

}  // namespace catena::functions
