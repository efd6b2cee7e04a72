#pragma once

#include <algorithm>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

namespace catena::cpu {

/// Some channels, rows and columns of one image. The rows and columns may reach into the padding.
struct Region {
  std::int64_t image;
  std::int64_t channel;
  std::int64_t channels;
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

/// A view of an array (batch, channels, height, width) with any strides.
template <class T>
struct Images {
  explicit Images(const Array& array)
      : data(host_pointer<T>(array)),
        batch(array.shape()[0]),
        channels(array.shape()[1]),
        height(array.shape()[2]),
        width(array.shape()[3]),
        image_step(array.strides()[0]),
        channel_step(channels == 1 ? 1 : array.strides()[1]),
        row_step(array.strides()[2]),
        column_step(array.strides()[3]) {}

  T* at(std::int64_t image, std::int64_t channel, std::int64_t row, std::int64_t column) const {
    return data + image * image_step + channel * channel_step + row * row_step + column * column_step;
  }

  /// Returns a region, channels-last and with zeros for the padding. Every tap of every pixel is then at a fixed
  /// offset, and no inner loop tests for a border. Its pixels are `pitch` elements apart. It is copied to `buffer`,
  /// unless the image already holds it in that form.
  const T* read_padded(const Region& region, std::int64_t pitch, T* buffer) const {
    const bool is_inside = region.row >= 0 && region.row + region.rows <= height && region.column >= 0 &&
                           region.column + region.columns <= width;
    if (is_inside && channel_step == 1 && column_step == pitch &&
        (region.rows == 1 || row_step == region.columns * pitch))
      return at(region.image, region.channel, region.row, region.column);
    T* band = buffer;
    const std::int64_t first = std::clamp<std::int64_t>(-region.column, 0, region.columns);
    const std::int64_t last = std::clamp<std::int64_t>(width - region.column, first, region.columns);
    for (std::int64_t y = region.row; y < region.row + region.rows; ++y, band += region.columns * pitch) {
      if (y < 0 || y >= height || first == last) {
        std::fill_n(band, region.columns * pitch, T{0});
      } else {
        std::fill_n(band, first * pitch, T{0});
        std::fill(band + last * pitch, band + region.columns * pitch, T{0});
        copy_pixels(at(region.image, region.channel, y, region.column + first), last - first, region.channels, pitch,
                    band + first * pitch);
      }
    }
    return buffer;
  }

  T* data;
  std::int64_t batch;
  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
  std::int64_t image_step;
  std::int64_t channel_step;
  std::int64_t row_step;
  std::int64_t column_step;

 private:
  void copy_pixels(const T* source, std::int64_t pixels, std::int64_t count, std::int64_t pitch, T* target) const {
    if (channel_step == 1 && column_step == count && pitch == count) {
      std::copy_n(source, pixels * count, target);
    } else if (channel_step == 1 && count >= 4) {
      gemm_kernels<T>().copy_rows(source, column_step, pixels, count, target, pitch);
    } else if (column_step == 1) {
      gemm_kernels<T>().transpose(source, channel_step, target, pitch, count, pixels);
    } else {
      for (std::int64_t x = 0; x < pixels; ++x) {
        for (std::int64_t c = 0; c < count; ++c) target[x * pitch + c] = source[x * column_step + c * channel_step];
      }
    }
  }
};

}  // namespace catena::cpu
