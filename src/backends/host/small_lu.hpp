#pragma once

#include <cmath>
#include <cstdint>
#include <utility>

// LAPACK's getrf and getrs for matrices so small that calling the library would take longer than the work. Matrices are
// column-major, and pivots count from 1.
namespace catena::cpu {

inline constexpr int max_small_lu = 12;

/// Returns 0, or one more than the first column that has no pivot.
template <class T>
int factor_small_lu(std::int64_t n, T* a, int* pivots) {
  int status = 0;
  for (std::int64_t k = 0; k < n; ++k) {
    T* const column = a + k * n;
    std::int64_t best = k;
    for (std::int64_t i = k + 1; i < n; ++i)
      best = std::abs(column[i]) > std::abs(column[best]) || std::isnan(column[i]) ? i : best;
    pivots[k] = static_cast<int>(best + 1);
    if (column[best] == 0) {
      if (status == 0) status = static_cast<int>(k + 1);
      continue;
    }
    for (std::int64_t j = 0; best != k && j < n; ++j) std::swap(a[j * n + k], a[j * n + best]);
    for (std::int64_t i = k + 1; i < n; ++i) {
      const T factor = column[i] /= column[k];
      for (std::int64_t j = k + 1; j < n; ++j) a[j * n + i] -= factor * a[j * n + k];
    }
  }
  return status;
}

template <class T>
void solve_small_lu(std::int64_t n, std::int64_t columns, const T* factors, const int* pivots, T* b) {
  // The innermost loops run over the columns of b, which do not wait for each other.
  const auto subtract = [&](std::int64_t i, std::int64_t k) {
    for (std::int64_t j = 0; j < columns * n; j += n) b[j + i] -= factors[k * n + i] * b[j + k];
  };
  for (std::int64_t k = 0; k < n; ++k) {
    for (std::int64_t j = 0; pivots[k] != k + 1 && j < columns * n; j += n) std::swap(b[j + k], b[j + pivots[k] - 1]);
  }
  for (std::int64_t k = 0; k < n; ++k) {
    for (std::int64_t i = k + 1; i < n; ++i) subtract(i, k);
  }
  for (std::int64_t k = n - 1; k >= 0; --k) {
    for (std::int64_t j = 0; j < columns * n; j += n) b[j + k] /= factors[k * n + k];
    for (std::int64_t i = 0; i < k; ++i) subtract(i, k);
  }
}

}  // namespace catena::cpu
