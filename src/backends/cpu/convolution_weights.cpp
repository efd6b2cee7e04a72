// The weight gradient of a two-dimensional convolution: a product whose rows are (tap, input channel), whose columns
// are output channels, and which sums over all pixels. The pixels are cut into parts by shape, and the parts' sums
// are added in order.
#include <vector>

#include "backends/cpu/float_mode.hpp"
#include "backends/cpu/image.hpp"
#include "backends/cpu/scratch.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "core/layout.hpp"
#include "core/reduction.hpp"
#include "core/window.hpp"

namespace catena::cpu {
namespace {

constexpr std::int64_t most_parts = 16;
constexpr std::int64_t fewest_tasks = 8;
constexpr std::int64_t most_partial_elements = std::int64_t{1} << 19;

template <class T>
class WeightGradient {
 public:
  WeightGradient(const Window& window, const Array& x, const Array& gy)
      : window_(window),
        x_(x),
        gy_(gy),
        inputs_(x_.channels / window.groups),
        outputs_(gy_.channels / window.groups),
        band_(band_height(gy_.batch, gy_.height, gy_.width, std::max(inputs_, outputs_))),
        band_width_(source_size(1, gy_.width)),
        gy_is_packed_(gy_.channel_step == 1 && outputs_ % kernels_.lanes == 0 && gy_.column_step > 0 &&
                      gy_.row_step == gy_.width * gy_.column_step) {
    for (std::int64_t tap = 0; tap < product(window.size); ++tap) {
      const std::int64_t pixel =
          tap / window.size[1] * window.dilation[0] * band_width_ + tap % window.size[1] * window.dilation[1];
      for (std::int64_t input = 0; input < inputs_; ++input) {
        source_rows_.push_back(pixel * inputs_ + input);
        target_rows_.push_back((tap * inputs_ + input) * outputs_);
      }
    }
    for (std::int64_t y = 0; y < band_; ++y) segments_.push_back(y * window.stride[0] * band_width_ * inputs_);
  }

  Array run(const Device& device) const {
    const auto rows = static_cast<std::int64_t>(source_rows_.size());
    const std::int64_t groups = window_.groups;
    const std::int64_t bands = gy_.batch * divide_up(gy_.height, band_);
    const std::int64_t parts =
        std::clamp<std::int64_t>(most_partial_elements / (groups * rows * outputs_), 1, std::min(bands, most_parts));
    const std::int64_t height = round_up(divide_up(rows, divide_up(fewest_tasks, parts * groups)), 48);
    const std::int64_t blocks = divide_up(rows, height);
    const std::int64_t cost = bands / parts * band_ * gy_.width * outputs_ * (height / multiply_adds_per_operation);

    const Array sums =
        allocate({parts, groups, window_.size[0], window_.size[1], inputs_, outputs_}, dtype_of<T>, device);
    parallel_each(parts * groups * blocks, cost, [&](std::int64_t task) {
      const std::int64_t part = task / blocks / groups;
      const std::int64_t row = task % blocks * height;
      add_bands(bands * part / parts, bands * (part + 1) / parts, task / blocks % groups, row,
                std::min(height, rows - row), host_pointer<T>(sums) + task / blocks * rows * outputs_);
    });
    return reduce(Reduction::sum, sums, 0, false)
        .transpose({0, 4, 3, 1, 2})
        .copy()
        .reshape(join({gy_.channels, inputs_}, window_.size));
  }

 private:
  std::int64_t source_size(int axis, std::int64_t outputs) const {
    return (outputs - 1) * window_.stride[axis] + reach(window_, axis);
  }

  void add_bands(std::int64_t first, std::int64_t last, std::int64_t group, std::int64_t row, std::int64_t rows,
                 T* sums) const {
    const std::int64_t pitch = gy_is_packed_ ? gy_.column_step : round_up(outputs_, kernels_.lanes);
    const std::int64_t bands = divide_up(gy_.height, band_);
    const std::int64_t at_once = std::max<std::int64_t>(panel_depth / gy_.width, 1);
    Scratch<T> staged_x(source_size(0, band_) * band_width_ * inputs_);
    Scratch<T> staged_gy(gy_is_packed_ ? 0 : band_ * gy_.width * pitch);

    for (std::int64_t band = first; band < last; ++band) {
      const std::int64_t image = band / bands;
      const std::int64_t top = band % bands * band_;
      const std::int64_t height = std::min(band_, gy_.height - top);
      x_.stage({image, group * inputs_, inputs_, top * window_.stride[0] - window_.pad[0], source_size(0, height),
                -window_.pad[1], band_width_},
               inputs_, staged_x.data());
      if (!gy_is_packed_)
        gy_.stage({image, group * outputs_, outputs_, top, height, 0, gy_.width}, pitch, staged_gy.data());
      const T* gradient = gy_is_packed_ ? gy_.at(image, group * outputs_, top, 0) : staged_gy.data();

      for (std::int64_t y = 0; y < height; y += at_once) {
        for (std::int64_t output = 0; output < outputs_; output += kernels_.panel_width) {
          kernels_.multiply({.a = staged_x.data(),
                             .a_rows = source_rows_.data() + row,
                             .a_step = window_.stride[1] * inputs_,
                             .segment_offsets = segments_.data() + y,
                             .segments = std::min(at_once, height - y),
                             .depth = gy_.width,
                             .b = gradient + y * gy_.width * pitch + output,
                             .b_step = pitch,
                             .c = sums + output,
                             .c_rows = target_rows_.data() + row,
                             .rows = rows,
                             .columns = std::min(kernels_.panel_width, outputs_ - output),
                             .bias = nullptr,
                             .accumulate = band > first || y > 0});
        }
      }
    }
  }

  const MatmulKernels<T>& kernels_ = matmul_kernels<T>();
  const Window& window_;
  Images<T> x_;
  Images<T> gy_;
  std::int64_t inputs_;  // channels of one group
  std::int64_t outputs_;
  std::int64_t band_;
  std::int64_t band_width_;
  bool gy_is_packed_;
  std::vector<std::int64_t> source_rows_;
  std::vector<std::int64_t> target_rows_;
  std::vector<std::int64_t> segments_;
};

}  // namespace

Array CpuBackend::convolution_weight_grad(const Window& window, const Array& x, const Array& gy) {
  if (!has_fast_convolution(window, x)) return {};
  const FloatMode mode(FloatMode::flushing_denormals());
  return with_real_type(x.dtype(),
                        [&]<class T>(T /*type*/) { return WeightGradient<T>(window, x, gy).run(x.device()); });
}

}  // namespace catena::cpu
