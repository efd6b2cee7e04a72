#pragma once

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

// Decides how to compute a two-dimensional convolution and its two gradients. `plan_convolution` names the strategy,
// and the functions after it give that strategy's block sizes. All are pure functions, and none is told the number of
// threads. Shapes are (batch, channels, height, width), and a tap is one position in the convolution's window.
namespace catena::cpu {

enum class ConvolutionPass : std::uint8_t { forward, input_grad, weight_grad };

enum class ConvolutionStrategy : std::uint8_t {
  pointwise,  // a 1 x 1 window: one matmul with a row for each pixel
  depthwise,  // one channel in each group: `gemm_depthwise`, with the channels in the lanes
  winograd,   // a 3 x 3 window: Winograd's F(2 x 2, 3 x 3)
  direct,     // any window: an implicit GEMM, which addresses the im2col matrix without building it
};

/// Returns the strategy for one pass of a convolution from an input of shape `x` to an output of shape `y`.
ConvolutionStrategy plan_convolution(ConvolutionPass pass, const Window& window, const Shape& x, const Shape& y,
                                     bool allows_winograd);

/// The taps of a window along one axis. Target position i is the sum over t of
/// source[i * stride + offsets[t]] * weight[taps[t]]. The offsets ascend in even steps.
struct AxisTaps {
  /// Returns the taps that lead from x to y.
  static AxisTaps forward(const Window& window, int axis);
  /// Returns the taps that lead from gy to the positions phase, phase + stride, ... of gx. There may be none.
  static AxisTaps backward(const Window& window, int axis, std::int64_t phase);

  /// Returns how many source positions `outputs` neighbouring target positions span.
  std::int64_t source_size(std::int64_t outputs) const { return (outputs - 1) * stride + offsets[-1] - offsets[0] + 1; }

  std::int64_t stride = 1;
  Ints taps = {};
  Ints offsets = {};
};

/// The block sizes of a direct convolution. Its GEMM has a row for each target pixel and a column for each target
/// channel, and K runs over the taps and source channels.
struct DirectPlan {
  /// Whether there are so few target channels that `gemm_narrow` runs, with the source channels in the lanes.
  bool is_narrow;
  /// The rows and columns of the target image that one task computes. A band is several whole rows, or a part of one.
  std::int64_t band_rows;
  std::int64_t band_columns;
  /// The taps in one segment of K: a whole row of the window, or 1.
  int segment_taps;
  /// The segments and the strips of weights in one panel.
  std::int64_t panel_segments;
  std::int64_t panel_strips;
};

/// Plans the forward pass, or one phase of the input gradient.
DirectPlan plan_direct(const Shape& source, const Shape& target, std::int64_t groups, const AxisTaps& rows,
                       const AxisTaps& columns, const CpuTraits& cpu);

/// Winograd's kernels transform at most this many tiles, and produce at most this many channels, at once. The two
/// numbers size their buffers and tables.
inline constexpr std::int64_t max_winograd_tiles = 64;
inline constexpr std::int64_t max_winograd_channels = 64;

struct WinogradPlan {
  /// The 2 x 2 tiles of the target that one task computes.
  std::int64_t block_tiles;
  /// Whether the transformed weights are too large for the L2 cache, and are therefore prefetched.
  bool prefetches;
};

/// Plans the forward pass or the input gradient.
WinogradPlan plan_winograd(const Shape& source, const Shape& target, std::int64_t groups, const CpuTraits& cpu);

/// The block sizes of a weight gradient, which is a sum over all pixels. The weights are cut into blocks that stay in
/// the cache, and the pixels into chunks: bands of rows, or runs of tiles for Winograd's method.
struct WeightGradPlan {
  /// The channels of each group. A depthwise layer counts as one group with one input and all its outputs.
  std::int64_t groups;
  std::int64_t inputs;
  std::int64_t outputs;
  std::int64_t taps;
  /// The channels in one block of weights.
  std::int64_t block_inputs = 0;
  std::int64_t block_outputs = 0;
  /// The rows of gy, or the tiles, in one chunk.
  std::int64_t chunk_size = 0;
  std::int64_t chunks = 0;
  /// Split-K: the chunks are divided into this many parts, which are summed apart and then added.
  std::int64_t parts = 0;
  /// The work for one block and part, in the thread pool's simple operations.
  std::int64_t task_cost = 0;
  /// The elements from one pixel to the next in the padded copy of x, and the rows of gy in one panel. Winograd's
  /// method uses neither.
  std::int64_t pixel_step = 0;
  std::int64_t panel_rows = 0;
  /// The columns of gy in one chunk, which Winograd's method does not use either.
  std::int64_t chunk_columns = 0;
};

/// Plans the weight gradient for any strategy but `pointwise`.
WeightGradPlan plan_weight_grad(ConvolutionStrategy strategy, const Window& window, const Shape& x, const Shape& y,
                                const CpuTraits& cpu);

}  // namespace catena::cpu
