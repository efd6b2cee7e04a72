#include "backends/cpu/simd/layers/row_kernels.hpp"

#include "backends/cpu/layers/careful_moments.hpp"
#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/row_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/layers/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// Returns the sum of `term(offset, count)` over a row. `term` is called exactly once for each vector, so it may store.
template <class T, class Term>
HWY_INLINE T sum_row(std::int64_t width, const Term& term) {
  double total = 0;
  for (std::int64_t start = 0; start < width; start += max_summed_width) {
    Lanes<T> sum(0);
    for_each_vector<T>(std::min(max_summed_width, width - start), [&](std::int64_t i, std::int64_t count) HWY_ATTR {
      sum = sum + first_lanes(Lanes<T>(term(start + i, count)).raw, count, T{0});
    });
    total += static_cast<double>(sum_of_lanes(sum.raw));
  }
  return static_cast<T>(total);
}

// Each pass over a row needs the result of the one before it. Taking several rows through each pass together gives the
// processor independent work to overlap.
constexpr std::int64_t rows_at_once = 4;

// Up to `rows_at_once` rows with their means and inverse standard deviations. Both describe the row times its scale,
// which is 1 unless `rescale` had to step in.
template <class T>
struct Standardized {
  HWY_INLINE Standardized(const T* first, const Rows& block, const RowScaling<T>& scaling)
      : x(first), step(block.step) {
    const auto size = static_cast<T>(block.width);
    for (std::int64_t r = 0; r < block.rows; ++r)
      means[r] = scaling.centers ? reduce_row<Sum<T>, T>(Element<T>{x}, r * step, block.width, 0) / size : 0;
    for (std::int64_t r = 0; r < block.rows; ++r) {
      scales[r] = 1;
      const T squares = sum_row<T>(block.width, [&](std::int64_t i, std::int64_t n) HWY_ATTR {
        const Lanes<T> distance = centered(r, i, n);
        return distance * distance;
      });
      const T variance = squares / size;
      inverse_stds[r] = 1 / std::sqrt(variance + scaling.eps);
      constexpr T least = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
      if (!are_reliable_moments(means[r], variance) || variance + scaling.eps < least) rescale(r, block.width, scaling);
    }
  }

  // The slow path: computes a row's statistics again, after scaling it by a power of two that keeps its squares in
  // range.
  HWY_NOINLINE void rescale(std::int64_t row, std::int64_t width, const RowScaling<T>& scaling) {
    const T* values = x + row * step;
    T largest = std::numeric_limits<T>::min();
    for (std::int64_t i = 0; i < width; ++i) largest = std::max(largest, std::abs(values[i]));
    if (std::isinf(largest)) return;
    double scale = std::ldexp(1.0, -std::min(std::ilogb(largest), std::numeric_limits<T>::max_exponent - 2));
    auto [mean, variance] = careful_moments(values, width, 1, scale);
    if (!scaling.centers) {
      variance += mean * mean;
      mean = 0;
    }
    // If the variance is zero, only eps is left under the root. A small scale could make it underflow, so undo the
    // scale.
    if (variance == 0) mean /= std::exchange(scale, 1);
    scales[row] = static_cast<T>(scale);
    means[row] = static_cast<T>(mean);
    inverse_stds[row] = static_cast<T>(1 / std::sqrt(variance + static_cast<double>(scaling.eps) * scale * scale));
  }

  HWY_INLINE Lanes<T> centered(std::int64_t row, std::int64_t i, std::int64_t count) const {
    return hn::MulSub(load(x + row * step + i, count), splat(scales[row]), splat(means[row]));
  }
  HWY_INLINE Lanes<T> at(std::int64_t row, std::int64_t i, std::int64_t count) const {
    return centered(row, i, count) * splat(inverse_stds[row]);
  }

  const T* x;
  std::int64_t step;
  T scales[rows_at_once];
  T means[rows_at_once];
  T inverse_stds[rows_at_once];
};

template <class T>
void normalize(const T* x, const Rows& block, const RowScaling<T>& scaling, const T* beta, T* y) {
  const T* const gamma = scaling.gamma;
  for (std::int64_t first = 0; first < block.rows; first += rows_at_once) {
    const Rows few{std::min(rows_at_once, block.rows - first), block.width, block.step};
    const Standardized<T> rows(x + first * block.step, few, scaling);
    for (std::int64_t r = 0; r < few.rows; ++r, y += few.step) {
      for_each_vector<T>(few.width, [&](std::int64_t i, std::int64_t n) HWY_ATTR {
        store(hn::MulAdd(rows.at(r, i, n).raw, load(gamma + i, n), load(beta + i, n)), y + i, n);
      });
    }
  }
}

template <class T>
void normalize_grad(const T* x, const T* gy, const Rows& block, const RowScaling<T>& scaling, T* gx, T* ggamma,
                    T* gbeta) {
  const T* const gamma = scaling.gamma;
  const auto size = static_cast<T>(block.width);
  for (std::int64_t first = 0; first < block.rows; first += rows_at_once, gy += rows_at_once * block.step) {
    const Rows few{std::min(rows_at_once, block.rows - first), block.width, block.step};
    const Standardized<T> rows(x + first * few.step, few, scaling);
    const auto scaled = [&](std::int64_t r, std::int64_t i, std::int64_t n) HWY_ATTR -> Lanes<T> {
      return hn::Mul(load(gy + r * few.step + i, n), load(gamma + i, n));
    };
    T offsets[rows_at_once] = {};
    T slopes[rows_at_once];
    for (std::int64_t r = 0; r < few.rows; ++r) {
      if (scaling.centers)
        offsets[r] =
            sum_row<T>(few.width, [&](std::int64_t i, std::int64_t n) HWY_ATTR { return scaled(r, i, n); }) / size;
      slopes[r] = sum_row<T>(few.width, [&](std::int64_t i, std::int64_t n)
                                            HWY_ATTR { return scaled(r, i, n) * rows.at(r, i, n); }) /
                  size;
    }
    for (std::int64_t r = 0; r < few.rows; ++r, gx += few.step) {
      const Vector<T> inverse_std = splat(rows.inverse_stds[r] * rows.scales[r]);
      for_each_vector<T>(few.width, [&](std::int64_t i, std::int64_t n) HWY_ATTR {
        const Lanes<T> standard = rows.at(r, i, n);
        const Vector<T> gradient = load(gy + r * few.step + i, n);
        store(((scaled(r, i, n) - fma<T>(standard, splat(slopes[r]), splat(offsets[r]))) * inverse_std).raw, gx + i, n);
        store(hn::MulAdd(gradient, standard.raw, load(ggamma + i, n)), ggamma + i, n);
        store(hn::Add(gradient, load(gbeta + i, n)), gbeta + i, n);
      });
    }
  }
}

template <class T>
constexpr RowKernels<T> row_kernels_table{normalize<T>, normalize_grad<T>};
CATENA_TARGET_TABLES(row_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(RowKernels, row_kernels)
#endif
