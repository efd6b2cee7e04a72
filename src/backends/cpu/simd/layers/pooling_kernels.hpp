#pragma once

#include <cstdint>

namespace catena::cpu {

/// Neighbouring output pixels of max pooling whose windows have the same taps inside the image.
struct WindowRun {
  std::int64_t pixels;
  /// The elements in a pixel, which are contiguous, and from one window to the next in the input.
  std::int64_t channels;
  std::int64_t window_step;
  /// For each of those taps, in order: its offset in the input for the first pixel, and its number in the window.
  std::int64_t taps;
  const std::int64_t* offsets;
  const std::int32_t* numbers;
};

/// Some outputs of an AxisWeights. Each input and output is a pixel of `channels` contiguous elements.
template <class T>
struct WeightedSums {
  std::int64_t outputs;
  const std::int64_t* starts;
  const std::int64_t* sources;
  const double* weights;
  /// The input pixel at position `source` is at `x + (source - origin) * step`.
  const T* x;
  std::int64_t origin;
  std::int64_t step;
  std::int64_t channels;
  T divisor;
};

/// The kernels of pooling and resampling. They put the channels in the lanes.
template <class T>
struct PoolingKernels {
  /// Writes each window's maximum to `y` and its tap's number to `taps`. The first of equal values wins, and NaN beats
  /// any number.
  void (*pool)(const WindowRun& run, const T* x, T* y, std::int32_t* taps);
  /// Adds each element of `gy` to the pixel of `gx` that its tap names.
  void (*unpool)(const WindowRun& run, const T* gy, const std::int32_t* taps, T* gx);
  /// Writes the sums to `y`, without gaps.
  void (*sum_pixels)(const WeightedSums<T>& sums, T* y);
};

template <class T>
const PoolingKernels<T>& pooling_kernels();

}  // namespace catena::cpu
