#pragma once

#include <catena/core/array.hpp>
#include <vector>

// Changes to an image, whose last two axes are height and width. A size is {height, width}, or one number for both.
// Crops and flips return views where they can. The random ones draw from the default generator, which an iterator sets
// anew for each example.
namespace catena::transforms {

/// The middle part of that size.
Array center_crop(const Array& image, const Ints& size);

/// For `random_crop`.
struct RandomCropOptions {
  /// A border that is added on all sides first.
  std::int64_t pad = 0;
  /// The value of that border.
  Scalar fill = 0;
};

/// A part of that size, from anywhere.
Array random_crop(const Array& image, const Ints& size, const RandomCropOptions& options = {});

/// For `flip` and `random_flip`.
struct FlipOptions {
  /// Swaps left and right.
  bool horizontal = true;
  /// Swaps top and bottom.
  bool vertical = false;
};

/// Mirrors an image.
Array flip(const Array& image, const FlipOptions& options = {});
/// Each chosen flip happens half of the time.
Array random_flip(const Array& image, const FlipOptions& options = {});

/// How a pixel is made from its neighbours.
enum class Interpolation : std::uint8_t { bilinear, bicubic };

/// It averages when it shrinks, as Pillow does. The image must be floating-point, and the work is done in float32.
Array resize(const Array& image, const Ints& size, Interpolation interpolation = Interpolation::bilinear);
/// Resizes the shorter side to `side`, and the other in proportion.
Array scale(const Array& image, std::int64_t side, Interpolation interpolation = Interpolation::bilinear);

/// For `random_resized_crop`.
struct RandomResizedCropOptions {
  /// The smallest share of the image's area.
  double min_area = 0.08;
  /// How many times as long as the other one side may be.
  double max_aspect = 4.0 / 3;
  /// As for `resize`.
  Interpolation interpolation = Interpolation::bilinear;
};

/// Resizes a part of random area, aspect and place.
Array random_resized_crop(const Array& image, const Ints& size, const RandomResizedCropOptions& options = {});

/// (image - mean) / stddev, with one number or one for each channel.
Array normalize(const Array& image, const std::vector<double>& mean, const std::vector<double>& stddev);

}  // namespace catena::transforms
