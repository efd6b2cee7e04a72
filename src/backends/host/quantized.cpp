// Divides the work on quantized matrices among the threads, tile by tile.
#include "kernels/layers/quantized.hpp"

#include <catena/core/threads.hpp>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/simd/gemm/quantized_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "base/fail.hpp"

namespace catena::cpu {
namespace {

using detail::quantized_block;
using detail::quantized_tile;

WeightTile tile_of(const Array& codes, const Array& scales, std::int64_t index) {
  return {host_pointer<std::uint8_t>(codes) + index * codes.strides()[0],
          host_pointer<BFloat16>(scales) + index * scales.strides()[0], codes.shape()[1],
          static_cast<int>(codes.shape()[2])};
}

void quantize_rows(const Array& weights, const Array& codes, const Array& scales) {
  const std::int64_t width = codes.shape()[1] * quantized_block;
  const Converter widen = converter(weights.dtype(), Dtype::float32);
  parallel_each(codes.shape()[0], 8 * quantized_tile * width, [&](std::int64_t index) {
    const std::int64_t first = index * quantized_tile;
    Scratch<float> rows(quantized_tile * width);
    std::fill_n(rows.data(), quantized_tile * width, 0.0F);
    const Ints& steps = weights.strides();
    widen({detail::host_bytes(weights) + first * steps[0] * itemsize(weights.dtype()), steps[0], steps[1]},
          {reinterpret_cast<std::byte*>(rows.data()), width, 1}, std::min(quantized_tile, weights.shape()[0] - first),
          weights.shape()[1]);
    for (std::int64_t row = 0; row < quantized_tile; ++row) {
      if (!quantized_loops().quantize_row(rows.data() + row * width, tile_of(codes, scales, index), row))
        detail::fail<ValueError>("row {} has a weight that is not finite", first + row);
    }
  });
}

// Runs the kernel for the last tile of a matrix, of whose results only `columns` have a place.
void multiply_edge(TileKernel multiply, const InputBlock* x, std::int64_t rows, const WeightTile& tile, float* y,
                   std::int64_t y_step, std::int64_t columns) {
  Scratch<float> whole(rows * quantized_tile);
  multiply(x, rows, tile, whole.data(), quantized_tile);
  for (std::int64_t row = 0; row < rows; ++row) std::copy_n(&whole[row * quantized_tile], columns, y + row * y_step);
}

// A task takes some rows of x, which stay in the L2 cache, through a run of tiles, each of which stays in L1.
Array quantized_product(const Array& x, const Array& codes, const Array& scales, std::int64_t outputs) {
  const QuantizedLoops& loops = quantized_loops();
  const TileKernel multiply = loops.tile_kernel(static_cast<int>(codes.shape()[2]));
  const Array inputs = x.contiguous();
  const std::int64_t rows = x.shape()[0];
  const std::int64_t depth = x.shape()[1];
  const std::int64_t blocks = codes.shape()[1];
  Scratch<InputBlock> rounded(rows * blocks);
  parallel_each(rows, 2 * depth, [&](std::int64_t row) {
    loops.round_inputs(host_pointer<const float>(inputs) + row * depth, depth, rounded.data() + row * blocks);
  });
  Array y = detail::allocate({rows, outputs}, Dtype::float32, x.device());
  const std::int64_t height = even_block(rows, std::max<std::int64_t>(4096 / blocks, 8), 8);
  const std::int64_t tiles = codes.shape()[0];
  // Long runs let the weights arrive as one stream. A small layer has just two.
  const std::int64_t work = tiles * depth * std::max<std::int64_t>(height, 8) / 2;
  const std::int64_t runs = std::min(
      tiles,
      work < 2 * parallel_grain ? 1 : std::clamp<std::int64_t>(work / (32 * parallel_grain), 1, 8) * get_num_threads());
  parallel_each(divide_up(rows, height) * runs, work / runs, [&](std::int64_t task) {
    const std::int64_t row = task / runs * height;
    for (std::int64_t tile = tiles * (task % runs) / runs; tile < tiles * (task % runs + 1) / runs; ++tile) {
      const InputBlock* const first = rounded.data() + row * blocks;
      const std::int64_t count = std::min(height, rows - row);
      float* const results = host_pointer<float>(y) + row * outputs + tile * quantized_tile;
      if (const std::int64_t left = outputs - tile * quantized_tile; left < quantized_tile) {
        multiply_edge(multiply, first, count, tile_of(codes, scales, tile), results, outputs, left);
      } else {
        multiply(first, count, tile_of(codes, scales, tile), results, outputs);
      }
    }
  });
  return y;
}

Array expand_rows(const Array& indices, const Array& codes, const Array& scales) {
  const std::int64_t width = codes.shape()[1] * quantized_block;
  Array rows = detail::allocate({indices.size(), width}, Dtype::float32, codes.device());
  parallel_each(indices.size(), 2 * width, [&](std::int64_t i) {
    const std::int64_t row = host_pointer<const std::int64_t>(indices)[i];
    quantized_loops().expand_row(tile_of(codes, scales, row / quantized_tile), row % quantized_tile,
                                 host_pointer<float>(rows) + i * width);
  });
  return rows;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::QuantizedKernels* catena::detail::QuantizedKernels::of(const Device& device) {
  static constexpr QuantizedKernels kernels{cpu::quantize_rows, cpu::quantized_product, cpu::expand_rows};
  return device.is_host() ? &kernels : &gpu::quantized_kernels;
}
