// The statistics of batch normalization and the sums for its gradient, for each channel. Both need two passes over the
// data. They make them block by block, so that the second pass reads from the cache.
#include <optional>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/layers/axis_runs.hpp"
#include "backends/cpu/layers/careful_moments.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/runtime/wide_rows.hpp"
#include "backends/cpu/simd/layers/reduce_kernels.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::cpu {
namespace {

// Sees the data as (outer, channels, inner), and cuts each channel's samples into parts. A part gives one partial sum
// for every channel. The cut depends only on the shape. Channels-last data may also be a batch of such arrays, each
// with channels of its own.
class ChannelParts {
 public:
  // Returns nothing if the layout or the axes do not suit these kernels.
  static std::optional<ChannelParts> of(const Array& x, const Ints& axes) {
    if (!is_floating(x.dtype()) || !body_of(x).dense) return std::nullopt;
    const AxisRuns runs(x, axes);
    const Ints& sizes = runs.sizes;
    if (!runs.kept_in_order) return std::nullopt;
    if (sizes.size() == 3 && sizes[2] == 1) return ChannelParts(1, sizes[0], sizes[1]);
    if (sizes.size() == 3) return ChannelParts(sizes[1], sizes[2], 1, sizes[0]);
    if (sizes.size() == 5 && sizes[0] == 1 && sizes[4] == 1) return ChannelParts(sizes[1], sizes[2], sizes[3]);
    return std::nullopt;
  }

  // One task: some channels of one part.
  struct Block {
    std::int64_t offset;   // into the data
    std::int64_t channel;  // the first one
    std::int64_t channels;
    std::int64_t result;  // offset into an array (parts, channels)
    std::int64_t samples;
    Rows rows;
  };

  std::int64_t channels() const { return batch_ * channels_; }
  std::int64_t count() const {
    return is_channels_last() ? divide_up(outer_, max_summed_rows) : outer_ * divide_up(inner_, max_summed_width);
  }
  bool is_channels_last() const { return inner_ == 1; }

  // Returns how many values of each channel a part has.
  std::int64_t samples(std::int64_t part) const {
    if (is_channels_last()) return std::min(max_summed_rows, outer_ - part * max_summed_rows);
    return std::min(max_summed_width, inner_ - part % divide_up(inner_, max_summed_width) * max_summed_width);
  }

  template <class Body>
  void for_each_block(const Body& body) const {
    const std::int64_t strip = std::min(channels_, round_up(divide_up(block_elements, samples(0)), 16));
    const std::int64_t strips = divide_up(channels_, strip);
    const std::int64_t parts_per_row = divide_up(inner_, max_summed_width);
    parallel_each(batch_ * count() * strips, 2 * strip * samples(0), [&](std::int64_t task) {
      const std::int64_t part = task / strips % count();
      const std::int64_t earlier = task / strips / count() * channels_;  // the channels of the arrays before this one
      const std::int64_t channel = task % strips * strip;
      const std::int64_t width = std::min(strip, channels_ - channel);
      const std::int64_t start =
          is_channels_last() ? part * max_summed_rows * channels_
                             : part / parts_per_row * channels_ * inner_ + part % parts_per_row * max_summed_width;
      const Rows rows = is_channels_last() ? Rows{samples(part), width, channels_} : Rows{width, samples(part), inner_};
      body(Block{earlier * outer_ + start + channel * inner_, earlier + channel, width,
                 part * channels() + earlier + channel, samples(part), rows});
    });
  }

 private:
  static constexpr std::int64_t block_elements = 16384;  // 64 KB of float32, which stay in L2 between the passes

  ChannelParts(std::int64_t outer, std::int64_t channels, std::int64_t inner, std::int64_t batch = 1)
      : batch_(batch), outer_(outer), channels_(channels), inner_(inner) {}

  std::int64_t batch_;

  std::int64_t outer_;
  std::int64_t channels_;
  std::int64_t inner_;
};

// The two kernels that suit the layout, and room for their results as (parts, channels).
template <class T>
struct BlockSums {
  explicit BlockSums(const ChannelParts& parts)
      : plain(parts.is_channels_last() ? reduce_kernels<T>().per_column : reduce_kernels<T>().per_row),
        centered(parts.is_channels_last() ? reduce_kernels<T>().centered_per_column
                                          : reduce_kernels<T>().centered_per_row),
        first(parts.count() * parts.channels()),
        second(parts.count() * parts.channels()) {}

