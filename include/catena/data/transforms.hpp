#pragma once

#include <catena/core/array.hpp>
#include <utility>
#include <vector>

// Changes to an image, whose last two axes are height and width. A size is {height, width}, or one number for both.
// Crops and flips return views where they can. The random ones draw from the default generator, which an iterator sets
// anew for each example.
namespace catena::transforms {

/// Crops the centre of an image (..., height, width) to `size`, which is `{height, width}` or one number for both. It
/// returns a view. Throws a ShapeError if the image is smaller.
Array center_crop(const Array& image, const Ints& size);

/// Options for `random_crop`.
struct RandomCropOptions {
  /// The width of a border that is added on all four sides before cropping.
  std::int64_t pad = 0;
  /// The value that fills the border.
  Scalar fill = 0;
};

/// Crops an image (..., height, width) at a uniformly random position to `size`, which is `{height, width}` or one
/// number for both. Throws a ShapeError if the padded image is smaller.
Array random_crop(const Array& image, const Ints& size, const RandomCropOptions& options = {});

/// Options for `flip` and `random_flip`.
struct FlipOptions {
  /// Whether left and right are swapped.
  bool horizontal = true;
  /// Whether top and bottom are swapped.
  bool vertical = false;
};

/// Returns a mirrored view of an image (..., height, width).
Array flip(const Array& image, const FlipOptions& options = {});
/// Returns a view of an image (..., height, width) in which each enabled flip is applied with probability 0.5.
Array random_flip(const Array& image, const FlipOptions& options = {});

/// The interpolation filter for resizing and rotating. `nearest` copies the pixel whose centre is closest, so it makes
/// no new values and suits any dtype.
enum class Interpolation : std::uint8_t { bilinear, bicubic, nearest };

/// Resizes an image (..., height, width) to `size`, which is `{height, width}` or one number for both. Filters other
/// than `nearest` need a floating-point image, antialias when they shrink it, as Pillow's do, and compute in float32.
Array resize(const Array& image, const Ints& size, Interpolation interpolation = Interpolation::bilinear);
/// Resizes an image (..., height, width) so that its shorter side has `side` pixels, keeping the aspect ratio.
Array scale(const Array& image, std::int64_t side, Interpolation interpolation = Interpolation::bilinear);

/// Options for `random_resized_crop`.
struct RandomResizedCropOptions {
  /// The smallest fraction of the image's area that is drawn for the crop. The largest is 1.
  double min_area = 0.08;
  /// The largest ratio of the crop's longer side to its shorter side.
  double max_aspect = 4.0 / 3;
  /// The interpolation filter that resizes the crop.
  Interpolation interpolation = Interpolation::bilinear;
};

/// Crops an image (..., height, width) at a random position, and resizes the crop to `size`. The area is drawn
/// uniformly and the aspect ratio log-uniformly. A crop that would not fit keeps its aspect ratio and shrinks.
Array random_resized_crop(const Array& image, const Ints& size, const RandomResizedCropOptions& options = {});

/// Options for `rotate` and `random_rotation`.
struct RotateOptions {
  /// The filter that samples the image between its pixels.
  Interpolation interpolation = Interpolation::bilinear;
  /// The value of the corners that come into view.
  Scalar fill = 0;
};

/// Rotates an image (..., height, width) counterclockwise about its centre, and keeps its size.
Array rotate(const Array& image, double degrees, const RotateOptions& options = {});
/// Rotates an image by an angle that is drawn uniformly from `-max_degrees` to `max_degrees`.
Array random_rotation(const Array& image, double max_degrees, const RotateOptions& options = {});

/// An image with its segmentation mask, its bounding boxes or both. Each method is the transform of that name, and
/// changes all three by the same random choice.
///
///     const auto [x, t, boxes, fill] = Annotated{image, mask}.random_resized_crop(128).random_flip();
struct Annotated {
  /// The image, (..., height, width).
  Array image;
  /// An optional mask of any dtype, with the image's height and width. It is always sampled by nearest neighbour.
  Array mask = {};
  /// Optional floating-point boxes (count, 4), each of which is top, left, bottom and right in pixels. A box is clipped
  /// to the image. One that has left the image stays in its row, with an area of 0. A rotated box becomes the box
  /// around its corners.
  Array boxes = {};
  /// The mask's value where padding or a rotation adds pixels. Use -1 to make a loss ignore them.
  Scalar mask_fill = 0;

  ///@{
  /// Returns the transformed image, mask and boxes.
  Annotated center_crop(const Ints& size) const;
  Annotated random_crop(const Ints& size, const RandomCropOptions& options = {}) const;
  Annotated flip(const FlipOptions& options = {}) const;
  Annotated random_flip(const FlipOptions& options = {}) const;
  Annotated resize(const Ints& size, Interpolation interpolation = Interpolation::bilinear) const;
  Annotated scale(std::int64_t side, Interpolation interpolation = Interpolation::bilinear) const;
  Annotated random_resized_crop(const Ints& size, const RandomResizedCropOptions& options = {}) const;
  Annotated rotate(double degrees, const RotateOptions& options = {}) const;
  Annotated random_rotation(double max_degrees, const RotateOptions& options = {}) const;
  ///@}
};

/// Options for `adjust_color`, which applies them in this order. The defaults change nothing.
struct AdjustColorOptions {
  /// The factor on all values.
  double brightness = 1;
  /// The factor on each value's distance from the image's mean grey.
  double contrast = 1;
  /// The factor on each value's distance from its pixel's grey.
  double saturation = 1;
  /// The shift of the hue, in turns of the colour wheel.
  double hue = 0;
};

/// Changes the colours of a floating-point image (channels, height, width) with 1 or 3 channels. The values are clipped
/// to [0, 1] after each change. Saturation and hue leave a grey image as it is.
Array adjust_color(const Array& image, const AdjustColorOptions& options);

/// Options for `color_jitter`.
struct ColorJitterOptions {
  ///@{
  /// The factor is drawn uniformly from `max(0, 1 - amount)` to `1 + amount`.
  double brightness = 0.4;
  double contrast = 0.4;
  double saturation = 0.4;
  ///@}
  /// The shift is drawn uniformly from `-hue` to `hue`, which is at most 0.5.
  double hue = 0;
};

/// Calls `adjust_color` with random amounts.
Array color_jitter(const Array& image, const ColorJitterOptions& options = {});

/// Mixup (Zhang et al., 2018): blends each example of a batch with a random other one, and their targets likewise. One
/// weight for the batch is drawn from Beta(alpha, alpha). x and the targets are floating-point arrays (batch, ...), so
/// pass labels through `F::one_hot` first. Returns the blended x and targets.
std::pair<Array, Array> mixup(const Array& x, const Array& targets, double alpha = 0.2);

/// Returns `(image - mean) / stddev` for a floating-point image (..., channels, height, width). `mean` and `stddev`
/// each hold one number, or one per channel.
Array normalize(const Array& image, const std::vector<double>& mean, const std::vector<double>& stddev);

}  // namespace catena::transforms
