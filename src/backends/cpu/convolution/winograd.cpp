// Winograd's F(2 x 2, 3 x 3) (Lavin and Gray, 2016) computes a tile of 2 x 2 outputs with 16 multiplications instead of
// 36. Inputs and weights are transformed to 4 x 4 values each. Each of those 16 positions, a plane, is one GEMM over
// the channels, and the products are transformed back. The transforms only add and halve, so the result can be as
// accurate as a direct sum; larger tiles would lose digits. All images are channels-last.
#include <atomic>
#include <catena/core/threads.hpp>
#include <numeric>
#include <optional>

#include "backends/cpu/convolution/filters.hpp"
#include "backends/cpu/convolution/image.hpp"
#include "backends/cpu/convolution/strategies.hpp"
#include "backends/cpu/convolution/weight_blocks.hpp"
#include "backends/cpu/elementwise/riding.hpp"
#include "backends/cpu/simd/gemm/winograd_kernels.hpp"

namespace catena::cpu {
namespace {

// The KC of these GEMMs. The transforms make the terms larger, and short sums in registers win that accuracy back.
constexpr std::int64_t winograd_kc = 64;

// The tiles of 2 x 2 pixels that cover a batch of images, numbered in row-major order.
struct Tiling {
  explicit Tiling(const Shape& images)
      : down(divide_up(images[2], 2)), across(divide_up(images[3], 2)), count(images[0] * down * across) {}

  // Writes Side x Side pointers to `pixels` for each of `tiles` tiles from `first` on. The square starts `pad` pixels
  // above and to the left of the tile. A pixel that is not in the image gets the pointer `outside`.
  template <int Side, class T>
  void list_pixels(const Images<T>& images, std::int64_t channel, const Ints& pad, std::int64_t first,
                   std::int64_t tiles, T* outside, T** pixels) const {
    const std::int64_t top_pad = pad[0];
    const std::int64_t left_pad = pad[1];
    std::int64_t offsets[Side][Side];
    for (int i = 0; i < Side; ++i) {
      for (int j = 0; j < Side; ++j) offsets[i][j] = i * images.row_step + j * images.column_step;
    }
    for (std::int64_t line = first / across, column = first % across; tiles > 0; ++line, column = 0) {
      const std::int64_t top = line % down * 2 - top_pad;
      T* const image = images.at(line / down, channel, 0, 0);
      for (; column < across && tiles > 0; ++column, --tiles, pixels += Side * Side) {
        const std::int64_t left = column * 2 - left_pad;
        const std::int64_t corner = top * images.row_step + left * images.column_step;
        if (top >= 0 && left >= 0 && top + Side <= images.height && left + Side <= images.width) {
          for (int k = 0; k < Side * Side; ++k) pixels[k] = image + (corner + offsets[k / Side][k % Side]);
          continue;
        }
        for (int i = 0; i < Side; ++i) {
          const bool has_row = top + i >= 0 && top + i < images.height;
          for (int j = 0; j < Side; ++j) {
            const bool inside = has_row && left + j >= 0 && left + j < images.width;
            pixels[i * Side + j] = inside ? image + (corner + offsets[i][j]) : outside;
          }
        }
      }
    }
  }

  // Applies an epilogue to the pixels of `tiles` tiles from `first` on.
  template <class T>
  void apply(const Riding& epilogue, const Images<T>& images, std::int64_t first, std::int64_t tiles) const {
    for (std::int64_t line = first / across, column = first % across; epilogue && tiles > 0; ++line, column = 0) {
      const std::int64_t taken = std::min(tiles, across - column);
      const std::int64_t top = line % down * 2;
      epilogue.apply(images.at(line / down, 0, top, 2 * column),
                     std::min(2 * taken, images.width - 2 * column) * images.channels,
                     std::min<std::int64_t>(2, images.height - top), images.row_step);
      tiles -= taken;
    }
  }

  std::int64_t down;
  std::int64_t across;
  std::int64_t count;
};

// Memory for 16 planes, each a matrix (items, channels), with the table of row offsets that the micro-kernel needs.
template <class T>
struct PlaneBuffer {
  PlaneBuffer(std::int64_t items, std::int64_t channels)
      : row_step(round_up(channels, gemm_kernels<T>().cpu.lanes)),
        plane_step(padded_step(items * row_step)),
        memory(plane_count * plane_step) {
    for (std::int64_t i = 0; i < max_winograd_tiles; ++i) rows[i] = i * row_step;
  }

  Planes<T> planes() { return {memory.data(), row_step, plane_step}; }
  T* operator[](std::int64_t plane) { return memory.data() + plane * plane_step; }

