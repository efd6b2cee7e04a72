#include "backends/cpu/simd/layers/pooling_kernels.hpp"

#include <algorithm>

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/pooling_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// Pooling in float64, or of a single channel, takes one element at a time.
template <class T>
void pool_elements(const WindowRun& run, const T* x, T* y, std::int32_t* taps) {
  for (std::int64_t pixel = 0; pixel < run.pixels; ++pixel, x += run.window_step) {
    for (std::int64_t c = 0; c < run.channels; ++c) {
      T best = x[run.offsets[0] + c];
      std::int32_t chosen = run.numbers[0];
      for (std::int64_t tap = 1; tap < run.taps && !std::isnan(best); ++tap) {
        const T value = x[run.offsets[tap] + c];
        // This arithmetic keeps the compiler from branching on the comparison, which cannot be predicted.
        chosen += (run.numbers[tap] - chosen) & -static_cast<std::int32_t>(!(value <= best));
        best = best > value ? best : value;
      }
      *y++ = best;
      *taps++ = chosen;
    }
  }
}

template <class T>
void unpool_elements(const WindowRun& run, const T* gy, const std::int32_t* taps, T* gx) {
  const bool is_whole = run.numbers[run.taps - 1] == run.taps - 1;
  for (std::int64_t pixel = 0; pixel < run.pixels; ++pixel, gx += run.window_step) {
    for (std::int64_t c = 0; c < run.channels; ++c, ++taps) {
      const std::int64_t tap = is_whole ? *taps : std::find(run.numbers, run.numbers + run.taps, *taps) - run.numbers;
      gx[run.offsets[tap] + c] += *gy++;
    }
  }
}

template <class T>
void pool(const WindowRun& given, const T* x, T* y, std::int32_t* taps) {
  const WindowRun run = given;
  if constexpr (sizeof(T) == 4) {
    for (std::int64_t pixel = 0; run.channels > 1 && pixel < run.pixels; ++pixel, x += run.window_step) {
      for_each_vector<T>(run.channels, [&](std::int64_t c, std::int64_t count) HWY_ATTR {
        Lanes<T> best = load(x + run.offsets[0] + c, count);
        Vector<std::int32_t> chosen = splat(run.numbers[0]);
        for (std::int64_t tap = 1; tap < run.taps; ++tap) {
          const Lanes<T> value = load(x + run.offsets[tap] + c, count);
          const auto stays = (value <= best) | isnan(best);
          best = where(stays, best, value);
          chosen = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), stays.raw), chosen, splat(run.numbers[tap]));
        }
        store(best.raw, y + pixel * run.channels + c, count);
        store(chosen, taps + pixel * run.channels + c, count);
      });
    }
  }
  if (sizeof(T) == 8 || run.channels == 1) pool_elements(run, x, y, taps);
}

template <class T>
void unpool(const WindowRun& given, const T* gy, const std::int32_t* taps, T* gx) {
  const WindowRun run = given;
  // The vector loop visits every tap, and the other one only the chosen one.
  const bool uses_vectors = sizeof(T) == 4 && run.channels >= 4 && run.taps <= 2 * lanes<T>;
  if constexpr (sizeof(T) == 4) {
    for (std::int64_t pixel = 0; uses_vectors && pixel < run.pixels; ++pixel, gx += run.window_step) {
      for_each_vector<T>(run.channels, [&](std::int64_t c, std::int64_t count) HWY_ATTR {
        const Vector<T> gradient = load(gy + pixel * run.channels + c, count);
        const Vector<std::int32_t> chosen = load(taps + pixel * run.channels + c, count);
        for (std::int64_t tap = 0; tap < run.taps; ++tap) {
          T* const sum = gx + run.offsets[tap] + c;
          const auto is_chosen = hn::RebindMask(Tag<T>(), hn::Eq(chosen, splat(run.numbers[tap])));
          store(hn::Add(load(sum, count), hn::IfThenElseZero(is_chosen, gradient)), sum, count);
        }
      });
    }
  }
  if (!uses_vectors) unpool_elements(run, gy, taps, gx);
}

// Computes `Vectors` vectors of one output, from `channel` on. The last of them has `count` elements.
template <int Vectors, class T>
HWY_INLINE void sum_vectors(const WeightedSums<T>& sums, std::int64_t output, std::int64_t channel, std::int64_t count,
                            T* y) {
  Vector<T> totals[Vectors];
  for (Vector<T>& total : totals) total = splat(T{-0.0});  // adding to -0 changes no value, not even a zero's sign
  for (std::int64_t term = sums.starts[output]; term < sums.starts[output + 1]; ++term) {
    const T* const pixel = sums.x + (sums.sources[term] - sums.origin) * sums.step + channel;
    const Vector<T> weight = splat(static_cast<T>(sums.weights[term]));
    for (int v = 0; v < Vectors; ++v) totals[v] = hn::MulAdd(weight, load(pixel + v * lanes<T>, count), totals[v]);
  }
  for (int v = 0; v < Vectors; ++v) {
    if (sums.divisor != 1) totals[v] = hn::Div(totals[v], splat(sums.divisor));
    store(totals[v], y + channel + v * lanes<T>, count);
  }
}

template <class T>
void sum_pixels(const WeightedSums<T>& given, T* y) {
  const WeightedSums<T> sums = given;
  for (std::int64_t output = 0; output < sums.outputs; ++output, y += sums.channels) {
    if (sums.starts[output] == sums.starts[output + 1]) {
      std::fill_n(y, sums.channels, T{0});
      continue;
    }
    std::int64_t c = 0;
    for (; c + 4 * lanes<T> <= sums.channels; c += 4 * lanes<T>) sum_vectors<4>(sums, output, c, lanes<T>, y);
    for (; c + 2 * lanes<T> <= sums.channels; c += 2 * lanes<T>) sum_vectors<2>(sums, output, c, lanes<T>, y);
    for (; c < sums.channels; c += lanes<T>) sum_vectors<1>(sums, output, c, sums.channels - c, y);
  }
}

template <class T>
constexpr PoolingKernels<T> pooling_kernels_table{pool<T>, unpool<T>, sum_pixels<T>};
CATENA_TARGET_TABLES(pooling_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(PoolingKernels, pooling_kernels)
#endif
