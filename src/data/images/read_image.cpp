#include <catena/core/creation.hpp>
#include <limits>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "data/images/codecs.hpp"
#include "platform/whole_file.hpp"

namespace catena {
namespace detail::images {
namespace {

template <class Stored>
Array to_planes(const Array& samples, const ImageOptions& options) {
  using Sample = std::make_unsigned_t<Stored>;
  const Shape& shape = samples.shape();
  const std::int64_t count = shape[0] * shape[1];
  const std::int64_t channels = shape[2];
  Array planes = empty({static_cast<int>(options.mode), shape[0], shape[1]});
  const Stored* const first = samples.span<Stored>().data();
  const auto sample = [&](std::int64_t pixel, std::int64_t channel) {
    return static_cast<float>(static_cast<Sample>(first[pixel * channels + channel])) /
           std::numeric_limits<Sample>::max();
  };
  const auto fill = [out = fresh_span<float>(planes).data(), count](std::int64_t plane, const auto& value_at) {
    for (std::int64_t pixel = 0; pixel < count; ++pixel)
      out[plane * count + pixel] = value_at(pixel, out[plane * count + pixel]);
  };

  const bool has_alpha = channels % 2 == 0;
  const auto background = static_cast<float>(options.background);
  for (std::int64_t plane = 0; plane < planes.shape()[0]; ++plane) {
    if (plane == 3) {
      fill(plane, [&](std::int64_t i, const float&) { return has_alpha ? sample(i, channels - 1) : 1.0F; });
    } else if (options.mode == ImageMode::grey && channels >= 3) {
      fill(plane, [&](std::int64_t i, const float&) {
        return 0.299F * sample(i, 0) + 0.587F * sample(i, 1) + 0.114F * sample(i, 2);
      });
    } else {
      fill(plane, [&](std::int64_t i, const float&) { return sample(i, channels >= 3 ? plane : 0); });
    }
    if (!has_alpha || options.mode == ImageMode::rgba) continue;
    fill(plane, [&](std::int64_t i, float colour) {
      const float alpha = sample(i, channels - 1);
      return alpha * colour + (1 - alpha) * background;
    });
  }
  return planes;
}

// Applies the EXIF orientation. Orientations 5 to 8 are 1 to 4 after a transposition.
Array upright(const Pixels& pixels) {
  const Array turned = pixels.orientation > 4 ? pixels.samples.transpose({1, 0, 2}) : pixels.samples;
  const int flips = (pixels.orientation - 1) % 4;
  return turned[{Slice{.step = flips >= 2 ? -1 : 1}, Slice{.step = flips == 1 || flips == 2 ? -1 : 1}}].contiguous();
}

Pixels decode_image(std::string_view bytes, const ImageOptions& options) {
  if (bytes.starts_with("\xff\xd8")) return decode_jpeg(bytes, options);
  if (bytes.starts_with("\x89PNG")) return decode_png(bytes, options);
  throw FileError(bytes.empty() ? "the file is empty" : "it is neither a JPEG nor a PNG file");
}

}  // namespace

void check_pixel_count(std::int64_t height, std::int64_t width, const ImageOptions& options) {
  if (height * width > options.max_pixels)
    fail<FileError>("it has {} x {} pixels, and max_pixels is {}", width, height, options.max_pixels);
}

Array image_from_bytes(std::string_view bytes, std::string_view name, const ImageOptions& options) try {
  const Array samples = upright(decode_image(bytes, options));
  return samples.dtype() == Dtype::uint8 ? to_planes<std::uint8_t>(samples, options)
                                         : to_planes<std::int16_t>(samples, options);
} catch (const FileError& error) {
  fail<FileError>("cannot read the image '{}': {}", name, error.message());
}

}  // namespace detail::images

Array read_image(const std::string& path, const ImageOptions& options) {
  return detail::images::image_from_bytes(detail::read_whole_file(path), path, options);
}

}  // namespace catena