  std::int64_t row_step;
  std::int64_t plane_step;
  Scratch<T> memory;
  std::int64_t rows[max_winograd_tiles];
};

// Computes the forward pass or the input gradient. Each GEMM is (tiles, inputs) times (inputs, outputs).
template <class T>
class Winograd {
 public:
  Winograd(const Array& source, const Array& weights, const Array& target, Ints pad, bool flips)
      : source_(source),
        target_(target),
        pad_(std::move(pad)),
        tiling_(target.shape()),
        filters_(weights),
        plan_(plan_winograd(source.shape(), target.shape(), filters_.groups, kernels_.cpu)),
        strip_size_(filters_.inputs * filters_.width),
        plane_size_(padded_step(filters_.groups * filters_.strips * strip_size_)),
        packed_(pack(flips)),
        zeros_(filters_.inputs) {
    std::fill_n(zeros_.data(), filters_.inputs, T{0});
  }

  // Returns whether all results are finite.
  bool run(const T* bias, const Array& target) {
    const std::int64_t tiles = plan_.block_tiles;
    const std::int64_t blocks = divide_up(tiling_.count, tiles) * filters_.groups;
    const std::int64_t threads = get_num_threads();
    // If there are too few blocks for the threads, each block is divided into shares of the output strips.
    const std::int64_t shares = blocks >= 2 * threads ? 1 : std::min(filters_.strips, threads);
    const std::int64_t cost = tiles * strip_size_ * filters_.strips / shares;
    const Riding epilogue = shares == 1 && filters_.groups == 1 ? Riding(target, false) : Riding();
    std::atomic<bool> is_finite = true;
    parallel_for(blocks * shares, cost / 4 + 1, [&](std::int64_t first, std::int64_t last) {
      Buffers buffers{{tiles, filters_.inputs}, {tiles, max_winograd_channels}, {}};
      for (std::int64_t task = first; task < last; ++task) {
        const std::int64_t tile = task % blocks / filters_.groups * tiles;
        const std::int64_t share = task / blocks;
        if (!run_block(tile, task % filters_.groups, filters_.strips * share / shares,
                       filters_.strips * (share + 1) / shares, bias, buffers))
          is_finite = false;
        tiling_.apply(epilogue, target_, tile, std::min(tiles, tiling_.count - tile));
      }
    });
    if (!is_finite) epilogue.give_back();
    return is_finite;
  }

 private:
  // Transforms the weights, and packs them as (planes, groups, strips, inputs, width).
  PackedCopy pack(bool flips) const {
    const std::int64_t width = filters_.width;
    return filters_.pack(
        {2, width, flips}, plane_count * plane_size_,
        [&](T* copy, std::int64_t group, std::int64_t strip, std::int64_t input, std::int64_t count, const T* rows) {
          const T* taps[9 * Filters<T>::max_run];
          for (std::int64_t i = 0; i < 9 * count; ++i) taps[i] = rows + (flips ? i / 9 * 9 + 8 - i % 9 : i) * width;
          transforms_.transform_weights(
              taps, count, width,
              {copy + (group * filters_.strips + strip) * strip_size_ + input * width, width, plane_size_});
        });
  }

  struct Buffers {
    PlaneBuffer<T> inputs;
    PlaneBuffer<T> products;
    T unused[max_winograd_channels];  // receives the outputs of a tile that hang over the edge of the image
  };

  // Computes the block that starts at `tile`, for the strips [first, last) of one group. Returns whether all results
  // are finite.
  bool run_block(std::int64_t tile, std::int64_t group, std::int64_t first, std::int64_t last, const T* bias,
                 Buffers& buffers) {
    const std::int64_t tiles = std::min(plan_.block_tiles, tiling_.count - tile);
    T* pixels[max_winograd_tiles * plane_count];
    tiling_.list_pixels<4>(source_, group * filters_.inputs, pad_, tile, tiles, zeros_.data(), pixels);
    transforms_.transform_inputs(pixels, tiles, filters_.inputs, buffers.inputs.planes());

    bool is_finite = true;
    const std::int64_t at_once = max_winograd_channels / filters_.width;
    for (std::int64_t strip = first; strip < last; strip += at_once) {
      const std::int64_t strips = std::min(at_once, last - strip);
      const std::int64_t output = strip * filters_.width;
      const std::int64_t outputs = std::min(strips * filters_.width, filters_.outputs - output);
      for (std::int64_t plane = 0; plane < plane_count; ++plane) {
        const T* const weights =
            packed_.data<T>() + plane * plane_size_ + (group * filters_.strips + strip) * strip_size_;
        std::optional<Prefetcher> prefetcher;
        if (plan_.prefetches && plane + 1 < plane_count)
          prefetcher.emplace(weights + plane_size_, 1, strips * strip_size_, 0, strips * divide_up(tiles, mr),
                             filters_.inputs);
        for (std::int64_t input = 0; input < filters_.inputs; input += winograd_kc) {
          kernels_.gemm({.a = buffers.inputs[plane] + input,
                         .a_rows = buffers.inputs.rows,
                         .depth = std::min(winograd_kc, filters_.inputs - input),
                         .b = weights + input * filters_.width,
                         .b_step = filters_.width,
                         .b_strip_step = strip_size_,
                         .c = buffers.products[plane],
                         .c_rows = buffers.products.rows,
                         .rows = tiles,
                         .columns = round_up(outputs, kernels_.cpu.lanes),
                         .accumulate = input > 0,
                         .prefetcher = prefetcher ? &*prefetcher : nullptr});
        }
      }
      const std::int64_t channel = group * filters_.outputs + output;
      tiling_.list_pixels<2>(target_, channel, {0, 0}, tile, tiles, buffers.unused, pixels);
      is_finite &= transforms_.inverse_to_outputs(buffers.products.planes(), bias != nullptr ? bias + channel : nullptr,
                                                  pixels, tiles, outputs);
    }
    return is_finite;
  }

