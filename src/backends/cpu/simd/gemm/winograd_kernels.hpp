#pragma once

#include <cstdint>

namespace catena::cpu {

/// A transformed tile has 4 x 4 values for each channel. Each of these positions, a plane, has a GEMM of its own.
inline constexpr std::int64_t plane_count = 16;

/// Transformed values as (planes, items, channels). An item is a tile of an image, or the filters of one input channel.
/// The channels are contiguous and padded to whole vectors.
template <class T>
struct Planes {
  T* data;
  std::int64_t item_step;
  std::int64_t plane_step;
};

/// The transforms of Winograd's F(2 x 2, 3 x 3), with the channels in the lanes. For each item, `pixels` lists a square
/// of pointers in row-major order, each to `channels` contiguous values.
template <class T>
struct WinogradKernels {
  using Transform = void (*)(const T* const* pixels, std::int64_t items, std::int64_t channels,
                             const Planes<T>& target);
  /// An inverse transform adds `bias` unless that is null, and returns whether all results were finite before that.
  using Inverse = bool (*)(const Planes<T>& source, const T* bias, T* const* pixels, std::int64_t items,
                           std::int64_t channels);

  Transform transform_inputs;     // from 4 x 4 pixels of the source
  Transform transform_weights;    // from 3 x 3 weights
  Transform transform_gradients;  // from 2 x 2 pixels of gy
  Inverse inverse_to_outputs;     // to 2 x 2 pixels of the target
  Inverse inverse_to_weights;     // to 3 x 3 weight gradients
};

template <class T>
const WinogradKernels<T>& winograd_kernels();

}  // namespace catena::cpu
