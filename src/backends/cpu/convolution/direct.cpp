// The direct strategy for the forward pass and the input gradient: an implicit GEMM. A task copies a band of source
// rows with their padding, and the micro-kernel reads the im2col matrix from that copy through tables of offsets.
#include <catena/core/threads.hpp>
#include <optional>

#include "backends/cpu/convolution/filters.hpp"
#include "backends/cpu/convolution/image.hpp"
#include "backends/cpu/convolution/strategies.hpp"
#include "backends/cpu/elementwise/riding.hpp"

namespace catena::cpu {
namespace {

template <class T>
class DirectConvolution {
 public:
  DirectConvolution(const Array& source, const Array& weights, const Array& target, AxisTaps rows, AxisTaps columns)
      : source_(source),
        target_(target),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        filters_(weights),
        plan_(plan_direct(source.shape(), target.shape(), filters_.groups, rows_, columns_, kernels_.cpu)),
        depth_(filters_.inputs * rows_.taps.size() * columns_.taps.size()),
        band_width_(columns_.source_size(plan_.band_columns)),
        packed_(pack(weights.shape()[4])),
        segment_count_(rows_.taps.size() * divide_up(columns_.taps.size(), plan_.segment_taps)),
        segments_(segment_count_),
        source_pixels_(plan_.band_rows * plan_.band_columns),
        target_pixels_(plan_.band_rows * plan_.band_columns) {
    // The same tables of offsets serve every band.
    const std::int64_t pitch = source_.channels;
    const int taps = columns_.taps.size();
    if (filters_.inputs == 1 && taps > 1) source_step_ = (columns_.offsets[1] - columns_.offsets[0]) * pitch;
    for (std::int64_t next = 0; const std::int64_t y : rows_.offsets) {
      for (int x = 0; x < taps; x += plan_.segment_taps)
        segments_[next++] = ((y - rows_.offsets[0]) * band_width_ + columns_.offsets[x] - columns_.offsets[0]) * pitch;
    }
    for (std::int64_t y = 0, next = 0; y < plan_.band_rows; ++y) {
      for (std::int64_t x = 0; x < plan_.band_columns; ++x, ++next) {
        source_pixels_[next] = (y * rows_.stride * band_width_ + x * columns_.stride) * pitch;
        target_pixels_[next] = y * target_.row_step + x * target_.column_step;
      }
    }
  }

  void run(const T* bias, const Array& target) const {
    const std::int64_t across = divide_up(target_.width, plan_.band_columns);
    const std::int64_t bands = divide_up(target_.height, plan_.band_rows) * across;
    // If there are too few bands for the threads, each band is divided into shares of the output strips.
    const std::int64_t strips = filters_.groups * filters_.strips;
    const std::int64_t tasks = target_.batch * bands;
    const std::int64_t threads = get_num_threads();
    const std::int64_t shares = tasks >= 2 * threads ? 1 : std::min(strips, threads);
    const std::int64_t cost =
        plan_.band_rows * plan_.band_columns * target_.channels * (depth_ / multiply_adds_per_operation + 1);
    const Riding epilogue = shares == 1 ? Riding(target, false) : Riding();
    parallel_for(tasks * shares, divide_up(cost, shares), [&](std::int64_t first, std::int64_t last) {
      Scratch<T> padded(rows_.source_size(plan_.band_rows) * band_width_ * source_.channels);
      for (std::int64_t task = first; task < last; ++task) {
        const std::int64_t share = task / tasks;
        const std::int64_t image = task % tasks / bands;
        const std::int64_t row = task % bands / across * plan_.band_rows;
        const std::int64_t column = task % across * plan_.band_columns;
        run_band(image, row, column, strips * share / shares, strips * (share + 1) / shares, bias, padded.data());
        epilogue.apply(target_.at(image, 0, row, column),
                       std::min(plan_.band_columns, target_.width - column) * target_.channels,
                       std::min(plan_.band_rows, target_.height - row), target_.row_step);
      }
    });
  }

 private:
  // Packs the weights as (groups, strips, row taps, column taps, inputs, width). For `gemm_narrow`, the width comes
  // before the taps.
  PackedCopy pack(std::int64_t kernel_width) const {
    const std::int64_t width = filters_.width;
    return filters_.pack(
        recipe_of(rows_, columns_, width), filters_.groups * filters_.strips * depth_ * width,
        [&](T* copy, std::int64_t group, std::int64_t strip, std::int64_t input, std::int64_t count, const T* rows) {
          T* const first = copy + (group * filters_.strips + strip) * depth_ * width;
          std::int64_t term = input;
          for (const std::int64_t y : rows_.taps) {
            for (const std::int64_t x : columns_.taps) {
              const T* const tap = rows + (y * kernel_width + x) * width;
              if (plan_.is_narrow) {
                kernels_.transpose(tap, filters_.taps * width, first + term, depth_, count, filters_.outputs);
              } else {
                kernels_.pack_strips(tap, filters_.taps * width, count, width, first + term * width, width, 0);
              }
              term += filters_.inputs;
            }
          }
        });
  }

