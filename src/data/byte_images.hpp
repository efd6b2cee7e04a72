#pragma once

#include <catena/core/arithmetic.hpp>
#include <catena/data/dataset.hpp>

namespace catena::detail {

/// The images stay bytes, at a quarter of the memory, until they are asked for.
inline Dataset byte_image_dataset(const Array& pixels, const Array& labels) {
  return {pixels.shape()[0], [pixels, classes = labels.astype(Dtype::int32)](std::int64_t i) {
            const Array image = pixels[i].astype(Dtype::float32);
            image /= 255;
            return Example{image, classes[i]};
          }};
}

}  // namespace catena::detail
