#pragma once

#include <catena/autograd/variable.hpp>

// Rearranging images, which are (batch, channels, height, width).
namespace catena::functions {

/// Turns `r * r` groups of channels into blocks of r by r pixels, and back.
Variable depth2space(const Variable& x, std::int64_t r);
Variable space2depth(const Variable& x, std::int64_t r);

struct Im2colOptions {
  Ints ksize = {};
  Ints stride = 1;
  Ints pad = 0;
  Ints dilate = 1;
  bool cover_all = false;
};

/// The patches that a convolution would see, as (batch, channels * kh * kw, out height, out width).
Variable im2col(const Variable& x, const Im2colOptions& options);

enum class ResizeMode : std::uint8_t { bilinear, nearest };

struct ResizeOptions {
  ResizeMode mode = ResizeMode::bilinear;
  /// Whether the centres of the corner pixels stay in place, or else the image's edges. Only for `bilinear`.
  bool align_corners = true;
};

Variable resize_images(const Variable& x, const Ints& output_shape, const ResizeOptions& options = {});

}  // namespace catena::functions
