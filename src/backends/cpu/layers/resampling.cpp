// Resampling, in two passes that both sum whole vectors. A row is a line of pixels along the last axis. The first pass
// adds up the input rows that an output row draws on, and the second one resamples that sum along its length. With many
// channels, the lanes of the second pass hold the channels. Otherwise several rows are transposed into the lanes.
#include "kernels/layers/resampling.hpp"

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "backends/cpu/simd/layers/pooling_kernels.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

// The Kronecker product, which maps the rows of an image as its two factors map their axes.
AxisWeights combined_weights(const AxisWeights& outer, const AxisWeights& inner) {
  AxisWeights both{outer.inputs * inner.inputs};
  for (std::int64_t i = 0; i < outer.outputs(); ++i) {
    for (std::int64_t j = 0; j < inner.outputs(); ++j) {
      for (std::int64_t a = outer.starts[i]; a < outer.starts[i + 1]; ++a) {
        for (std::int64_t b = inner.starts[j]; b < inner.starts[j + 1]; ++b)
          both.add_term(outer.sources[a] * inner.inputs + inner.sources[b], outer.weights[a] * inner.weights[b]);
      }
      both.end_output();
    }
  }
  return both;
}

bool is_identity(const AxisWeights& axis) {
  for (std::int64_t i = 0; i < axis.outputs(); ++i) {
    if (axis.starts[i + 1] != i + 1 || axis.sources[i] != i || axis.weights[i] != 1) return false;
  }
  return axis.outputs() == axis.inputs;
}

template <class T>
class Resampler {
 public:
  Resampler(std::span<const AxisWeights> axes, double divisor, const Array& x, std::int64_t channels, const Array& y)
      : across_(axes.back()),
        divisor_(static_cast<T>(divisor)),
        x_(host_pointer<const T>(x)),
        y_(host_pointer<T>(y)),
        channels_(channels),
        rows_(y.size() / (across_.outputs() * channels)),
        group_(channels >= 8 ? 1 : std::min<std::int64_t>(rows_, channels == 1 ? 32 : 16)),
        has_first_pass_(axes.size() > 1) {
    for (const AxisWeights& axis : axes.first(axes.size() - 1))
      down_ = &axis == axes.data() ? axis : combined_weights(down_, axis);
    // A block of columns keeps the buffers in the cache.
    const std::int64_t shrinking = divide_up(across_.inputs, across_.outputs());
    width_ = even_block(across_.outputs(), std::max<std::int64_t>(4096 / (group_ * channels * shrinking), 4));
    for (std::int64_t column = 0; column < across_.outputs(); column += width_) {
      const std::span sources(across_.sources.begin() + across_.starts[column],
                              across_.sources.begin() + across_.starts[std::min(column + width_, across_.outputs())]);
      const auto [lowest, highest] =
          sources.empty() ? std::ranges::minmax_result<std::int64_t>{0, -1} : std::ranges::minmax(sources);
      spans_.push_back({lowest, highest + 1 - lowest});
    }
  }

  void run() const {
    const std::int64_t blocks = divide_up(across_.outputs(), width_);
    const std::int64_t terms =
        divide_up(down_.sources.size(), down_.outputs()) * across_.inputs + across_.sources.size();
    parallel_for(divide_up(rows_, group_) * blocks, group_ * channels_ * (terms + across_.outputs()) / blocks + 1,
                 [&](std::int64_t first, std::int64_t last) {
                   for (std::int64_t task = first; task < last; ++task)
                     run_block(task / blocks * group_, task % blocks * width_);
                 });
  }

 private:
  // Returns the sum of the input rows for an output row, over `pixels` pixels from `origin` on. It is in `buffer`,
  // unless it is simply one input row and `may_point` allows a pointer to that.
  const T* sum_rows(std::int64_t image, std::int64_t row, std::int64_t origin, std::int64_t pixels, bool may_point,
                    T* buffer) const {
    const std::int64_t step = across_.inputs * channels_;
    const T* const first = x_ + image * down_.inputs * step + origin * channels_;
    const std::int64_t* const starts = down_.starts.begin() + row;
    if (may_point && starts[1] == starts[0] + 1 && down_.weights[starts[0]] == 1)
      return first + down_.sources[starts[0]] * step;
    kernels_.sum_pixels(
        {1, starts, down_.sources.begin(), down_.weights.begin(), first, 0, step, pixels * channels_, 1}, buffer);
    return buffer;
  }

