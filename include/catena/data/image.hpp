#pragma once

#include <catena/core/array.hpp>
#include <optional>
#include <string>
#include <vector>

// An image is a floating-point array (channels, height, width), with values from 0 to 1.
namespace catena {

/// Its value is the number of channels.
enum class ImageMode : std::uint8_t { grey = 1, rgb = 3, rgba = 4 };

/// For `read_image`.
struct ImageOptions {
  /// The channels to convert to.
  ImageMode mode = ImageMode::rgb;
  /// The grey that shows through transparent pixels, in the modes without alpha.
  double background = 1;
  /// Lets a JPEG be decoded at a half, a quarter or an eighth of its size, which is much faster, as long as both sides
  /// keep at least this length.
  std::optional<std::int64_t> min_side = {};
  /// A larger image is refused before it is decoded.
  std::int64_t max_pixels = std::int64_t{1} << 28;
};

/// A JPEG or PNG file as float32, turned upright as its EXIF data say. The content tells the format.
Array read_image(const std::string& path, const ImageOptions& options = {});

/// Writes a PNG file with 8 bits. The image has 1, 3 or 4 channels, or only two axes. Values are clipped.
void write_image(const std::string& path, const Array& image);

/// For `write_image_sheet`.
struct ImageSheetOptions {
  /// By default the sheet is about square.
  std::optional<std::int64_t> columns = {};
  /// A text under each image. These two need an SVG file.
  std::vector<std::string> captions = {};
  /// The positions of the images that get a red frame and caption.
  std::vector<std::int64_t> marked = {};
};

/// Writes a batch of images side by side, as a .png or an .svg file.
void write_image_sheet(const std::string& path, const Array& images, const ImageSheetOptions& options = {});

}  // namespace catena
