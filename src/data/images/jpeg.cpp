// clang-format off
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <array>
#include <catena/core/creation.hpp>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/immovable.hpp"
#include "data/images/codecs.hpp"

namespace catena::detail::images {
namespace {

class JpegReader : Immovable {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    info_.err = jpeg_std_error(&errors_);
    info_.client_data = &jump_;
    errors_.error_exit = [](j_common_ptr info) { std::longjmp(*static_cast<std::jmp_buf*>(info->client_data), 1); };
    // After these warnings libjpeg would go on with invented pixels.
    errors_.emit_message = [](j_common_ptr info, int level) {
      const int code = info->err->msg_code;
      if (level < 0 &&
          (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC))
        info->err->error_exit(info);
    };
  }
  ~JpegReader() { jpeg_destroy_decompress(&info_); }

  Pixels read(const ImageOptions& options) {
    if (bytes_.size() > UINT32_MAX) throw FileError("it is larger than 4 GB");
    run([&] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes_.data()),
                   static_cast<std::uint32_t>(bytes_.size()));
      jpeg_save_markers(&info_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&info_, TRUE);
    });
    check_pixel_count(info_.image_height, info_.image_width, options);
    const JDIMENSION side = std::min(info_.image_height, info_.image_width);
    while (options.min_side && info_.scale_denom < 8 && side / (2 * info_.scale_denom) >= *options.min_side)
      info_.scale_denom *= 2;
    run([&] { jpeg_start_decompress(&info_); });

    const Array samples = empty({info_.output_height, info_.output_width, info_.output_components}, Dtype::uint8);
    std::uint8_t* const first = fresh_span<std::uint8_t>(samples).data();
    const std::int64_t row_bytes = samples.shape()[1] * samples.shape()[2];
    run([&] {
      while (info_.output_scanline < info_.output_height) {
        JSAMPROW row = first + info_.output_scanline * row_bytes;
        jpeg_read_scanlines(&info_, &row, 1);
      }
    });
    return {info_.out_color_space == JCS_CMYK ? inks_to_rgb(samples) : samples, orientation()};
  }

 private:
  template <class Call>
  void run(const Call& call) {
    if (runs_without_jump(jump_, call)) return;
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info_), message.data());
    throw FileError(message.data());
  }

  int orientation() const {
    constexpr std::string_view signature("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = info_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(signature)) return exif_orientation(data.substr(signature.size()));
    }
    return 1;
  }

  // Converts CMYK to RGB. Adobe's programs store CMYK inverted.
  Array inks_to_rgb(const Array& inks) const {
    const std::span<std::uint8_t> samples = fresh_span<std::uint8_t>(inks);
    const auto light = [&](std::size_t at) { return info_.saw_Adobe_marker != 0 ? samples[at] : 255 - samples[at]; };
    for (std::size_t pixel = 0; pixel < samples.size(); pixel += 4) {
      for (std::size_t at = pixel; at < pixel + 3; ++at)
        samples[at] = static_cast<std::uint8_t>((light(at) * light(pixel + 3) + 127) / 255);
    }
    return inks[{Ellipsis{}, Slice{0, 3}}].copy();
  }

  std::string_view bytes_;
  jpeg_decompress_struct info_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf jump_{};
};

}  // namespace

Pixels decode_jpeg(std::string_view bytes, const ImageOptions& options) { return JpegReader(bytes).read(options); }

}  // namespace catena::detail::images