  void run_block(std::int64_t row, std::int64_t column) const {
    const std::int64_t rows = std::min(group_, rows_ - row);
    const std::int64_t outputs = std::min(width_, across_.outputs() - column);
    const std::int64_t* const starts = across_.starts.begin() + column;
    const std::int64_t* const sources = across_.sources.begin();
    const auto [origin, pixels] = spans_[column / width_];
    const std::int64_t length = pixels * channels_;
    const std::int64_t target_step = across_.outputs() * channels_;
    T* const target = y_ + row * target_step + column * channels_;

    Scratch<T, 49152> memory(rows * (2 * length + outputs * channels_));
    WeightedSums<T> sums{outputs,          starts,           sources, across_.weights.begin(), nullptr, origin,
                         rows * channels_, rows * channels_, divisor_};
    std::int64_t image = row / down_.outputs();
    const bool reads_in_place = !has_first_pass_ && rows > 1;
    for (std::int64_t i = 0, within = row - image * down_.outputs(); !reads_in_place && i < rows; ++i) {
      sums.x = sum_rows(image, within, origin, pixels, rows == 1, memory.data() + i * length);
      if (++within == down_.outputs()) std::tie(image, within) = std::pair(image + 1, 0);
    }
    if (rows == 1) {
      kernels_.sum_pixels(sums, target);
      return;
    }
    T* const in_lanes = memory.data() + rows * length;
    T* const results = in_lanes + rows * length;
    const T* const source = reads_in_place ? x_ + (row * across_.inputs + origin) * channels_ : memory.data();
    gemm_kernels<T>().transpose(source, reads_in_place ? across_.inputs * channels_ : length, in_lanes, rows, rows,
                                length);
    sums.x = in_lanes;
    kernels_.sum_pixels(sums, results);
    gemm_kernels<T>().transpose(results, rows, target, target_step, outputs * channels_, rows);
  }

  const PoolingKernels<T>& kernels_ = pooling_kernels<T>();
  AxisWeights down_{1, {0, 1}, {0}, {1.0}};  // from the rows of an input image to those of the output
  const AxisWeights& across_;
  T divisor_;
  const T* x_;
  T* y_;
  std::int64_t channels_;  // the contiguous elements of a pixel; planes count as images of one channel
  std::int64_t rows_;      // in all output images together
  std::int64_t group_;     // the rows in a block
  bool has_first_pass_;    // otherwise each output row draws on the input row of its own number
  std::int64_t width_;     // the output pixels in a row of a block
  // For each block of columns: the first input pixel that it reads, and how many.
  SmallVector<std::pair<std::int64_t, std::int64_t>, 4> spans_;
};

Array resample_images(const Resampling& resampling, const Array& given) {
  const bool has_channels_last = !given.is_contiguous() && given.strides()[1] == 1;
  const Ints order = has_channels_last ? channels_last_order(given.ndim()) : iota(given.ndim());
  const Array x = in_order(given, order);
  Shape shape = part(x.shape(), 0, 2);
  for (const AxisWeights& axis : resampling.axes) shape.push_back(axis.outputs());
  Array y = allocate_in_order(shape, order, x.dtype(), x.device());
  // Axes that stay as they are count as further images at the front, and as further channels at the back.
  std::span<const AxisWeights> axes = resampling.axes;
  std::int64_t channels = has_channels_last ? shape[1] : 1;
  while (axes.size() > 1 && is_identity(axes.front())) axes = axes.subspan(1);
  for (; axes.size() > 1 && is_identity(axes.back()); axes = axes.first(axes.size() - 1))
    channels *= axes.back().inputs;
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) { Resampler<T>(axes, resampling.divisor, x, channels, y).run(); });
  return y;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::ResamplingKernels* catena::detail::ResamplingKernels::of(const Device& device) {
  static constexpr ResamplingKernels kernels{cpu::resample_images};
  return device.is_host() ? &kernels : nullptr;
}
