// Bilinear sampling at computed points, for spatial transformers and deformable convolutions.
#include <catena/functions/comparison.hpp>
#include <catena/functions/creation.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/padding.hpp>
#include <catena/functions/sampling.hpp>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/nn/window_options.hpp"
#include "functions/numeric/segments.hpp"
#include "kernels/layers/grid_sampling.hpp"

namespace catena::functions {
namespace {

// The two pixels beside each coordinate along one axis, with a new first axis of size 2. A pixel outside the image
// is -1, and a NaN gets pixel 0, so that its weight shows it.
struct Neighbours {
  Neighbours(const Variable& coordinates, std::int64_t size) {
    const Variable bounded = clip(coordinates, -2, static_cast<double>(size) + 1);
    const Array steps = arange(2, bounded.dtype(), bounded.device()).reshape(join(2, ones_list(bounded.ndim())));
    const auto weight = [](E at, E step) { return where(step == 0, 1 - (at - floor(at)), at - floor(at)); };
    const auto pixel = [](E at, E step, E end) {
      const Expr found = where(isnan(at), 0, floor(at) + step);
      return where((found < 0) | (found >= end), -1, found);
    };
    weights = elementwise("sampling_weight", weight, bounded, steps);
    pixels = cast(elementwise("sampling_pixel", pixel, bounded.detach(), steps, size), Dtype::int64);
  }

  Variable weights;
  Variable pixels;
};

// Interpolates the widened x at the pixel coordinates (batch, points), and returns (batch * points, channels).
Variable interpolated(const char* operation, const Variable& x, const Variable& across, const Variable& down) {
  const Shape& shape = x.shape();
  const Neighbours columns(across, shape[3]);
  const Neighbours rows(down, shape[2]);
  const auto corners = [](const Variable& y) { return expand_dims(y, 1); };
  const Array tops = arange(shape[0], {}, x.device()).reshape({shape[0], 1}) * shape[2];
  const Variable pixels = where(corners(rows.pixels < 0) | (columns.pixels < 0), -1,
                                corners((rows.pixels + tops) * shape[3]) + columns.pixels);
  // The four terms of a point come together, so that its sum stays in the cache.
  const auto by_point = [&](const Variable& y) { return flatten(transpose(reshape(y, {4, across.size()}))); };
  const Variable table = reshape(transpose(x, {0, 2, 3, 1}), {shape[0] * shape[2] * shape[3], shape[1]});
  return sparse_product(operation, by_point(corners(rows.weights) * columns.weights),
                        repeat(arange(across.size(), {}, x.device()), 4), by_point(pixels), table, across.size());
}

// The inputs are the widened x and grid.
struct GridSampling {
  static constexpr const char* name = "spatial_transformer_sampler";
  static constexpr Retain retain = retain_inputs;

  static Variables composite(VariableSpan inputs) {
    const Shape& shape = inputs[0].shape();
    const Shape size = sizes_from(inputs[1], 2);
    const std::vector<Variable> unit = separate(reshape(inputs[1], {shape[0], 2, size.total_size()}), 1);
    const auto in_pixels = [](const Variable& at, std::int64_t pixels) {
      return (at + 1) * (static_cast<double>(pixels - 1) / 2);
    };
    const Variable y = interpolated(name, inputs[0], in_pixels(unit[0], shape[3]), in_pixels(unit[1], shape[2]));
    return {transpose(reshape(y, join(join(shape[0], size), shape[1])), {0, 3, 1, 2})};
  }

