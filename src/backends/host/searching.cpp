#include "kernels/layers/searching.hpp"

#include <algorithm>
#include <numeric>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/pooling_kernels.hpp"
#include "base/fail.hpp"

namespace catena::cpu {
namespace {

// Counts the leading elements for which `is_before` holds. It has no branch on them, which could not be predicted.
template <class T>
std::int64_t count_before(const T* sorted, std::int64_t size, const auto& is_before) {
  std::int64_t low = 0;
  for (; size > 1; size -= size / 2)
    low += size / 2 & -static_cast<std::int64_t>(is_before(sorted[low + size / 2 - 1]));
  return low + (size == 1 && is_before(sorted[low]) ? 1 : 0);
}

template <class T>
void search_as(const Array& sorted, const Array& values, bool right, const Array& positions) {
  const std::int64_t size = sorted.shape()[1];
  const std::int64_t count = values.shape()[1];
  parallel_for(values.size(), 32, [&](std::int64_t first, std::int64_t last) {
    const T* const wanted = host_pointer<const T>(values);
    auto* const found = host_pointer<std::int64_t>(positions);
    for (std::int64_t row = first / count, i = first; i < last; ++row) {
      const T* const line = host_pointer<const T>(sorted) + row * size;
      for (; i < std::min(last, (row + 1) * count); ++i) {
        const T value = wanted[i];
        if (std::isnan(value)) {
          found[i] = right ? size : count_before(line, size, [](T x) { return !std::isnan(x); });
        } else {
          found[i] = right ? count_before(line, size, [=](T x) { return x <= value; })
                           : count_before(line, size, [=](T x) { return x < value; });
        }
      }
    }
  });
}

void search_sorted(const Array& sorted, const Array& values, bool right, const Array& positions) {
  if (sorted.dtype() == Dtype::int64) {
    search_as<std::int64_t>(sorted, values, right, positions);
  } else {
    with_real_type(sorted.dtype(), [&]<class T>(T /*type*/) { search_as<T>(sorted, values, right, positions); });
  }
}

Array count_values(const Array& x, std::int64_t min_length) {
  const std::span<const std::int64_t> values = x.span<std::int64_t>();
  const std::int64_t bound =
      std::reduce(values.begin(), values.end(), std::int64_t{0}, std::bit_or());  // under twice the maximum
  if (bound < 0 || bound > 4 * x.size() + 65536) return {};
  std::int64_t length = std::max(bound + 1, min_length);
  const Array counts = detail::allocate({length}, Dtype::int64, x.device());
  auto* const bins = host_pointer<std::int64_t>(counts);
  std::fill_n(bins, length, 0);
  for (const std::int64_t value : values) ++bins[value];
  while (length > min_length && bins[length - 1] == 0) --length;
  return counts.slice(0, {0, length});
}

// A counting sort groups the rows. Each segment is then a window of max pooling, with its rows as the taps.
void segment_argmax(const Array& x, const Array& sources, const Array& segments, double empty, const Array& maxima,
                    const Array& winners) {
  if (sources.size() > INT32_MAX)
    detail::fail<ShapeError>("segment_max: there are {} rows, but at most 2^31 - 1 fit", sources.size());
  const std::int64_t width = x.shape()[1];
  const std::int64_t count = winners.shape()[0];
  std::vector<std::int64_t> bounds(static_cast<std::size_t>(count + 2));
  std::int64_t* const starts = bounds.data();
  for (const std::int64_t segment : segments.span<std::int64_t>()) ++starts[segment + 2];
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  std::vector<std::int64_t> offsets(static_cast<std::size_t>(sources.size()));
  std::vector<std::int32_t> entries(offsets.size());
  const auto* const rows = host_pointer<const std::int64_t>(sources);
  for (std::int32_t entry = 0; const std::int64_t segment : segments.span<std::int64_t>()) {
    const auto place = static_cast<std::size_t>(starts[segment + 1]++);
    offsets[place] = rows[entry] * width;
    entries[place] = entry++;
  }
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    parallel_for(count, 2 * (sources.size() / std::max<std::int64_t>(count, 1) + 1) * width,
                 [&](std::int64_t first, std::int64_t last) {
                   std::vector<std::int32_t> chosen(static_cast<std::size_t>(width));
                   for (std::int64_t segment = first; segment < last; ++segment) {
                     const WindowRun run{1,
                                         width,
                                         0,
                                         starts[segment + 1] - starts[segment],
                                         offsets.data() + starts[segment],
                                         entries.data() + starts[segment]};
                     T* const values = host_pointer<T>(maxima) + segment * width;
                     std::int64_t* const places = host_pointer<std::int64_t>(winners) + segment * width;
                     if (run.taps == 0) {
                       std::fill_n(values, width, static_cast<T>(empty));
                       std::fill_n(places, width, -1);
                       continue;
                     }
                     pooling_kernels<T>().pool(run, host_pointer<const T>(x), values, chosen.data());
                     std::ranges::transform(chosen, places, [rows](std::int32_t entry) { return rows[entry]; });
                   }
                 });
  });
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::SearchKernels* catena::detail::SearchKernels::of(const Device& device) {
  static constexpr SearchKernels kernels{cpu::search_sorted, cpu::count_values, cpu::segment_argmax};
  return device.is_host() ? &kernels : nullptr;
}