  const GemmKernels<T>& kernels_ = gemm_kernels<T>();
  const WinogradKernels<T>& transforms_ = winograd_kernels<T>();
  Images<T> source_;
  Images<T> target_;
  Ints pad_;
  Tiling tiling_;
  Filters<T> filters_;
  WinogradPlan plan_;
  std::int64_t strip_size_;  // elements in one strip of the packed weights
  std::int64_t plane_size_;  // and in one plane of them
  PackedCopy packed_;
  Scratch<T> zeros_;  // stands for every pixel of the padding
};

// The weight gradient transforms both x and gy. Each GEMM is (inputs, tiles) times (tiles, outputs), and the sums are
// transformed back to 3 x 3 weights.
template <class T>
Array winograd_weight_grad_as(const Window& window, const Array& x, const Array& gy) {
  const GemmKernels<T>& kernels = gemm_kernels<T>();
  const WinogradKernels<T>& transforms = winograd_kernels<T>();
  const Images<T> sources(x);
  const Images<T> gradients(gy);
  const Tiling tiling(gy.shape());
  const WeightGradPlan plan =
      plan_weight_grad(ConvolutionStrategy::winograd, window, x.shape(), gy.shape(), kernels.cpu);

  std::atomic<bool> is_finite = true;
  const Array gw = sum_weight_blocks<T>(plan, x.device(), [&](const WeightBlock& block, T* sums, std::int64_t step) {
    PlaneBuffer<T> left(plan.chunk_size, block.inputs);
    PlaneBuffer<T> right(plan.chunk_size, block.outputs);
    PlaneBuffer<T> products(block.inputs, block.outputs);
    T zeros[max_winograd_channels] = {};
    T* pixels[max_winograd_tiles * plane_count];
    std::int64_t channels[max_winograd_channels];
    std::iota(channels, channels + max_winograd_channels, 0);
    for (std::int64_t chunk = block.first; chunk < block.last; ++chunk) {
      const std::int64_t tile = chunk * plan.chunk_size;
      const std::int64_t count = std::min(plan.chunk_size, tiling.count - tile);
      tiling.list_pixels<4>(sources, block.group * plan.inputs + block.input, window.pad, tile, count, zeros, pixels);
      transforms.transform_inputs(pixels, count, block.inputs, left.planes());
      tiling.list_pixels<2>(gradients, block.group * plan.outputs + block.output, {0, 0}, tile, count, zeros, pixels);
      transforms.transform_gradients(pixels, count, block.outputs, right.planes());
      for (std::int64_t plane = 0; plane < plane_count; ++plane) {
        kernels.gemm({.a = left[plane],
                      .a_rows = channels,
                      .a_step = left.row_step,
                      .depth = count,
                      .b = right[plane],
                      .b_step = right.row_step,
                      .b_strip_step = kernels.cpu.nr,
                      .c = products[plane],
                      .c_rows = products.rows,
                      .rows = block.inputs,
                      .columns = right.row_step,
                      .accumulate = chunk > block.first});
      }
    }
    for (std::int64_t row = 0; row < 9 * block.inputs; ++row) pixels[row] = sums + row * step;
    if (!transforms.inverse_to_weights(products.planes(), nullptr, pixels, block.inputs, block.outputs))
      is_finite = false;
  });
  return is_finite ? gw : Array();
}

}  // namespace

bool convolve_winograd(const Array& source, const Array& weights, const Array& bias, const Array& target,
                       const Ints& pad, bool flips) {
  return with_real_type(source.dtype(), [&]<class T>(T /*type*/) {
    return Winograd<T>(source, weights, target, pad, flips)
        .run(bias.defined() ? host_pointer<const T>(bias) : nullptr, target);
  });
}

Array winograd_weight_grad(const Window& window, const Array& x, const Array& gy) {
  return with_real_type(x.dtype(), [&]<class T>(T /*type*/) { return winograd_weight_grad_as<T>(window, x, gy); });
}

}  // namespace catena::cpu
