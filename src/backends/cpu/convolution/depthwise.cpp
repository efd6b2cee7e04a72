// The depthwise strategy for the forward pass and the input gradient. It does so little with each value that a padded
// copy would double its time, so it reads the images in place and leaves out the taps that fall on padding.
#include <vector>

#include "backends/cpu/convolution/filters.hpp"
#include "backends/cpu/convolution/image.hpp"
#include "backends/cpu/convolution/strategies.hpp"

namespace catena::cpu {
namespace {

// The taps of one target position that fall inside a source axis of `size` pixels.
struct TapRange {
  TapRange(const AxisTaps& axis, std::int64_t position, std::int64_t size)
      : first(std::ranges::lower_bound(axis.offsets, -position * axis.stride) - axis.offsets.begin()),
        count(std::ranges::lower_bound(axis.offsets, size - position * axis.stride) - axis.offsets.begin() - first) {}
  bool operator==(const TapRange&) const = default;

  std::int64_t first;
  std::int64_t count;
};

// Neighbouring pixels of a target row that have the same taps inside the image. They make one call of the micro-kernel.
struct PixelRun {
  std::int64_t first;
  std::int64_t count;
  TapRange taps;
};

template <class T>
void convolve_depthwise_as(const Images<T>& source, const Array& weights, const T* bias, const Images<T>& target,
                           const AxisTaps& rows, const AxisTaps& columns) {
  // The groups become the outputs of a single group, and are packed as (strips, row taps, column taps, width).
  const Filters<T> filters(weights.transpose({1, 0, 2, 3, 4}));
  const std::int64_t width = filters.width;
  const std::int64_t row_taps = columns.taps.size();
  const std::int64_t strip_size = rows.taps.size() * row_taps * width;
  const PackedCopy packed =
      filters.pack(recipe_of(rows, columns, width), filters.strips * strip_size,
                   [&](T* copy, std::int64_t /*group*/, std::int64_t strip, std::int64_t /*input*/,
                       std::int64_t /*count*/, const T* taps) {
                     copy += strip * strip_size;
                     for (const std::int64_t y : rows.taps) {
                       for (const std::int64_t x : columns.taps)
                         copy = std::copy_n(taps + (y * weights.shape()[4] + x) * width, width, copy);
                     }
                   });

  std::vector<PixelRun> runs;
  Scratch<std::int64_t> source_pixels(target.width);
  Scratch<std::int64_t> target_pixels(target.width);
  for (std::int64_t x = 0; x < target.width; ++x) {
    source_pixels[x] = x * columns.stride * source.column_step;
    target_pixels[x] = x * target.column_step;
    const TapRange taps(columns, x, source.width);
    if (runs.empty() || runs.back().taps != taps) runs.push_back({x, 0, taps});
    ++runs.back().count;
  }
  Ints segments;
  for (const std::int64_t offset : rows.offsets) segments.push_back((offset - rows.offsets[0]) * source.row_step);
  const std::int64_t tap_step = row_taps > 1 ? (columns.offsets[1] - columns.offsets[0]) * source.column_step : 0;

  const std::int64_t cost = target.width * target.channels * divide_up(rows.taps.size() * row_taps, 4);
  parallel_each(target.batch * target.height, cost, [&](std::int64_t task) {
    const std::int64_t image = task / target.height;
    const std::int64_t y = task % target.height;
    const TapRange down(rows, y, source.height);
    // The tiles read several rows in turns, which the hardware prefetcher follows badly. So they request the rows that
    // the next task adds.
    const std::int64_t next =
        std::max<std::int64_t>(y * rows.stride + (rows.offsets.empty() ? 0 : rows.offsets[-1]) + 1, 0);
    const std::int64_t coming = std::clamp<std::int64_t>(source.height - next, 0, rows.stride);
    Prefetcher prefetcher(source.at(image, 0, coming > 0 ? next : 0, 0), coming, source.width * source.column_step,
                          source.row_step, divide_up(target.width, mr) * filters.strips, row_taps);
    for (const auto& [x, count, across] : runs) {
      // A pixel whose taps all fall on padding gets only the bias.
      if (down.count == 0 || across.count == 0) {
        for (std::int64_t i = 0; i < count; ++i) {
          T* const pixel = target.at(image, 0, y, x) + target_pixels[i];
          bias != nullptr ? std::copy_n(bias, target.channels, pixel) : std::fill_n(pixel, target.channels, T{0});
        }
        continue;
      }
      gemm_kernels<T>().gemm_depthwise({.a = source.at(image, 0, y * rows.stride + rows.offsets[down.first],
                                                       x * columns.stride + columns.offsets[across.first]),
                                        .a_rows = source_pixels.data(),
                                        .a_step = tap_step,
                                        .segment_offsets = segments.begin(),
                                        .segments = down.count,
                                        .depth = across.count,
                                        .b = packed.data<T>() + (down.first * row_taps + across.first) * width,
                                        .b_step = width,
                                        .b_strip_step = strip_size,
                                        .b_gap = (row_taps - across.count) * width,
                                        .c = target.at(image, 0, y, x),
                                        .c_rows = target_pixels.data(),
                                        .rows = count,
                                        .columns = target.channels,
                                        .bias = bias,
                                        .prefetcher = &prefetcher});
    }
  });
}

}  // namespace

void convolve_depthwise(const Array& source, const Array& weights, const Array& bias, const Array& target,
                        const AxisTaps& rows, const AxisTaps& columns) {
  with_real_type(source.dtype(), [&]<class T>(T /*type*/) {
    convolve_depthwise_as<T>(Images<T>(source), weights, bias.defined() ? host_pointer<const T>(bias) : nullptr,
                             Images<T>(target), rows, columns);
  });
}

}  // namespace catena::cpu
