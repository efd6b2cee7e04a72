// Softmax, its gradient and its sums, along any axis of a dense array in any layout. This file divides the lines among
// threads, and simd/layers/softmax_kernels.cpp computes them.
#include "kernels/layers/softmax.hpp"

#include <optional>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/layers/axis_runs.hpp"
#include "backends/cpu/runtime/slabs.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/softmax_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::cpu {
namespace {

// Sees an array as (outer, size, inner) in memory, with the softmax along the middle axis.
struct SoftmaxBlocks {
  // Returns nothing if the dtype, the layout or the axes do not suit the kernels. One thread takes a whole line, and
  // adds up a column nearly in order, so very long lines are left to the composite too.
  static std::optional<SoftmaxBlocks> of(const Array& x, const Ints& axes) {
    if (x.dtype() != accumulator_dtype(x.dtype()) || !body_of(x).dense) return std::nullopt;
    const Ints sizes = AxisRuns(x, axes).sizes;
    if (sizes.size() == 1) return SoftmaxBlocks{1, 1, sizes[0]};
    if (sizes.size() > 3 || sizes[1] > (sizes[2] == 1 ? 1 << 18 : 1 << 13)) return std::nullopt;
    return SoftmaxBlocks{sizes[0], sizes[1], sizes[2]};
  }

  // Calls `body(kernels, offset, block, line)` for each block, where `line` is the number of its first line.
  template <class T, class Body>
  void for_each(const Body& body) const {
    const SoftmaxLoops<T>& loops = softmax_loops<T>();
    if (inner == 1) {
      parallel_for(outer, 4 * size + 64, [&](std::int64_t first, std::int64_t last) {
        body(loops.rows, first * size, Rows{last - first, size, size}, first);
      });
      return;
    }
    // A strip should stay in the L2 cache between the passes, but its rows must be long enough to be prefetched.
    const std::int64_t limit = std::clamp<std::int64_t>(round_up(32768 / size, 64), 128, max_softmax_columns);
    const std::int64_t width = even_block(inner, limit, 16);
    const std::int64_t strips = divide_up(inner, width);
    parallel_each(outer * strips, 4 * size * round_up(width, 16), [&](std::int64_t task) {
      const std::int64_t column = task % strips * width;
      body(loops.columns, task / strips * size * inner + column, Rows{size, std::min(width, inner - column), inner},
           task / strips * inner + column);
    });
  }

  std::int64_t outer;
  std::int64_t size;
  std::int64_t inner;
};

Arrays sum_for_softmax(const Array& x, const Ints& axes, bool with_spread) {
  const std::optional<SoftmaxBlocks> blocks = SoftmaxBlocks::of(x, axes);
  if (!blocks) return {};
  const Shape shape = reduced_shape(x.shape(), axes, true);
  const Array largest = x.is_contiguous() ? allocate(shape, x.dtype(), x.device())
                                          : allocate_in_order(shape, memory_order(x), x.dtype(), x.device());
  Arrays sums{largest, allocate_like(largest), with_spread ? allocate_like(largest) : Array()};
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    blocks->for_each<T>([&](const SoftmaxLines<T>& kernels, std::int64_t at, const Rows& block, std::int64_t line) {
      kernels.sums(host_pointer<T>(x) + at, block, host_pointer<T>(sums[0]) + line, host_pointer<T>(sums[1]) + line,
                   with_spread ? host_pointer<T>(sums[2]) + line : nullptr);
    });
  });
  return sums;
}

Array differentiate_softmax(const Array& y, const Array& gy, int axis, bool logarithm) {
  const std::optional<SoftmaxBlocks> blocks = SoftmaxBlocks::of(y, axis);
  if (!blocks) return {};
  Array gx = allocate_like(y);
  const Array gradient = gy.strides() == y.strides() ? gy : filled(gx, gy);
  with_real_type(y.dtype(), [&]<class T>(T /*type*/) {
    blocks->for_each<T>([&](const SoftmaxLines<T>& kernels, std::int64_t at, const Rows& block, std::int64_t /*line*/) {
      kernels.softmax_grad(host_pointer<T>(y) + at, host_pointer<T>(gradient) + at, block, logarithm,
                           host_pointer<T>(gx) + at);
    });
  });
  return gx;
}

}  // namespace

Array CpuBackend::softmax(const Array& x, int axis, bool logarithm) {
  if (is_narrow_float(x.dtype()) && axis > 0) {
    return Slabs(x.shape()[0], x.size()).map(x, [&](const Array& wide, const Slice& /*slab*/) {
      return CpuBackend::softmax(wide, axis, logarithm);
    });
  }
  const std::optional<SoftmaxBlocks> blocks = SoftmaxBlocks::of(x, axis);
  if (!blocks) return {};
  Array y = allocate_like(x);
  with_real_type(x.dtype(), [&]<class T>(T /*type*/) {
    blocks->for_each<T>([&](const SoftmaxLines<T>& kernels, std::int64_t at, const Rows& block, std::int64_t /*line*/) {
      kernels.softmax(host_pointer<T>(x) + at, block, logarithm, host_pointer<T>(y) + at);
    });
  });
  return y;
}

}  // namespace catena::cpu

const catena::detail::SoftmaxKernels* catena::detail::SoftmaxKernels::of(const Device& device) {
  static constexpr SoftmaxKernels kernels{cpu::sum_for_softmax, cpu::differentiate_softmax};
  return device.is_host() ? &kernels : &gpu::softmax_kernels;
}
