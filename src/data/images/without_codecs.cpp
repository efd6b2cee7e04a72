#ifndef CATENA_WITH_IMAGES
#include "data/images/codecs.hpp"

namespace catena::detail::images {
namespace {

[[noreturn]] void refuse_images() {
  throw FileError("this Catena was built without image codecs; they need CATENA_IMAGES, libjpeg and libpng");
}

}  // namespace

Pixels decode_jpeg(std::string_view /*bytes*/, const ImageOptions& /*options*/) { refuse_images(); }
Pixels decode_png(std::string_view /*bytes*/, const ImageOptions& /*options*/) { refuse_images(); }
std::string encode_png(const Array& /*image*/) { refuse_images(); }

}  // namespace catena::detail::images
#endif
