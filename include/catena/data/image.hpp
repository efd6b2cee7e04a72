#pragma once

#include <catena/core/array.hpp>
#include <optional>
#include <string>
#include <vector>

// An image is a floating-point array (channels, height, width), with values from 0 to 1.
namespace catena {

/// The colour channels of an image. Each enumerator's value is its number of channels.
enum class ImageMode : std::uint8_t { grey = 1, rgb = 3, rgba = 4 };

/// Options for `read_image`.
struct ImageOptions {
  /// The channels that the image is converted to.
  ImageMode mode = ImageMode::rgb;
  /// The grey level, from 0 (black) to 1 (white), that shows through transparent pixels in the modes without alpha.
  double background = 1;
  /// If set, a JPEG may be decoded at a half, a quarter or an eighth of its size, which is much faster, as long as both
  /// sides keep at least this many pixels.
  std::optional<std::int64_t> min_side = {};
  /// The largest number of pixels that is accepted. A larger image is a FileError before it is decoded.
  std::int64_t max_pixels = std::int64_t{1} << 28;
};

/// Reads a JPEG or PNG file as a float32 array (channels, height, width) with values from 0 to 1, turned upright as its
/// EXIF orientation says. The format is detected from the content. Throws a FileError if the file cannot be decoded.
Array read_image(const std::string& path, const ImageOptions& options = {});

/// Writes an image as an 8-bit PNG file, whose name must end in ".png". The image is (channels, height, width) with 1,
/// 3 or 4 channels, or (height, width). Values are clipped to [0, 1].
void write_image(const std::string& path, const Array& image);

namespace detail {
/// Returns the bytes of the file that `write_image` would write. `operation` names the caller in errors.
std::string png_of(std::string_view operation, const Array& image);
}  // namespace detail

/// Options for `write_image_sheet`.
struct ImageSheetOptions {
  /// The number of images per row. By default the sheet is about square.
  std::optional<std::int64_t> columns = {};
  /// A caption for each image, or none at all. Captions need an SVG file.
  std::vector<std::string> captions = {};
  /// The indices of the images that get a red frame and a red caption. Marks need an SVG file.
  std::vector<std::int64_t> marked = {};
};

/// Writes a batch of images as a grid, to a .png or an .svg file. The batch is (count, channels, height, width) with 1,
/// 3 or 4 channels, or (count, height, width).
void write_image_sheet(const std::string& path, const Array& images, const ImageSheetOptions& options = {});

}  // namespace catena
