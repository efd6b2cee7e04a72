#pragma once

#include <cstdint>

namespace catena::cpu {

/// A transformed tile has this many values for each channel, and each goes into a matrix product of its own.
inline constexpr std::int64_t plane_count = 16;

/// Each plane holds a row of channels for each item, filled up to whole vectors.
template <class T>
struct Planes {
  T* data;
  std::int64_t item_step;
  std::int64_t plane_step;
};

/// `pixels` points to the channels of each pixel of each item, in row-major order.
template <class T>
struct WinogradKernels {
  using Spread = void (*)(const T* const* pixels, std::int64_t items, std::int64_t channels, const Planes<T>& target);
  /// It adds `bias` unless that is null, and says whether all results are finite.
  using Collect = bool (*)(const Planes<T>& source, const T* bias, T* const* pixels, std::int64_t items,
                           std::int64_t channels);

  Spread spread_inputs;     // 4 x 4
  Spread spread_weights;    // 3 x 3
  Spread spread_gradients;  // 2 x 2
  Collect collect_outputs;  // 2 x 2
  Collect collect_weights;  // 3 x 3
};

template <class T>
const WinogradKernels<T>& winograd_kernels();

}  // namespace catena::cpu
