#pragma once

#include <catena/autograd/variable.hpp>

// Rearranging images, which are (batch, channels, height, width).
namespace catena::functions {

///@{
/// Turns `r * r` groups of channels into blocks of r by r pixels, and back.
Variable depth2space(const Variable& x, std::int64_t r);
Variable space2depth(const Variable& x, std::int64_t r);
///@}

/// For `im2col`.
struct Im2colOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// The step between windows.
  Ints stride = 1;
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// The step between the taps of a window.
  Ints dilate = 1;
  /// Adds a last position where one is needed to reach every input element.
  bool cover_all = false;
};

/// The patches that a convolution would see, as (batch, channels * kh * kw, out height, out width).
Variable im2col(const Variable& x, const Im2colOptions& options);

/// How a pixel is made from its neighbours.
enum class ResizeMode : std::uint8_t { bilinear, nearest };

/// For `resize_images`.
struct ResizeOptions {
  /// The interpolation.
  ResizeMode mode = ResizeMode::bilinear;
  /// Whether the centres of the corner pixels stay in place, or else the image's edges. Only for `bilinear`.
  bool align_corners = true;
};

/// To the given height and width.
Variable resize_images(const Variable& x, const Ints& output_shape, const ResizeOptions& options = {});

}  // namespace catena::functions