  // For larger results, the composite's vector kernels and threads make up for its many steps.
  static bool supports(VariableSpan inputs) {
    return has_kernels<GridKernels>(inputs[0]) && inputs[1].size() / 2 * inputs[0].shape()[1] <= 16384;
  }
  static Arrays forward(VariableSpan inputs) {
    return {launch<&GridKernels::sample_grid>("sample_grid", inputs[0].device(), inputs[0].array(), inputs[1].array())};
  }
  static Arrays backward(const BackwardContext& c) {
    const Array gy = c.grad_output().array();
    const auto [gx, ggrid] = launch<&GridKernels::sample_grid_grad>("sample_grid_grad", gy.device(), c.input(0).array(),
                                                                    c.input(1).array(), gy);
    return {gx, ggrid};
  }
};

}  // namespace

Variable spatial_transformer_grid(const Variable& theta, const Ints& output_shape) {
  constexpr const char* name = "spatial_transformer_grid";
  check_floating(name, "theta", theta.array());
  check_ndim(name, "theta", theta.array(), 3);
  check_shape(name, "theta", theta.array(), {theta.shape()[0], 2, 3});
  const Ints size = per_axis(name, "output_shape", output_shape, 2, 1);
  const LinspaceOptions wide{.dtype = accumulator_dtype(theta.dtype()), .device = theta.device()};
  const Array points = allocate(join(3, size), wide.dtype, wide.device);
  points[0] = linspace(-1, 1, size[1], wide);
  points[1] = linspace(-1, 1, size[0], wide).reshape({-1, 1});
  points[2] = 1;
  return as_dtype(reshape(exact_matmul(widened(theta), points.reshape({3, -1})), join({theta.shape()[0], 2}, size)),
                  theta.dtype());
}

Variable spatial_transformer_sampler(const Variable& x, const Variable& grid) {
  constexpr const char* name = GridSampling::name;
  check_floats(name, {{"x", x}, {"grid", grid}});
  check_ndim(name, "x", x.array(), 4);
  check_ndim(name, "grid", grid.array(), 4);
  check_shape(name, "grid", grid.array(), join({x.shape()[0], 2}, sizes_from(grid, 2)));
  return as_dtype(apply_fused(name, GridSampling(), {widened(x), widened(grid)})[0], x.dtype());
}

Variable deformable_convolution_2d_sampler(const Variable& x, const Variable& offset, const Variable& W,
                                           const Variable& b, const DeformableConvolutionOptions& options) {
  constexpr const char* name = "deformable_convolution_2d_sampler";
  check_floats(name, {{"x", x}, {"offset", offset}, {"W", W}, {"b", b}});
  check_ndim(name, "x", x.array(), 4);
  check_ndim(name, "W", W.array(), 4);
  Window window = make_window(name, 2, sizes_from(W, 2), options.stride, options.pad, 1);
  slide_over(name, window, x.shape(), false);
  const std::int64_t batch = x.shape()[0];
  const std::int64_t outputs = W.shape()[0];
  const std::int64_t taps = product(window.size);
  check_shape(name, "W", W.array(), join({outputs, x.shape()[1]}, window.size));
  check_shape(name, "offset", offset.array(), join({batch, 2 * taps}, window.output));
  if (handle_of(b)) check_shape(name, "b", b.array(), {outputs});

  // Each of the two is (batch, out_height, out_width, kh, kw).
  const Variable by_tap = reshape(widened(offset), join(join({batch, 2}, window.size), window.output));
  const std::vector<Variable> moves = separate(transpose(by_tap, {1, 0, 4, 5, 2, 3}));
  const auto coordinates = [&](int axis) {
    const auto along = [&](std::int64_t count, int place) {
      return arange(count, by_tap.dtype(), x.device()).reshape(join(count, ones_list(3 - place)));
    };
    const Array plain =
        along(window.output[axis], axis) * window.stride[axis] + along(window.size[axis], 2 + axis) - window.pad[axis];
    return reshape(moves[axis == 0 ? 1 : 0] + plain, {batch, product(window.output) * taps});
  };
  const std::int64_t depth = taps * x.shape()[1];
  const Variable patches =
      reshape(interpolated(name, widened(x), coordinates(1), coordinates(0)), {batch * product(window.output), depth});
  const Variable y = linear(patches, reshape(transpose(widened(W), {0, 2, 3, 1}), {outputs, depth}), widened(b));
  return as_dtype(transpose(reshape(y, join(join(batch, window.output), outputs)), {0, 3, 1, 2}),
                  is_autocasting() ? y.dtype() : x.dtype());
}

}  // namespace catena::functions
