// Two-dimensional convolution and its input gradient, which is a convolution for each phase of the stride.
#include <cmath>
#include <vector>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/image.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/layout.hpp"
#include "core/reduction.hpp"

namespace catena::cpu {
namespace {

// Along one axis, output position i adds up source[i * stride + offsets[t]] * weight[taps[t]]. Offsets ascend.
struct AxisPlan {
  static AxisPlan forward(const Window& window, int axis) {
    AxisPlan plan{.stride = window.stride[axis]};
    for (std::int64_t tap = 0; tap < window.size[axis]; ++tap) {
      plan.add(tap, tap * window.dilation[axis] - window.pad[axis]);
    }
    return plan;
  }

  // For the input positions phase, phase + stride, ...
  static AxisPlan backward(const Window& window, int axis, std::int64_t phase) {
    AxisPlan plan;
    for (std::int64_t tap = window.size[axis] - 1; tap >= 0; --tap) {
      const std::int64_t shift = phase + window.pad[axis] - tap * window.dilation[axis];
      if (shift % window.stride[axis] == 0) plan.add(tap, shift / window.stride[axis]);
    }
    return plan;
  }

  void add(std::int64_t tap, std::int64_t offset) {
    taps.push_back(tap);
    offsets.push_back(offset);
  }
  std::int64_t source_size(std::int64_t outputs) const { return (outputs - 1) * stride + offsets[-1] - offsets[0] + 1; }

  std::int64_t stride = 1;
  Ints taps = {};
  Ints offsets = {};
};

template <class T>
class Correlation {
 public:
  // `weights` is (groups, target channels, source channels, height, width), and `target` has contiguous channels.
  Correlation(const Array& source, const Array& weights, const Array& target, AxisPlan rows, AxisPlan columns)
      : source_(source),
        target_(target),
        rows_(std::move(rows)),
        columns_(std::move(columns)),
        groups_(weights.shape()[0]),
        outputs_(weights.shape()[1]),
        inputs_(weights.shape()[2]),
        depth_(inputs_ * rows_.taps.size() * columns_.taps.size()),
        band_(band_height(target_.batch, target_.height, target_.width, std::max(inputs_, outputs_))),
        band_width_(columns_.source_size(target_.width)),
        packed_(groups_ * depth_ * round_up(outputs_, kernels_.lanes)) {
    pack(weights);
    make_tables();
  }

  void run(const T* bias) {
    const std::int64_t bands = divide_up(target_.height, band_);
    const std::int64_t cost = band_ * target_.width * outputs_ * (depth_ / multiply_adds_per_operation + 1);
    parallel_for(target_.batch * bands * groups_, cost, [&](std::int64_t first, std::int64_t last) {
      Scratch<T> staged(rows_.source_size(band_) * band_width_ * inputs_);
      for (std::int64_t task = first; task < last; ++task) {
        run_band(task / groups_ / bands, task / groups_ % bands * band_, task % groups_, bias, staged.data());
      }
    });
  }

 private:
  T* packed_panel(std::int64_t group, std::int64_t output) {
    return packed_.data() + (group * round_up(outputs_, kernels_.lanes) + output) * depth_;
  }

  void pack(const Array& weights) {
    const Ints& steps = weights.strides();
    const std::int64_t output_step = steps[1];
    const std::int64_t panels = divide_up(outputs_, kernels_.panel_width);
    parallel_each(groups_ * panels, depth_ * kernels_.panel_width, [&](std::int64_t task) {
      const std::int64_t output = task % panels * kernels_.panel_width;
      const std::int64_t count = std::min(kernels_.panel_width, outputs_ - output);
      const std::int64_t width = round_up(count, kernels_.lanes);
      const T* first = host_pointer<const T>(weights) + task / panels * steps[0] + output * output_step;
      T* row = packed_panel(task / panels, output);
      for (const std::int64_t y : rows_.taps) {
        for (const std::int64_t x : columns_.taps) {
          for (std::int64_t input = 0; input < inputs_; ++input, row += width) {
            const T* weight = first + input * steps[2] + y * steps[3] + x * steps[4];
            for (std::int64_t j = 0; j < count; ++j) row[j] = weight[j * output_step];
            std::fill(row + count, row + width, T{0});
          }
        }
      }
    });
  }

  void make_tables() {
    // Neighbouring taps of a row are one stretch of memory.
    const bool adjacent = columns_.source_size(1) == columns_.taps.size();
    const int run = adjacent && columns_.taps.size() * inputs_ <= panel_depth ? columns_.taps.size() : 1;
    segment_depth_ = run * inputs_;
    for (const std::int64_t y : rows_.offsets) {
      for (int x = 0; x < columns_.offsets.size(); x += run) {
        segments_.push_back(((y - rows_.offsets[0]) * band_width_ + columns_.offsets[x] - columns_.offsets[0]) *
                            inputs_);
      }
    }
    for (std::int64_t y = 0; y < band_; ++y) {
      for (std::int64_t x = 0; x < target_.width; ++x) {
        source_pixels_.push_back((y * rows_.stride * band_width_ + x * columns_.stride) * inputs_);
        target_pixels_.push_back(y * target_.row_step + x * target_.column_step);
      }
    }
  }

