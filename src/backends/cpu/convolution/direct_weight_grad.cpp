// The weight gradient for the direct and depthwise strategies: an implicit GEMM with a row for each tap and input
// channel, and a column for each output channel. K runs over the pixels, and each row of gy is one segment of it.
#include <vector>

#include "backends/cpu/convolution/image.hpp"
#include "backends/cpu/convolution/strategies.hpp"
#include "backends/cpu/convolution/weight_blocks.hpp"
#include "kernels/windows/window.hpp"

namespace catena::cpu {
namespace {

template <class T>
class WeightGradient {
 public:
  WeightGradient(ConvolutionStrategy strategy, const Window& window, const Array& x, const Array& gy)
      : window_(window),
        x_(x),
        gy_(gy),
        is_depthwise_(strategy == ConvolutionStrategy::depthwise),
        plan_(plan_weight_grad(strategy, window, x.shape(), gy.shape(), kernels_.cpu)),
        band_width_(source_size(1, plan_.chunk_columns)) {
    for (std::int64_t y = 0; y < plan_.chunk_size; ++y)
      segments_.push_back(y * window.stride[0] * band_width_ * plan_.pixel_step);
  }

  Array run(const Device& device) const {
    return sum_weight_blocks<T>(plan_, device, [this](auto... arguments) { this->sum_block(arguments...); });
  }

 private:
  // Returns how many pixels of x `outputs` neighbouring pixels of gy span.
  std::int64_t source_size(int axis, std::int64_t outputs) const {
    return (outputs - 1) * window_.stride[axis] + reach(window_, axis);
  }

  // Lists the offset of each row of the GEMM in the padded copy and in the sums. The rows are ordered by tap first, so
  // that the former ascend.
  void list_rows(std::int64_t inputs, std::int64_t sums_step, std::int64_t* in_band, std::int64_t* in_sums) const {
    for (std::int64_t tap = 0; tap < plan_.taps; ++tap) {
      const std::int64_t pixel =
          tap / window_.size[1] * window_.dilation[0] * band_width_ + tap % window_.size[1] * window_.dilation[1];
      for (std::int64_t input = 0; input < inputs; ++input) {
        *in_band++ = pixel * plan_.pixel_step + input;
        *in_sums++ = (input * plan_.taps + tap) * sums_step;
      }
    }
  }

  void sum_block(const WeightBlock& block, T* sums, std::int64_t sums_step) const {
    const std::int64_t rows = plan_.taps * block.inputs;
    Scratch<std::int64_t> source_rows(rows);
    Scratch<std::int64_t> target_rows(rows);
    list_rows(block.inputs, sums_step, source_rows.data(), target_rows.data());

    const std::int64_t across = divide_up(gy_.width, plan_.chunk_columns);
    const std::int64_t bands = divide_up(gy_.height, plan_.chunk_size) * across;
    const std::int64_t width = kernels_.cpu.strip_width(block.outputs);
    // gy is the B of this GEMM. It must be packed if its rows do not end on a whole vector, and packing pays if it is
    // wider than a strip and many rows use it.
    const bool packs_gy =
        block.outputs % kernels_.cpu.lanes != 0 || (!is_depthwise_ && gy_.channels > width && rows > 64);
    const std::int64_t strip = plan_.panel_rows * plan_.chunk_columns * width;
    Scratch<T> buffer(source_size(0, plan_.chunk_size) * band_width_ * plan_.pixel_step);
    Scratch<T> packed(packs_gy ? divide_up(block.outputs, width) * strip : 0);

    for (std::int64_t band = block.first; band < block.last; ++band) {
      const std::int64_t image = band / bands;
      const std::int64_t top = band % bands / across * plan_.chunk_size;
      const std::int64_t left = band % across * plan_.chunk_columns;
      const std::int64_t columns = std::min(plan_.chunk_columns, gy_.width - left);
      const std::int64_t height = std::min(plan_.chunk_size, gy_.height - top);
      const T* const padded =
          x_.read_padded({image, is_depthwise_ ? block.output : block.group * plan_.inputs + block.input,
                          is_depthwise_ ? block.outputs : block.inputs, top * window_.stride[0] - window_.pad[0],
                          source_size(0, height), left * window_.stride[1] - window_.pad[1], band_width_},
                         plan_.pixel_step, buffer.data());
      for (std::int64_t y = 0; y < height; y += plan_.panel_rows) {
        const std::int64_t segments = std::min(plan_.panel_rows, height - y);
        const T* gy = gy_.at(image, block.group * plan_.outputs + block.output, top + y, left);
        if (packs_gy)
          kernels_.pack_strips(gy, gy_.channels, segments * columns, block.outputs, packed.data(), width, strip);
        (is_depthwise_ ? kernels_.gemm_depthwise : kernels_.gemm)(
            {.a = padded,
             .a_rows = source_rows.data(),
             .a_step = window_.stride[1] * plan_.pixel_step,
             .segment_offsets = segments_.data() + y,
             .segments = segments,
             .depth = columns,
             .b = packs_gy ? packed.data() : gy,
             .b_step = packs_gy ? width : gy_.channels,
             .b_strip_step = packs_gy ? strip : width,
             .c = sums,
             .c_rows = target_rows.data(),
             .rows = rows,
             .columns = is_depthwise_ ? block.outputs : round_up(block.outputs, kernels_.cpu.lanes),
             .accumulate = band > block.first || y > 0});
      }
    }
  }

  const GemmKernels<T>& kernels_ = gemm_kernels<T>();
  const Window& window_;
  Images<T> x_;
  Images<T> gy_;
  bool is_depthwise_;
  WeightGradPlan plan_;
  std::int64_t band_width_;             // pixels in a row of the padded copy of x
  std::vector<std::int64_t> segments_;  // for each row of a band of gy, the offset of its first tap in that copy
};

}  // namespace

Array direct_weight_grad(ConvolutionStrategy strategy, const Window& window, const Array& x, const Array& gy) {
  return with_real_type(
      x.dtype(), [&]<class T>(T /*type*/) { return WeightGradient<T>(strategy, window, x, gy).run(x.device()); });
}

}  // namespace catena::cpu
