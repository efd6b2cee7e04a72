// Max pooling in two dimensions. Each thread makes one element of a channels-last array.
#include "backends/gpu/gpu_backend.hpp"

namespace catena::gpu {
namespace {

constexpr std::string_view pooling_start = R"(
  if (THREAD >= p.size) return;
  const u32 pixel = (u32)THREAD / (u32)p.channels;
  const u32 channel = (u32)THREAD - pixel * (u32)p.channels;
  const u32 line = pixel / (u32)p.width;
  const u32 image = line / (u32)p.height;
  const int column = (int)(pixel - line * (u32)p.width);
  const int row = (int)(line - image * (u32)p.height);
#define AT(steps, y, x) (image * steps.image + channel * steps.channel + (y) * steps.row + (x) * steps.column)
)";

// A tap is a position in the window. Its value wins if it is the first, larger than the best so far, or the first NaN.
constexpr std::string_view pooling_forward = R"(
  T best = 0;
  int best_tap = -1;
  for (int i = 0; i < (int)p.down.size; ++i) {
    const int x_row = row * (int)p.down.stride - (int)p.down.pad + i;
    for (int j = 0; j < (int)p.across.size; ++j) {
      const int x_column = column * (int)p.across.stride - (int)p.across.pad + j;
      if (x_row < 0 || x_row >= (int)p.down.input || x_column < 0 || x_column >= (int)p.across.input) continue;
      const T value = load_source(source + AT(p.source, x_row, x_column));
      if (best_tap < 0 || best < value || (value != value && best == best)) {
        best = value;
        best_tap = i * (int)p.across.size + j;
      }
    }
  }
  store_target(target + THREAD, best);
  store_taps(taps + THREAD, best_tap);
)";

// Each thread sums the gradients of the windows whose maximum was its input element, from the last window back.
constexpr std::string_view pooling_backward = R"(
  const int down = (int)p.down.stride, across = (int)p.across.stride;
  const int padded_row = row + (int)p.down.pad, padded_column = column + (int)p.across.pad;
  T sum = 0;
  for (int y_row = padded_row / down, i = padded_row % down; y_row >= 0 && i < (int)p.down.size; --y_row, i += down) {
    for (int y_column = padded_column / across, j = padded_column % across; y_column >= 0 && j < (int)p.across.size;
         --y_column, j += across) {
      if (y_row >= (int)p.down.output || y_column >= (int)p.across.output) continue;
      if (load_taps(taps + AT(p.taps, y_row, y_column)) != i * (int)p.across.size + j) continue;
      sum += load_source(source + AT(p.source, y_row, y_column));
    }
  }
  store_target(target + THREAD, sum);
)";

bool has_pooling_kernel(const Window& window, const Array& data) {
  constexpr std::int64_t limit = std::int64_t{1} << 30;  // the kernels count in 32 bits
  const std::int64_t planes = data.shape()[0] * data.shape()[1];
  return window.ndim() == 2 && window.dilation == Ints{1, 1} &&
         planes * std::max(product(window.input), product(window.output)) < limit &&
         std::max({product(window.size), window.stride[0], window.stride[1]}) < limit;
}

void run_pooling(Kernels& kernels, const std::string_view& end, const Window& window, const Array& source,
                 const Array& taps, const Array& target) {
  Call call("max pooling", &end, accumulator_dtype(source.dtype()));
  call.array(source).integers(taps).array(target);
  call.word(target.size(), target.shape()[1], target.shape()[2], target.shape()[3]);
  for (const int axis : {0, 1}) {
    call.word(window.size[axis], window.stride[axis], window.pad[axis], window.input[axis], window.output[axis]);
  }
  for (const Array* x : {&source, &taps}) {
    for (const std::int64_t step : x->strides()) call.word(step);
  }
  kernels.run_each(call, target.size(), [&] {
    return KernelText{.arrays = "source taps target",
                      .fields = "i64 size, channels, height, width; Slide down, across; Steps source, taps;",
                      .helpers =
                          "typedef struct { i64 size, stride, pad, input, output; } Slide;\n"
                          "typedef struct { i64 image, channel, row, column; } Steps;",
                      .body = std::string(pooling_start).append(end)};
  });
}

}  // namespace

Pooled GpuBackend::max_pooling(const Window& window, const Array& x) {
  if (!has_pooling_kernel(window, x)) return {};
  Pooled pooled{.values = allocate_channels_last(x, x.shape()[1], window.output), .taps = {}};
  pooled.taps = allocate_like(pooled.values, Dtype::int32);
  run_pooling(kernels_, pooling_forward, window, x, pooled.taps, pooled.values);
  return pooled;
}

Array GpuBackend::max_pooling_grad(const Window& window, const Array& gy, const Array& taps) {
  if (!has_pooling_kernel(window, gy)) return {};
  Array gx = allocate_channels_last(gy, gy.shape()[1], window.input);
  run_pooling(kernels_, pooling_backward, window, gy, taps, gx);
  return gx;
}

}  // namespace catena::gpu