  void run_band(std::int64_t image, std::int64_t row, std::int64_t group, const T* bias, T* staged) {
    const std::int64_t rows = std::min(band_, target_.height - row);
    source_.stage({image, group * inputs_, inputs_, row * rows_.stride + rows_.offsets[0], rows_.source_size(rows),
                   columns_.offsets[0], band_width_},
                  inputs_, staged);
    const auto segments = static_cast<std::int64_t>(segments_.size());
    for (std::int64_t output = 0; output < outputs_; output += kernels_.panel_width) {
      const std::int64_t count = std::min(kernels_.panel_width, outputs_ - output);
      const std::int64_t width = round_up(count, kernels_.lanes);
      const std::int64_t at_once =
          std::max<std::int64_t>(panel_depth * kernels_.panel_width / (width * segment_depth_), 1);
      for (std::int64_t segment = 0; segment < segments; segment += at_once) {
        kernels_.multiply({.a = staged,
                           .a_rows = source_pixels_.data(),
                           .a_step = 1,
                           .segment_offsets = segments_.data() + segment,
                           .segments = std::min(at_once, segments - segment),
                           .depth = segment_depth_,
                           .b = packed_panel(group, output) + segment * segment_depth_ * width,
                           .b_step = width,
                           .c = target_.at(image, group * outputs_ + output, row, 0),
                           .c_rows = target_pixels_.data(),
                           .rows = rows * target_.width,
                           .columns = count,
                           .bias = segment == 0 && bias != nullptr ? bias + group * outputs_ + output : nullptr,
                           .accumulate = segment > 0});
      }
    }
  }

  const MatmulKernels<T>& kernels_ = matmul_kernels<T>();
  Images<T> source_;
  Images<T> target_;
  AxisPlan rows_;
  AxisPlan columns_;
  std::int64_t groups_;
  std::int64_t outputs_;  // channels of one group
  std::int64_t inputs_;
  std::int64_t depth_;
  std::int64_t band_;
  std::int64_t band_width_;
  std::int64_t segment_depth_ = 0;
  std::vector<std::int64_t> segments_;
  std::vector<std::int64_t> source_pixels_;
  std::vector<std::int64_t> target_pixels_;
  Scratch<T> packed_;
};

void correlate(const Array& source, const Array& weights, const Array& bias, const Array& target, const AxisPlan& rows,
               const AxisPlan& columns) {
  if (rows.taps.empty() || columns.taps.empty()) {
    target.fill(0);
    return;
  }
  const FloatMode mode(FloatMode::flushing_denormals());
  with_real_type(source.dtype(), [&]<class T>(T /*type*/) {
    Correlation<T>(source, weights, target, rows, columns).run(bias.defined() ? host_pointer<const T>(bias) : nullptr);
  });
}

Array by_group(const Window& window, const Array& w) {
  return w.reshape(join({window.groups, w.shape()[0] / window.groups}, part(w.shape(), 1, 4)));
}

}  // namespace

Array CpuBackend::convolution(const Window& window, const Array& x, const Array& w, const Array& b) {
  if (!has_fast_convolution(window, x)) return {};
  Array y = allocate_channels_last(x, w.shape()[0], window.output);
  correlate(x, by_group(window, w), b.defined() ? b.contiguous() : b, y, AxisPlan::forward(window, 0),
            AxisPlan::forward(window, 1));
  return y;
}

Array CpuBackend::convolution_input_grad(const Window& window, const Array& gy, const Array& w) {
  if (!has_fast_convolution(window, gy)) return {};
  // The zeros around gy stand for no term at all, but an infinite weight would turn them into NaN.
  if (!has_finite_sum(w)) return {};
  Array gx = allocate_channels_last(gy, w.shape()[1] * window.groups, window.input);
  const Array weights = by_group(window, w).transpose({0, 2, 1, 3, 4});
  for (std::int64_t y = 0; y < std::min(window.stride[0], window.input[0]); ++y) {
    for (std::int64_t x = 0; x < std::min(window.stride[1], window.input[1]); ++x) {
      correlate(gy, weights, {}, gx[{Ellipsis{}, Slice{y, {}, window.stride[0]}, Slice{x, {}, window.stride[1]}}],
                AxisPlan::backward(window, 0, y), AxisPlan::backward(window, 1, x));
    }
  }
  return gx;
}

}  // namespace catena::cpu