  // Computes the band that starts at (row, column), for the strips [first, last), which are numbered through all
  // groups.
  void run_band(std::int64_t image, std::int64_t row, std::int64_t column, std::int64_t first, std::int64_t last,
                const T* bias, T* buffer) const {
    const std::int64_t rows = std::min(plan_.band_rows, target_.height - row);
    const std::int64_t pixels = rows * std::min(plan_.band_columns, target_.width - column);
    const T* const padded =
        source_.read_padded({image, 0, source_.channels, row * rows_.stride + rows_.offsets[0], rows_.source_size(rows),
                             column * columns_.stride + columns_.offsets[0], band_width_},
                            source_.channels, buffer);
    const std::int64_t width = filters_.width;
    const std::int64_t segments = segment_count_;
    const std::int64_t at_once = plan_.panel_segments;
    const std::int64_t segment_depth = plan_.segment_taps * filters_.inputs;
    // Weights that are too large to stay in L2 from one band to the next are prefetched, one panel ahead.
    const bool prefetches = (last - first) * depth_ * width * std::int64_t{sizeof(T)} > 2 * max_panel_bytes;

    for (std::int64_t strip = first, count = 0; strip < last; strip += count) {
      const std::int64_t group = strip / filters_.strips;
      const std::int64_t output = strip % filters_.strips * width;
      const std::int64_t channel = group * filters_.outputs + output;
      count = std::min({plan_.panel_strips, last - strip, (group + 1) * filters_.strips - strip});
      const T* const weights = packed_.data<T>() + strip * depth_ * width;
      for (std::int64_t segment = 0; segment < segments; segment += at_once) {
        const bool has_more = segment + at_once < segments;
        std::optional<Prefetcher> prefetcher;
        if (prefetches && (has_more || strip + count < last)) {
          prefetcher.emplace(weights + (has_more ? (segment + at_once) * segment_depth : count * depth_) * width, count,
                             at_once * segment_depth * width, depth_ * width, count * divide_up(pixels, mr),
                             std::min(at_once, segments - segment) * segment_depth);
        }
        (plan_.is_narrow ? kernels_.gemm_narrow
                         : kernels_.gemm)({.a = padded + group * filters_.inputs,
                                           .a_rows = source_pixels_.data(),
                                           .a_step = source_step_,
                                           .segment_offsets = segments_.data() + segment,
                                           .segments = std::min(at_once, segments - segment),
                                           .depth = segment_depth,
                                           .b = weights + segment * segment_depth * width,
                                           .b_step = width,
                                           .b_strip_step = plan_.is_narrow ? depth_ : depth_ * width,
                                           .c = target_.at(image, channel, row, column),
                                           .c_rows = target_pixels_.data(),
                                           .rows = pixels,
                                           .columns = std::min(count * width, filters_.outputs - output),
                                           .bias = segment == 0 && bias != nullptr ? bias + channel : nullptr,
                                           .accumulate = segment > 0,
                                           .prefetcher = prefetcher ? &*prefetcher : nullptr});
      }
    }
  }

  const GemmKernels<T>& kernels_ = gemm_kernels<T>();
  Images<T> source_;
  Images<T> target_;
  AxisTaps rows_;
  AxisTaps columns_;
  Filters<T> filters_;
  DirectPlan plan_;
  std::int64_t depth_;       // K: the taps times the source channels of a group
  std::int64_t band_width_;  // pixels in a row of the padded copy
  PackedCopy packed_;
  std::int64_t source_step_ = 1;  // from one term of a segment to the next
  std::int64_t segment_count_;
  Scratch<std::int64_t> segments_;             // the offset of each segment from a pixel's first tap
  Scratch<std::int64_t, 8192> source_pixels_;  // for each target pixel of a band, its first tap in the padded copy
  Scratch<std::int64_t, 8192> target_pixels_;  // and its offset in the target
};

}  // namespace

void convolve_direct(const Array& source, const Array& weights, const Array& bias, const Array& target,
                     const AxisTaps& rows, const AxisTaps& columns) {
  with_real_type(source.dtype(), [&]<class T>(T /*type*/) {
    DirectConvolution<T>(source, weights, target, rows, columns)
        .run(bias.defined() ? host_pointer<const T>(bias) : nullptr, target);
  });
}

}  // namespace catena::cpu
