#include "backends/cpu/simd/layers/pooling_kernels.hpp"

#include <algorithm>

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/pooling_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// Pooling in float64, or of a single channel with a long stride, takes one element at a time.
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

// Pools `count` windows at once. `read(offset)` returns their values at one tap.
template <class Read>
HWY_INLINE void pool_vector(const WindowRun& run, const Read& read, std::int64_t count, float* y, std::int32_t* taps) {
  Lanes<float> best = read(run.offsets[0]);
  Vector<std::int32_t> chosen = splat(run.numbers[0]);
  for (std::int64_t tap = 1; tap < run.taps; ++tap) {
    const Lanes<float> value = read(run.offsets[tap]);
    const auto stays = (value <= best) | isnan(best);
    best = where(stays, best, value);
    chosen = hn::IfThenElse(hn::RebindMask(Tag<std::int32_t>(), stays.raw), chosen, splat(run.numbers[tap]));
  }
  store(best.raw, y, count);
  store(chosen, taps, count);
}

// Reads `count` elements that lie two apart.
HWY_INLINE Vector<float> load_alternate(const float* x, std::int64_t count) {
#if HWY_TARGET == HWY_SCALAR
  return load(x, count);
#else
  const std::int64_t span = 2 * count - 1;
  const Vector<float> upper = span > lanes<float> ? load(x + lanes<float>, span - lanes<float>) : splat(0.0F);
  return hn::ConcatEven(Tag<float>(), upper, load(x, span));
#endif
}

void pool_floats(const WindowRun& given, const float* x, float* y, std::int32_t* taps) {
  const WindowRun run = given;
  if (run.channels > 1) {
    for (std::int64_t pixel = 0; pixel < run.pixels;
         ++pixel, x += run.window_step, y += run.channels, taps += run.channels) {
      for_each_vector<float>(run.channels, [&](std::int64_t c, std::int64_t count) HWY_ATTR {
        pool_vector(run, [&](std::int64_t at) HWY_ATTR { return load(x + at + c, count); }, count, y + c, taps + c);
      });
    }
  } else if (run.window_step <= 2) {  // the lanes hold neighbouring windows
    for_each_vector<float>(run.pixels, [&](std::int64_t i, std::int64_t count) HWY_ATTR {
      const float* const first = x + i * run.window_step;
      const auto read = [&](std::int64_t at) HWY_ATTR {
        return run.window_step == 1 ? load(first + at, count) : load_alternate(first + at, count);
      };
      pool_vector(run, read, count, y + i, taps + i);
    });
  } else {
    pool_elements(run, x, y, taps);
  }
}

template <class T>
void pool(const WindowRun& run, const T* x, T* y, std::int32_t* taps) {
  if constexpr (sizeof(T) == 4) {
    pool_floats(run, x, y, taps);
  } else {
    pool_elements(run, x, y, taps);
  }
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
    if (const std::int64_t term = sums.starts[output];
        sums.starts[output + 1] == term + 1 && sums.weights[term] == 1 && sums.divisor == 1) {
      const T* const pixel = sums.x + (sums.sources[term] - sums.origin) * sums.step;
      for_each_vector<T>(sums.channels, [&](std::int64_t c, std::int64_t count)
                                            HWY_ATTR { store(load(pixel + c, count), y + c, count); });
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
