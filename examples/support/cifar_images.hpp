#pragma once

#include <catena/data/transforms.hpp>

namespace examples {

/// Gives each colour of CIFAR's images a mean of 0 and a variance of 1.
inline catena::Array standardized(const catena::Array& image) {
  return catena::transforms::normalize(image, {0.49, 0.48, 0.45}, {0.25, 0.24, 0.26});
}

/// Also shifts the image by up to four pixels, and may mirror it.
inline catena::Array augmented(const catena::Array& image) {
  return standardized(catena::transforms::random_flip(catena::transforms::random_crop(image, 32, {.pad = 4})));
}

}  // namespace examples
