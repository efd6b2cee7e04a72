#pragma once

#include <catena/data/image.hpp>
#include <csetjmp>
#include <string_view>

// Errors name the cause but not the file.
namespace catena::detail::images {

struct Pixels {
  /// (height, width, channels): grey or RGB, and perhaps alpha. It is uint8, or else int16 with the bits of uint16.
  Array samples = {};
  /// EXIF's, from 1 to 8.
  int orientation = 1;
};

Pixels decode_jpeg(std::string_view bytes, const ImageOptions& options);
Pixels decode_png(std::string_view bytes, const ImageOptions& options);
std::string encode_png(const Array& image);

/// From the TIFF structure of EXIF data. What cannot be read counts as upright.
int exif_orientation(std::string_view tiff);
void check_pixel_count(std::int64_t height, std::int64_t width, const ImageOptions& options);

/// Both libraries report an error by a jump, so `call` must have no local with a destructor.
template <class Call>
[[gnu::noinline]] bool runs_without_jump(std::jmp_buf& target, const Call& call) {
  if (setjmp(target) != 0) return false;
  call();
  return true;
}

}  // namespace catena::detail::images
