#pragma once

#include <catena/core/creation.hpp>
#include <catena/core/random.hpp>
#include <catena/data/transforms.hpp>
#include <cmath>
#include <cstring>

#include "array/storage.hpp"
#include "data/images/image_size.hpp"

// What the transforms share: how they sample pixels, and how they draw their choices.
namespace catena::detail::images {

/// Returns numbers that are uniform in [0, 1).
inline std::vector<double> draws(std::int64_t count) {
  return random::uniform({count}, {.dtype = Dtype::float64}).to_vector<double>();
}

/// The weight of a pixel at that distance, for the bilinear and the bicubic filter.
inline double filter_weight(transforms::Interpolation interpolation, double distance) {
  const double x = std::abs(distance);
  if (interpolation == transforms::Interpolation::bilinear) return std::max(1 - x, 0.0);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;  // Keys' cubic with a = -0.5
  return x < 2 ? ((-0.5 * x + 2.5) * x - 4) * x + 2 : 0;
}

/// Returns an image of any dtype whose pixel (y, x) is a copy of the pixel at `source(y, x)`, or `fill` if that lies
/// outside the image.
template <class Source>
Array pick_pixels(const Array& image, const ImageSize& size, Scalar fill, const Source& source) {
  const ImageSize own = size_of("resize", image);
  const Array planes = image.to(Device()).contiguous();
  const Array result = full(with_size(image.shape(), size), fill, image.dtype()).copy();
  const std::int64_t bytes = itemsize(image.dtype());
  const std::int64_t count = image.size() / (own.height * own.width);
  const auto* const from = host_bytes(planes);
  auto* const to = host_bytes(result);
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x) {
      const auto [row, column] = source(y, x);
      if (row < 0 || row >= own.height || column < 0 || column >= own.width) continue;
      for (std::int64_t plane = 0; plane < count; ++plane) {
        std::memcpy(to + ((plane * size.height + y) * size.width + x) * bytes,
                    from + ((plane * own.height + row) * own.width + column) * bytes, static_cast<std::size_t>(bytes));
      }
    }
  }
  return result.to(image.device());
}

/// A position in pixels, on which the image's top left corner is (0, 0) and its first pixel's centre (0.5, 0.5).
struct Point {
  double y;
  double x;
};

/// A counterclockwise rotation about the centre of an image.
class Turn {
 public:
  Turn(const ImageSize& size, double degrees);
  Point operator()(const Point& point) const {
    const Point arm{point.y - centre_.y, point.x - centre_.x};
    return {centre_.y + cosine_ * arm.y - sine_ * arm.x, centre_.x + sine_ * arm.y + cosine_ * arm.x};
  }

 private:
  Point centre_;
  double sine_;
  double cosine_;
};

}  // namespace catena::detail::images
