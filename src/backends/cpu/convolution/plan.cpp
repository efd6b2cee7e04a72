#include "backends/cpu/convolution/plan.hpp"

#include "backends/cpu/simd/gemm/winograd_kernels.hpp"

namespace catena::cpu {
namespace {

// Returns the number of 2 x 2 tiles that cover a batch of images.
std::int64_t count_tiles(const Shape& images) { return images[0] * divide_up(images[2], 2) * divide_up(images[3], 2); }

// Returns how many pixels of `images` should make a band, if each needs `channels` elements of the padded copy.
std::int64_t band_pixels(const Shape& images, std::int64_t channels) {
  constexpr std::int64_t max_elements = 32768;  // 128 KB of float32, which stay in L2 beside a panel of weights
  constexpr std::int64_t min_bands = 8;         // a small batch must still give the threads enough tasks
  return std::min(max_elements / channels, divide_up(images[0] * images[2], min_bands) * images[3] /
                                               divide_up(min_bands, images[0] * images[2]));
}

constexpr std::int64_t min_band_pixels = 8 * mr;  // each panel of weights should serve several tiles

std::int64_t band_height(const Shape& images, std::int64_t channels, std::int64_t columns) {
  return even_block(images[2], std::max(band_pixels(images, channels) / columns, divide_up(min_band_pixels, columns)));
}

}  // namespace

ConvolutionStrategy plan_convolution(ConvolutionPass pass, const Window& window, const Shape& x, const Shape& y,
                                     bool allows_winograd) {
  const auto is_pointwise = [&](int axis) {
    return window.size[axis] == 1 && window.pad[axis] == 0 &&
           window.output[axis] == divide_up(window.input[axis], window.stride[axis]);
  };
  // A stride leaves pixels of the input gradient that are zero, and one matmul would not write those.
  const bool leaves_gaps = pass == ConvolutionPass::input_grad && window.input != window.output;
  if (window.groups == 1 && is_pointwise(0) && is_pointwise(1) && !leaves_gaps) return ConvolutionStrategy::pointwise;
  if (window.groups > 1 && x[1] == window.groups && y[1] == window.groups) return ConvolutionStrategy::depthwise;

  // The transforms of the images are repaid over the channels, and that of the weights over the tiles.
  constexpr std::int64_t min_channels = 16;
  constexpr std::int64_t min_tiles = 32;
  const Shape& tiled = pass == ConvolutionPass::input_grad ? x : y;
  const std::int64_t tiles = count_tiles(tiled);
  const bool applies = window.size == Ints{3, 3} && window.stride == Ints{1, 1} && window.dilation == Ints{1, 1};
  // Tiles that hang over the edge of a small image waste what the others save, so over half their pixels must be real.
  const bool pays = std::min(x[1], y[1]) >= min_channels * window.groups && tiles >= min_tiles &&
                    tiled[0] * tiled[2] * tiled[3] > 2 * tiles;
  return allows_winograd && applies && pays ? ConvolutionStrategy::winograd : ConvolutionStrategy::direct;
}

AxisTaps AxisTaps::forward(const Window& window, int axis) {
  AxisTaps result{.stride = window.stride[axis]};
  for (std::int64_t tap = 0; tap < window.size[axis]; ++tap) {
    result.taps.push_back(tap);
    result.offsets.push_back(tap * window.dilation[axis] - window.pad[axis]);
  }
  return result;
}

AxisTaps AxisTaps::backward(const Window& window, int axis, std::int64_t phase) {
  AxisTaps result;
  for (std::int64_t tap = window.size[axis] - 1; tap >= 0; --tap) {
    const std::int64_t shift = phase + window.pad[axis] - tap * window.dilation[axis];
    if (shift % window.stride[axis] != 0) continue;
    result.taps.push_back(tap);
    result.offsets.push_back(shift / window.stride[axis]);
  }
  return result;
}

DirectPlan plan_direct(const Shape& source, const Shape& target, std::int64_t groups, const AxisTaps& rows,
                       const AxisTaps& columns, const CpuTraits& cpu) {
  const std::int64_t inputs = source[1] / groups;
  const std::int64_t outputs = target[1] / groups;
  const bool is_narrow = outputs <= max_narrow_columns && 2 * outputs <= cpu.lanes && inputs % cpu.lanes == 0;
  // A row of the window is one segment if a single step leads through all its terms: either because its pixels are
  // adjacent in memory, or because each tap has only one term.
  const int row_taps = columns.taps.size();
  const bool is_contiguous = columns.source_size(1) == row_taps && groups == 1 && row_taps * inputs <= max_kc;
  const int segment_taps = is_contiguous || inputs == 1 ? row_taps : 1;
  const std::int64_t segments = std::int64_t{rows.taps.size()} * row_taps / segment_taps;
  const std::int64_t depth = segment_taps * inputs;
  // `gemm_narrow` cannot accumulate, so it takes all of K at once.
  const std::int64_t panel_segments = is_narrow ? segments : divide_up(segments, divide_up(segments * depth, max_kc));
  const std::int64_t strip_bytes = panel_segments * depth * cpu.strip_width(outputs) * cpu.element_bytes;
  // A long row, such as a sequence, is cut into bands. Each copies a whole window too, so none is narrower than that.
  const std::int64_t band_columns = even_block(
      target[3], std::max({band_pixels(target, source[1]), 2 * min_band_pixels, columns.source_size(1)}), mr);
  return {is_narrow,      band_columns < target[3] ? 1 : band_height(target, source[1], target[3]),
          band_columns,   segment_taps,
          panel_segments, std::max<std::int64_t>(max_panel_bytes / strip_bytes, 1)};
}

WinogradPlan plan_winograd(const Shape& source, const Shape& target, std::int64_t groups, const CpuTraits& cpu) {
  const std::int64_t outputs = target[1] / groups;
  const std::int64_t plane = padded_step(source[1] * round_up(outputs, cpu.strip_width(outputs)));
  const bool prefetches = plane_count * plane * cpu.element_bytes > 3 * max_panel_bytes;
  // A small block of tiles stays in the cache. If the weights do not fit there anyway, a larger block reads them less
  // often.
  return {even_block(count_tiles(target), (prefetches ? 10 : 8) * mr, mr), prefetches};
}

WeightGradPlan plan_weight_grad(ConvolutionStrategy strategy, const Window& window, const Shape& x, const Shape& y,
                                const CpuTraits& cpu) {
  constexpr std::int64_t max_block_weights = 32768;  // 128 KB of float32 sums, which stay in L2
  constexpr std::int64_t max_summed_tiles = 32;      // short sums in registers make up for the transforms' larger terms
  constexpr std::int64_t min_tasks = 16;             // fixed, since the number of parts changes the rounding
  const bool is_depthwise = strategy == ConvolutionStrategy::depthwise;
  const std::int64_t groups = is_depthwise ? 1 : window.groups;
  WeightGradPlan plan{groups, x[1] / window.groups, y[1] / groups, product(window.size)};
  std::int64_t pixels = y[0] * y[2] * y[3];
  if (strategy == ConvolutionStrategy::winograd) {
    plan.block_outputs = even_block(plan.outputs, max_winograd_channels, cpu.nr);
    plan.block_inputs = even_block(plan.inputs, max_winograd_channels, 16);
    plan.chunk_size = even_block(count_tiles(y), max_summed_tiles);
    plan.chunks = divide_up(count_tiles(y), plan.chunk_size);
    pixels = 4 * count_tiles(y);
  } else {
    plan.block_outputs = even_block(plan.outputs, is_depthwise ? 256 : 64, cpu.nr);
    plan.block_inputs = even_block(plan.inputs, divide_up(max_block_weights, plan.taps * plan.block_outputs), 16);
    // K runs over the pixels. If their step were a multiple of 64, they would all fall into the same few cache sets.
    const std::int64_t padding = plan.block_inputs * window.stride[1] % 64 == 0 ? 8 : 0;
    plan.pixel_step = is_depthwise ? plan.block_outputs : plan.block_inputs + padding;
    plan.chunk_columns = even_block(y[3], max_kc);
    plan.chunk_size =
        band_height(y, plan.pixel_step * (is_depthwise ? 2 : 1) * product(window.stride), plan.chunk_columns);
    plan.chunks = y[0] * divide_up(y[2], plan.chunk_size) * divide_up(y[3], plan.chunk_columns);
    plan.panel_rows = std::clamp<std::int64_t>((is_depthwise ? 16 : max_kc) / y[3], 1, plan.chunk_size);
  }
  const std::int64_t blocks =
      groups * divide_up(plan.inputs, plan.block_inputs) * divide_up(plan.outputs, plan.block_outputs);
  const std::int64_t block_weights = plan.block_inputs * plan.taps * round_up(plan.block_outputs, cpu.lanes);
  plan.parts = std::min(divide_up(min_tasks, blocks), plan.chunks);
  plan.task_cost = pixels / plan.parts * divide_up(block_weights, multiply_adds_per_operation) + 1;
  return plan;
}

}  // namespace catena::cpu
