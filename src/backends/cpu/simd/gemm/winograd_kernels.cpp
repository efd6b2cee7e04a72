#include "backends/cpu/simd/gemm/winograd_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm/winograd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// One row or column of a tile, for one vector of channels.
template <class T, int Size>
struct Line {
  Lanes<T> at[std::size_t{Size}];
};

// The one-dimensional transforms. A two-dimensional one applies the same to each row and to each column. In Lavin and
// Gray's notation, the first two multiply by B^T and G, and `inverse_line<2>` by A^T. The other two serve the weight
// gradient.

template <class T>
HWY_INLINE Line<T, 4> transform_line(const Line<T, 4>& inputs) {
  const auto& [a, b, c, d] = inputs.at;
  return {{a - c, b + c, c - b, b - d}};
}

template <class T>
HWY_INLINE Line<T, 4> transform_line(const Line<T, 3>& weights) {
  const auto& [a, b, c] = weights.at;
  const Lanes<T> half(0.5);
  return {{a, (a + c + b) * half, (a + c - b) * half, c}};
}

template <class T>
HWY_INLINE Line<T, 4> transform_line(const Line<T, 2>& gradients) {
  const auto& [a, b] = gradients.at;
  return {{a, a + b, a - b, -b}};
}

template <int Side, class T>
HWY_INLINE Line<T, Side> inverse_line(const Line<T, 4>& products) {
  const auto& [a, b, c, d] = products.at;
  const Lanes<T> half(0.5);
  if constexpr (Side == 2) {
    return {{a + b + c, b - c - d}};
  } else {
    return {{fma(b + c, half, a), (b - c) * half, fma(b + c, half, d)}};
  }
}

template <class T, int Side>
HWY_INLINE Line<T, Side> load_line(const T* const* pixels, std::int64_t channel, std::int64_t count) {
  Line<T, Side> line;
#pragma GCC unroll 4
  for (int j = 0; j < Side; ++j) line.at[j] = load(pixels[j] + channel, count);
  return line;
}

template <class T, int Side>
HWY_INLINE void transform_vector(const T* const* pixels, std::int64_t channel, std::int64_t count, T* target,
                                 std::int64_t step) {
  Line<T, Side> columns[4];
#pragma GCC unroll 4
  for (int i = 0; i < Side; ++i) {
    const Line<T, 4> row = transform_line(load_line<T, Side>(pixels + i * Side, channel, count));
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) columns[j].at[i] = row.at[j];
  }
#pragma GCC unroll 4
  for (const Line<T, Side>& column : columns) {
    const Line<T, 4> values = transform_line(column);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store(values.at[i].raw, target + i * step);
    target += 4 * step;
  }
}

template <class T, int Side>
void transform_items(const T* const* pixels, std::int64_t items, std::int64_t channels, const Planes<T>& planes) {
  const std::int64_t step = planes.plane_step;
  for (T* target = planes.data; items > 0; --items, pixels += Side * Side, target += planes.item_step) {
    std::int64_t c = 0;
    for (; c + lanes<T> <= channels; c += lanes<T>) transform_vector<T, Side>(pixels, c, lanes<T>, target + c, step);
    if (c < channels) transform_vector<T, Side>(pixels, c, channels - c, target + c, step);
  }
}

// Returns the sum of the results, which is finite only if all of them are.
template <class T, int Side>
HWY_INLINE Lanes<T> inverse_vector(const T* source, std::int64_t step, const T* bias, T* const* pixels,
                                   std::int64_t channel, std::int64_t count) {
  Line<T, 4> rows[std::size_t{Side}];
#pragma GCC unroll 4
  for (int j = 0; j < 4; ++j, source += 4 * step) {
    const Line<T, Side> column =
        inverse_line<Side, T>({{load(source), load(source + step), load(source + 2 * step), load(source + 3 * step)}});
#pragma GCC unroll 4
    for (int i = 0; i < Side; ++i) rows[i].at[j] = column.at[i];
  }
  Lanes<T> total(0);
#pragma GCC unroll 4
  for (int i = 0; i < Side; ++i) {
    Line<T, Side> values = inverse_line<Side>(rows[i]);
#pragma GCC unroll 4
    for (int j = 0; j < Side; ++j) {
      total = total + values.at[j];
      if (bias != nullptr) values.at[j] = values.at[j] + load(bias + channel, count);
      store(values.at[j].raw, pixels[i * Side + j] + channel, count);
    }
  }
  return total;
}

template <class T, int Side>
bool inverse_items(const Planes<T>& planes, const T* bias, T* const* pixels, std::int64_t items,
                   std::int64_t channels) {
  const std::int64_t step = planes.plane_step;
  const Lanes<T> zero(0);
  Lanes<T> check = zero;  // x * 0 is NaN if x is not finite, and the NaN stays in this sum
  for (const T* source = planes.data; items > 0; --items, pixels += Side * Side, source += planes.item_step) {
    std::int64_t c = 0;
    for (; c + lanes<T> <= channels; c += lanes<T>)
      check = fma(inverse_vector<T, Side>(source + c, step, bias, pixels, c, lanes<T>), zero, check);
    if (c < channels)
      check = fma(inverse_vector<T, Side>(source + c, step, bias, pixels, c, channels - c), zero, check);
  }
  return hn::AllFalse(Tag<T>(), isnan(check).raw);
}

template <class T>
constexpr WinogradKernels<T> winograd_kernels_table{transform_items<T, 4>, transform_items<T, 3>, transform_items<T, 2>,
                                                    inverse_items<T, 2>, inverse_items<T, 3>};
CATENA_TARGET_TABLES(winograd_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(WinogradKernels, winograd_kernels)
#endif