  decltype(ReduceKernels<T>::per_column) plain;
  decltype(ReduceKernels<T>::centered_per_column) centered;
  Scratch<T> first;
  Scratch<T> second;
};

// Returns origin[channel] + (the sum over the parts of `term(index, channel, samples)`) / divisor for each channel,
// computed in float64. `index` is an offset into an array (parts, channels).
template <class T, class Term>
Array combine_parts(const ChannelParts& parts, const Array& x, const Ints& axes, double divisor, const Term& term,
                    const T* origin = nullptr) {
  const std::int64_t channels = parts.channels();
  Scratch<double> sums(channels);
  double* sum = sums.data();
  std::fill_n(sum, channels, 0.0);
  for (std::int64_t part = 0; part < parts.count(); ++part) {
    const auto samples = static_cast<double>(parts.samples(part));
    for (std::int64_t c = 0; c < channels; ++c) sum[c] += term(part * channels + c, c, samples);
  }
  Array out = allocate(reduced_shape(x.shape(), axes, true), dtype_of<T>, x.device());
  T* results = host_pointer<T>(out);
  for (std::int64_t c = 0; c < channels; ++c) {
    results[c] = static_cast<T>(sum[c] / divisor + (origin != nullptr ? static_cast<double>(origin[c]) : 0));
  }
  return out;
}

// Returns the mean and the biased variance. Each part gives its mean and its squared distances from that mean. The
// total variance adds the squared distances of those means from the overall one.
template <class T>
ChannelSums moments_as(const ChannelParts& parts, const Array& x, const Ints& axes) {
  BlockSums<T> sums(parts);
  T* means = sums.first.data();
  T* squares = sums.second.data();
  parts.for_each_block([&](const ChannelParts::Block& block) {
    WideRows<T> values(x, block.offset, block.rows);
    const T* data = values.load();
    T* mean = means + block.result;
    sums.plain(Fold::sum, data, values.rows(), mean);
    for (std::int64_t c = 0; c < block.channels; ++c) mean[c] /= static_cast<T>(block.samples);
    sums.centered({data, mean, data, mean}, values.rows(), squares + block.result);
    for (std::int64_t c = 0; c < block.channels; ++c) {
      T& square = squares[block.result + c];
      if (are_reliable_moments(mean[c], square / static_cast<T>(block.samples))) continue;
      const std::int64_t step = values.rows().step;
      const auto [center, variance] = parts.is_channels_last() ? careful_moments(data + c, block.samples, step)
                                                               : careful_moments(data + c * step, block.samples, 1);
      if (!std::isfinite(center)) continue;
      mean[c] = static_cast<T>(center);
      square = static_cast<T>(variance * static_cast<double>(block.samples));
    }
  });
  const auto count = static_cast<double>(reduced_count(x.shape(), axes));
  // The means are averaged as offsets from the first part's, so that equal means give exactly that value.
  const auto offset = [&](std::int64_t i, std::int64_t channel, double samples) {
    return samples * (static_cast<double>(means[i]) - static_cast<double>(means[channel]));
  };
  const Array mean = combine_parts<T>(parts, x, axes, count, offset, means);
  const T* overall = host_pointer<const T>(mean);
  return {mean, combine_parts<T>(parts, x, axes, count, [&](std::int64_t i, std::int64_t channel, double samples) {
            const auto distance = static_cast<double>(means[i] - overall[channel]);
            return static_cast<double>(squares[i]) + samples * distance * distance;
          })};
}

// Returns the sums of gy and of gy * (x - mean).
template <class T>
ChannelSums centered_sums_as(const ChannelParts& parts, const Array& gy, const Array& x, const Array& mean,
                             const Ints& axes) {
  BlockSums<T> sums(parts);
  Scratch<T> no_center(parts.channels());
  std::fill_n(no_center.data(), parts.channels(), T{0});
  parts.for_each_block([&](const ChannelParts::Block& block) {
    WideRows<T> values(x, block.offset, block.rows);
    WideRows<T> gradients(gy, block.offset, block.rows);
    const T* gradient = gradients.load();
    sums.centered({gradient, no_center.data(), values.load(),
                   mean.defined() ? host_pointer<const T>(mean) + block.channel : no_center.data()},
                  values.rows(), sums.second.data() + block.result);
    if (mean.defined()) sums.plain(Fold::sum, gradient, values.rows(), sums.first.data() + block.result);
  });
  const auto add_up = [&](const T* partial) {
    return combine_parts<T>(parts, x, axes, 1,
                            [&](std::int64_t i, auto... /*unused*/) { return static_cast<double>(partial[i]); });
  };
  return {mean.defined() ? add_up(sums.first.data()) : Array(), add_up(sums.second.data())};
}

}  // namespace

ChannelSums CpuBackend::moments(const Array& x, const Ints& axes) {
  const std::optional<ChannelParts> parts = ChannelParts::of(x, axes);
  if (!parts) return {};
  return with_real_type(x.dtype(), [&]<class T>(T /*type*/) { return moments_as<T>(*parts, x, axes); });
}

ChannelSums CpuBackend::centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes) {
  const std::optional<ChannelParts> parts = ChannelParts::of(x, axes);
  if (!parts || gy.dtype() != x.dtype() || (mean.defined() && mean.dtype() != accumulator_dtype(x.dtype()))) return {};
  return with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    return centered_sums_as<T>(*parts, in_order(gy, memory_order(x)), x, mean.defined() ? mean.contiguous() : mean,
                               axes);
  });
}

}  // namespace catena::cpu
