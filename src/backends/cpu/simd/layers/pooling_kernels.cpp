#include "backends/cpu/simd/layers/pooling_kernels.hpp"

#include <algorithm>

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/pooling_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

using detail::Window;

// The window's geometry along one axis.
struct Axis {
  Axis(const Window& window, int axis)
      : size(window.size[axis]),
        stride(window.stride[axis]),
        pad(window.pad[axis]),
        input(window.input[axis]),
        output(window.output[axis]) {}

  std::int64_t origin(std::int64_t position) const { return position * stride - pad; }
  // The taps [first, last) of an output position fall inside the image.
  std::int64_t first(std::int64_t position) const { return std::max<std::int64_t>(-origin(position), 0); }
  std::int64_t last(std::int64_t position) const { return std::min(size, input - origin(position)); }

  std::int64_t size;
  std::int64_t stride;
  std::int64_t pad;
  std::int64_t input;
  std::int64_t output;
};

void pool_row(const Window& window, std::int64_t channels, std::int64_t row, const float* x, float* y,
              std::int32_t* taps) {
  const Axis down(window, 0);
  const Axis across(window, 1);
  for (std::int64_t column = 0; column < across.output; ++column) {
    const std::int64_t corner = (down.origin(row) * across.input + across.origin(column)) * channels;
    const std::int64_t pixel = (row * across.output + column) * channels;
    for (std::int64_t c = 0; c < channels; c += lanes<float>) {
      Lanes<float> best(-std::numeric_limits<double>::infinity());
      Vector<std::int32_t> best_tap =
          splat(static_cast<std::int32_t>(down.first(row) * across.size + across.first(column)));
      for (std::int64_t i = down.first(row); i < down.last(row); ++i) {
        for (std::int64_t j = across.first(column); j < across.last(column); ++j) {
          const Lanes<float> value = load(x + (corner + (i * across.input + j) * channels + c), channels - c);
          const auto wins = (best < value) | (isnan(value) & (best == best));
          best = where(wins, value, best);
          best_tap = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), wins.raw),
                                    splat(static_cast<std::int32_t>(i * across.size + j)), best_tap);
        }
      }
      store(best.raw, y + pixel + c, channels - c);
      store(best_tap, taps + pixel + c, channels - c);
    }
  }
}

void unpool_row(const Window& window, std::int64_t channels, std::int64_t row, const float* gy,
                const std::int32_t* taps, float* gx) {
  const Axis down(window, 0);
  const Axis across(window, 1);
  for (std::int64_t column = 0; column < across.output; ++column) {
    const std::int64_t corner = (down.origin(row) * across.input + across.origin(column)) * channels;
    const std::int64_t pixel = (row * across.output + column) * channels;
    for (std::int64_t c = 0; c < channels; c += lanes<float>) {
      const Vector<float> gradient = load(gy + pixel + c, channels - c);
      const Vector<std::int32_t> tap = load(taps + pixel + c, channels - c);
      for (std::int64_t i = down.first(row); i < down.last(row); ++i) {
        for (std::int64_t j = across.first(column); j < across.last(column); ++j) {
          float* sum = gx + (corner + (i * across.input + j) * channels + c);
          const auto chosen =
              hn::RebindMask(Tag<float>(), hn::Eq(tap, splat(static_cast<std::int32_t>(i * across.size + j))));
          store(hn::Add(load(sum, channels - c), hn::IfThenElseZero(chosen, gradient)), sum, channels - c);
        }
      }
    }
  }
}

PoolingKernels pooling_kernels_table() { return {pool_row, unpool_row}; }

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
HWY_EXPORT(pooling_kernels_table);
PoolingKernels pooling_kernels() { return HWY_DYNAMIC_DISPATCH(pooling_kernels_table)(); }
}  // namespace catena::cpu
#endif
