#include "backends/cpu/simd/winograd_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/winograd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

template <class T, int Size>
struct Line {
  Lanes<T> at[std::size_t{Size}];
};

// Each transform is one of these along the columns, and again along the rows.

template <class T>
HWY_INLINE Line<T, 4> spread_line(const Line<T, 4>& inputs) {
  const auto& [a, b, c, d] = inputs.at;
  return {{a - c, b + c, c - b, b - d}};
}

template <class T>
HWY_INLINE Line<T, 4> spread_line(const Line<T, 3>& weights) {
  const auto& [a, b, c] = weights.at;
  const Lanes<T> half(0.5);
  return {{a, (a + c + b) * half, (a + c - b) * half, c}};
}

template <class T>
HWY_INLINE Line<T, 4> spread_line(const Line<T, 2>& gradients) {
  const auto& [a, b] = gradients.at;
  return {{a, a + b, a - b, -b}};
}

template <int Side, class T>
HWY_INLINE Line<T, Side> collect_line(const Line<T, 4>& products) {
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
HWY_INLINE void spread_vector(const T* const* pixels, std::int64_t channel, std::int64_t count, T* target,
                              std::int64_t step) {
  Line<T, Side> columns[4];
#pragma GCC unroll 4
  for (int i = 0; i < Side; ++i) {
    const Line<T, 4> row = spread_line(load_line<T, Side>(pixels + i * Side, channel, count));
#pragma GCC unroll 4
    for (int j = 0; j < 4; ++j) columns[j].at[i] = row.at[j];
  }
#pragma GCC unroll 4
  for (const Line<T, Side>& column : columns) {
    const Line<T, 4> values = spread_line(column);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store(values.at[i].raw, target + i * step);
    target += 4 * step;
  }
}

template <class T, int Side>
void spread(const T* const* pixels, std::int64_t items, std::int64_t channels, const Planes<T>& planes) {
  const std::int64_t step = planes.plane_step;
  for (T* target = planes.data; items > 0; --items, pixels += Side * Side, target += planes.item_step) {
    std::int64_t c = 0;
    for (; c + lanes<T> <= channels; c += lanes<T>) spread_vector<T, Side>(pixels, c, lanes<T>, target + c, step);
    if (c < channels) spread_vector<T, Side>(pixels, c, channels - c, target + c, step);
  }
}

// The sum that it returns is finite only if all results are.
template <class T, int Side>
HWY_INLINE Lanes<T> collect_vector(const T* source, std::int64_t step, const T* bias, T* const* pixels,
                                   std::int64_t channel, std::int64_t count) {
  Line<T, 4> rows[std::size_t{Side}];
#pragma GCC unroll 4
  for (int j = 0; j < 4; ++j, source += 4 * step) {
    const Line<T, Side> column =
        collect_line<Side, T>({{load(source), load(source + step), load(source + 2 * step), load(source + 3 * step)}});
#pragma GCC unroll 4
    for (int i = 0; i < Side; ++i) rows[i].at[j] = column.at[i];
  }
  Lanes<T> total(0);
#pragma GCC unroll 4
  for (int i = 0; i < Side; ++i) {
    Line<T, Side> values = collect_line<Side>(rows[i]);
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
bool collect(const Planes<T>& planes, const T* bias, T* const* pixels, std::int64_t items, std::int64_t channels) {
  const std::int64_t step = planes.plane_step;
  const Lanes<T> zero(0);
  Lanes<T> check = zero;
  for (const T* source = planes.data; items > 0; --items, pixels += Side * Side, source += planes.item_step) {
    std::int64_t c = 0;
    for (; c + lanes<T> <= channels; c += lanes<T>)
      check = fma(collect_vector<T, Side>(source + c, step, bias, pixels, c, lanes<T>), zero, check);
    if (c < channels)
      check = fma(collect_vector<T, Side>(source + c, step, bias, pixels, c, channels - c), zero, check);
  }
  return hn::AllFalse(Tag<T>(), isnan(check).raw);
}

template <class T>
constexpr WinogradKernels<T> winograd_kernels_table{spread<T, 4>, spread<T, 3>, spread<T, 2>, collect<T, 2>,
                                                    collect<T, 3>};
CATENA_TARGET_TABLES(winograd_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
CATENA_DISPATCH_TABLES(WinogradKernels, winograd_kernels)
}
#endif
