#include <numbers>

#include "data/images/sampling.hpp"

namespace catena {

using namespace detail;
using namespace detail::images;

Turn::Turn(const ImageSize& size, double degrees)
    : centre_{static_cast<double>(size.height) / 2, static_cast<double>(size.width) / 2},
      sine_(std::sin(std::fmod(degrees, 360) * std::numbers::pi / 180)),
      cosine_(std::cos(std::fmod(degrees, 360) * std::numbers::pi / 180)) {
  if (std::fmod(degrees, 90) != 0) return;
  sine_ = std::round(sine_);  // quarter turns are exact
  cosine_ = std::round(cosine_);
}

namespace transforms {
namespace {

Point centre_of_pixel(std::int64_t y, std::int64_t x) {
  return {static_cast<double>(y) + 0.5, static_cast<double>(x) + 0.5};
}

// The pixels that the filter reaches from a point, as offsets in a plane with their weights. The offset of a pixel
// outside the image is -1.
void find_taps(const Point& point, const ImageSize& size, Interpolation filter,
               std::vector<std::pair<std::int64_t, double>>& taps) {
  const std::int64_t reach = filter == Interpolation::bilinear ? 1 : 2;
  const auto top = static_cast<std::int64_t>(std::floor(point.y + 0.5)) - reach;
  const auto left = static_cast<std::int64_t>(std::floor(point.x + 0.5)) - reach;
  taps.clear();
  for (std::int64_t y = top; y < top + 2 * reach; ++y) {
    for (std::int64_t x = left; x < left + 2 * reach; ++x) {
      const Point centre = centre_of_pixel(y, x);
      const double weight = filter_weight(filter, centre.y - point.y) * filter_weight(filter, centre.x - point.x);
      const bool is_inside = y >= 0 && y < size.height && x >= 0 && x < size.width;
      if (weight != 0) taps.emplace_back(is_inside ? y * size.width + x : -1, weight);
    }
  }
}

}  // namespace

Array rotate(const Array& image, double degrees, const RotateOptions& options) {
  const ImageSize size = size_of("rotate", image);
  if (!std::isfinite(degrees)) fail<ValueError>("rotate: the angle is {} but must be finite", degrees);
  const Turn back(size, -degrees);
  if (options.interpolation == Interpolation::nearest) {
    return pick_pixels(image, size, options.fill, [&](std::int64_t y, std::int64_t x) {
      const Point source = back(centre_of_pixel(y, x));
      return std::pair(static_cast<std::int64_t>(std::floor(source.y)),
                       static_cast<std::int64_t>(std::floor(source.x)));
    });
  }
  check_floating("rotate", "the image", image);
  const Array planes = image.to(Device()).astype(Dtype::float32).contiguous();
  Array result = empty(image.shape());
  const float* const from = planes.span<float>().data();
  float* const to = fresh_span<float>(result).data();
  const auto fill = full({}, options.fill, Dtype::float64).item<double>();
  const std::int64_t area = size.height * size.width;
  std::vector<std::pair<std::int64_t, double>> taps;
  for (std::int64_t pixel = 0; pixel < area; ++pixel) {
    find_taps(back(centre_of_pixel(pixel / size.width, pixel % size.width)), size, options.interpolation, taps);
    for (std::int64_t plane = 0; plane < image.size(); plane += area) {
      double sum = 0;
      for (const auto& [offset, weight] : taps)
        sum += weight * (offset < 0 ? fill : static_cast<double>(from[plane + offset]));
      to[plane + pixel] = static_cast<float>(sum);
    }
  }
  return result.astype(image.dtype()).to(image.device());
}

}  // namespace transforms
}  // namespace catena
