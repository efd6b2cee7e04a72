#pragma once

#include <catena/autograd/variable.hpp>

// Layers that read images (batch, channels, height, width) at other places than a convolution does. `stride`, `pad`,
// `ksize` and `dilate` are each one number, or a height and a width.
namespace catena::functions {

/// The points (batch, 2, height, width) that the affine maps theta (batch, 2, 3) make of an even grid over [-1, 1].
/// Channel 0 is the horizontal coordinate. `output_shape` is the height and the width.
Variable spatial_transformer_grid(const Variable& theta, const Ints& output_shape);

/// Interpolates x bilinearly at the points of `grid` (batch, 2, out_height, out_width), where -1 and 1 are the centres
/// of the outermost pixels. Beyond them the image is zero. Both arguments get gradients.
Variable spatial_transformer_sampler(const Variable& x, const Variable& grid);

/// Options for `deformable_convolution_2d_sampler`.
struct DeformableConvolutionOptions {
  /// The step between neighbouring positions of the kernel.
  Ints stride = 1;
  /// The zero padding on both sides of each spatial axis.
  Ints pad = 0;
};

/// A convolution whose taps are moved by `offset` (batch, 2 * kh * kw, out_height, out_width), in pixels. The first
/// half of its channels is horizontal. W is (out_channels, channels, kh, kw), and the optional b is (out_channels).
Variable deformable_convolution_2d_sampler(const Variable& x, const Variable& offset, const Variable& W,
                                           const Variable& b = {}, const DeformableConvolutionOptions& options = {});

/// A locally connected layer: a convolution with other weights at each position. W is (out_channels, out_height,
/// out_width, channels, kh, kw), and the optional b is (out_channels, out_height, out_width).
Variable local_convolution_2d(const Variable& x, const Variable& W, const Variable& b = {}, const Ints& stride = 1);

/// Options for `shift`.
struct ShiftOptions {
  /// The odd size of the window of directions.
  Ints ksize = 3;
  /// The pixels from one direction to the next.
  Ints dilate = 1;
};

/// Divides the channels evenly among the positions of a window, and moves each group by the offset of its position.
/// The channels that are left over stay in place. Zeros enter at the edges.
Variable shift(const Variable& x, const ShiftOptions& options = {});

/// How `grid_sample` interpolates between pixels. `nearest` rounds a tie to the even pixel.
enum class GridMode : std::uint8_t { linear, nearest, cubic };
/// What `grid_sample` reads outside the image: zeros, the nearest pixel of the border, or a mirror image.
enum class GridPadding : std::uint8_t { zeros, border, reflection };

/// Options for `grid_sample`.
struct GridSampleOptions {
  /// The interpolation method.
  GridMode mode = GridMode::linear;
  /// What lies outside the image.
  GridPadding padding = GridPadding::zeros;
  /// Whether -1 and 1 are the centres of the outermost pixels. If false, they are the outer edges of those.
  bool align_corners = false;
};

/// Interpolates x (batch, channels, sizes...) at the points of `grid` (batch, output sizes..., axes), and returns
/// (batch, channels, output sizes...). As in PyTorch, a point's coordinates run from -1 to 1 over the image, and the
/// first belongs to the last axis. Both arguments get gradients.
Variable grid_sample(const Variable& x, const Variable& grid, const GridSampleOptions& options = {});

}  // namespace catena::functions
