#pragma once

#include <catena/data/image.hpp>
#include <csetjmp>
#include <string_view>

// The JPEG and PNG codecs. Their errors name the cause but not the file.
namespace catena::detail::images {

struct Pixels {
  /// The shape is (height, width, channels), with grey or RGB and perhaps alpha. The dtype is uint8, or int16 that
  /// holds the bits of uint16.
  Array samples = {};
  /// The EXIF orientation, from 1 to 8.
  int orientation = 1;
};

/// Like `read_image`, for the bytes of a file. Its errors call the file `name`.
Array image_from_bytes(std::string_view bytes, std::string_view name, const ImageOptions& options);

Pixels decode_jpeg(std::string_view bytes, const ImageOptions& options);
Pixels decode_png(std::string_view bytes, const ImageOptions& options);
std::string encode_png(const Array& image);

/// Reads the orientation from the TIFF structure of EXIF data. Returns 1 (upright) if it cannot be read.
int exif_orientation(std::string_view tiff);
void check_pixel_count(std::int64_t height, std::int64_t width, const ImageOptions& options);

/// Runs `call`, and returns false if it jumped to `target`. libjpeg and libpng report errors with longjmp, so `call`
/// must have no local variable with a destructor.
template <class Call>
[[gnu::noinline]] bool runs_without_jump(std::jmp_buf& target, const Call& call) {
  if (setjmp(target) != 0) return false;
  call();
  return true;
}

}  // namespace catena::detail::images
