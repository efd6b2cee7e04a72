#include <algorithm>
#include <catena/core/creation.hpp>
#include <catena/data/transforms.hpp>
#include <cmath>

#include "array/storage.hpp"
#include "data/images/sampling.hpp"

namespace catena::transforms {

using namespace detail;
using namespace detail::images;

namespace {

// Resizes along the height only. Each new row is a weighted sum of whole rows, which vectorizes well. When it shrinks
// an image, the filter widens, to avoid aliasing.
Array resize_rows(const Array& planes, std::int64_t height, Interpolation interpolation) {
  const Shape& shape = planes.shape();
  if (shape[1] == height) return planes;
  const Array source = planes.contiguous();
  Array result = zeros({shape[0], height, shape[2]});
  const float* const from = source.span<float>().data();
  float* const to = fresh_span<float>(result).data();
  const std::int64_t width = shape[2];
  const double ratio = static_cast<double>(shape[1]) / static_cast<double>(height);
  const double stretch = std::max(ratio, 1.0);
  const double reach = stretch * (interpolation == Interpolation::bilinear ? 1 : 2);
  std::vector<double> weights;
  for (std::int64_t y = 0; y < height; ++y) {
    const double center = (static_cast<double>(y) + 0.5) * ratio;
    const std::int64_t first = std::max<std::int64_t>(std::lround(center - reach), 0);
    const std::int64_t last = std::min<std::int64_t>(std::lround(center + reach), shape[1]);
    double total = 0;
    weights.clear();
    for (std::int64_t row = first; row < last; ++row)
      total += weights.emplace_back(filter_weight(interpolation, (static_cast<double>(row) + 0.5 - center) / stretch));
    for (std::int64_t plane = 0; plane < shape[0]; ++plane) {
      float* const target = to + (plane * height + y) * width;
      for (std::int64_t row = first; row < last; ++row) {
        const auto weight = static_cast<float>(weights[static_cast<std::size_t>(row - first)] / total);
        const float* const values = from + (plane * shape[1] + row) * width;
        for (std::int64_t x = 0; x < width; ++x) target[x] += weight * values[x];
      }
    }
  }
  return result;
}

}  // namespace

Array resize(const Array& image, const Ints& size, Interpolation interpolation) {
  const ImageSize own = size_of("resize", image);
  const ImageSize wanted = wanted_size("resize", size);
  if (interpolation == Interpolation::nearest) {
    return pick_pixels(image, wanted, 0, [&](std::int64_t y, std::int64_t x) {
      return std::pair((2 * y + 1) * own.height / (2 * wanted.height), (2 * x + 1) * own.width / (2 * wanted.width));
    });
  }
  check_floating("resize", "the image", image);
  const Array planes = image.to(Device()).astype(Dtype::float32).reshape({-1, own.height, own.width});
  const Array turned = resize_rows(planes, wanted.height, interpolation).transpose({0, 2, 1});
  return resize_rows(turned, wanted.width, interpolation)
      .transpose({0, 2, 1})
      .contiguous()
      .reshape(with_size(image.shape(), wanted))
      .astype(image.dtype())
      .to(image.device());
}

}  // namespace catena::transforms
