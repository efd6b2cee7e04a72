// Two-dimensional max pooling and its gradient, on channels-last images.
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/pooling_kernels.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

// The kernels put the channels in the lanes, so they are used only if there are at least four.
bool has_fast_pooling(const Window& window, const Array& data) {
  return window.ndim() == 2 && data.dtype() == Dtype::float32 && data.shape()[1] >= 4;
}

template <class T>
T* image_of(const Array& images, std::int64_t index) {
  return host_pointer<T>(images) + index * images.strides()[0];
}

}  // namespace

Pooled CpuBackend::max_pooling(const Window& window, const Array& x) {
  if (!has_fast_pooling(window, x)) return {};
  const Array source = in_order(x, channels_last_order(4));
  const Array y = allocate_channels_last(x, x.shape()[1], window.output);
  const Array taps = allocate_like(y, Dtype::int32);
  const std::int64_t channels = x.shape()[1];
  const std::int64_t rows = window.output[0];
  parallel_each(x.shape()[0] * rows, window.output[1] * channels * product(window.size), [&](std::int64_t task) {
    const std::int64_t image = task / rows;
    pooling_kernels().pool_row(window, channels, task % rows, image_of<float>(source, image), image_of<float>(y, image),
                               image_of<std::int32_t>(taps, image));
  });
  return {y, taps};
}

Array CpuBackend::max_pooling_grad(const Window& window, const Array& gy, const Array& taps) {
  if (!has_fast_pooling(window, gy)) return {};
  const Array gradient = in_order(gy, channels_last_order(4));
  const Array chosen = in_order(taps, channels_last_order(4));
  const std::int64_t channels = gy.shape()[1];
  Array gx = allocate_channels_last(gy, channels, window.input);
  const std::int64_t row_size = window.input[1] * channels;
  // Windows may overlap, so a task takes a whole image and no two threads add to the same pixel.
  parallel_each(gy.shape()[0], window.input[0] * row_size, [&](std::int64_t image) {
    // Rows are cleared just before their first use, so that they are still in the cache.
    auto* sums = image_of<float>(gx, image);
    std::int64_t cleared = 0;
    const auto clear_to = [&](std::int64_t row) {
      std::fill(sums + cleared * row_size, sums + row * row_size, 0.0F);
      cleared = row;
    };
    for (std::int64_t row = 0; row < window.output[0]; ++row) {
      clear_to(std::min(window.input[0], row * window.stride[0] - window.pad[0] + window.size[0]));
      pooling_kernels().unpool_row(window, channels, row, image_of<float>(gradient, image),
                                   image_of<std::int32_t>(chosen, image), sums);
    }
    clear_to(window.input[0]);
  });
  return gx;
}

}  // namespace catena::cpu
