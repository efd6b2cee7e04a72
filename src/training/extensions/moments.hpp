#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

// Statistics of a list of numbers that is not empty.
namespace catena::detail {

struct MeanAndDeviation {
  explicit MeanAndDeviation(const std::vector<double>& values)
      : mean(std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size())) {
    for (const double value : values) deviation += (value - mean) * (value - mean);
    deviation = std::sqrt(deviation / static_cast<double>(values.size()));
  }

  double mean;
  double deviation = 0;
};

/// Returns a percentile, with linear interpolation, or NaN if a value is NaN. It reorders the values.
inline double percentile(std::vector<double>& values, double percent) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return std::nan("");
  const double place = percent / 100 * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  const double above = below + 1 == values.end() ? *below : *std::min_element(below + 1, values.end());
  return std::lerp(*below, above, place - std::floor(place));
}

}  // namespace catena::detail
