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

template <class T>
class Resampler {
 public:
  Resampler(const Resampling& resampling, const Array& x, std::int64_t channels, const Array& y)
      : across_(resampling.axes.back()),
        divisor_(static_cast<T>(resampling.divisor)),
        x_(host_pointer<const T>(x)),
        y_(host_pointer<T>(y)),
        channels_(channels),
        rows_(y.size() / (across_.outputs() * channels)),
        group_(channels >= 8 ? 1 : std::min<std::int64_t>(rows_, channels == 1 ? 32 : 16)) {
    for (const AxisWeights& axis : std::span(resampling.axes).first(resampling.axes.size() - 1))
      down_ = &axis == resampling.axes.data() ? axis : combined_weights(down_, axis);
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
    for (std::int64_t i = 0, within = row - image * down_.outputs(); i < rows; ++i) {
      sums.x = sum_rows(image, within, origin, pixels, rows == 1, memory.data() + i * length);
      if (++within == down_.outputs()) std::tie(image, within) = std::pair(image + 1, 0);
    }
    if (rows == 1) {
      kernels_.sum_pixels(sums, target);
      return;
    }
    T* const in_lanes = memory.data() + rows * length;
    T* const results = in_lanes + rows * length;
    gemm_kernels<T>().transpose(memory.data(), length, in_lanes, rows, rows, length);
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
  with_real_type(x.dtype(),
                 [&]<class T>(T /*type*/) { Resampler<T>(resampling, x, has_channels_last ? shape[1] : 1, y).run(); });
  return y;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::ResamplingKernels* catena::detail::ResamplingKernels::of(const Device& device) {
  static constexpr ResamplingKernels kernels{cpu::resample_images};
  return device.is_host() ? &kernels : nullptr;
}
