#pragma once

#include <cstdint>

#include "kernels/backend.hpp"

namespace catena::cpu {

/// The kernels of max pooling on one channels-last float32 image, with the channels in the lanes. Each call handles one
/// row of the output. All pointers are to the start of the image.
struct PoolingKernels {
  /// Writes each window's maximum to `y` and its position in the window to `taps`. The first of equal values wins, and
  /// NaN beats any number.
  void (*pool_row)(const detail::Window& window, std::int64_t channels, std::int64_t row, const float* x, float* y,
                   std::int32_t* taps);
  /// Adds each element of that row of `gy` to the pixel of `gx` that its tap names.
  void (*unpool_row)(const detail::Window& window, std::int64_t channels, std::int64_t row, const float* gy,
                     const std::int32_t* taps, float* gx);
};

PoolingKernels pooling_kernels();

}  // namespace catena::cpu
