// Sums, maxima, minima and argmax over any axes. AxisRuns turns a reduction into a series of reductions over the middle
// axis of (outer, size, inner), and each of those is cut into blocks for the kernels in simd/layers/reduce_kernels.hpp.
#include <array>
#include <cmath>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/layers/axis_runs.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/layers/reduce_kernels.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::cpu {
namespace {

// A wide array is cut into strips of this many columns, so that even a few rows give the threads several tasks.
constexpr std::int64_t max_task_columns = 256;

// Combines two integers. A sum wraps around.
std::int64_t combine(Reduction reduction, std::int64_t a, std::int64_t b) {
  if (reduction == Reduction::max) return std::max(a, b);
  if (reduction == Reduction::min) return std::min(a, b);
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

// Writes one result for each column of the block, or one for each row. Integers have no SIMD kernel.
template <class T>
void reduce_block(Reduction reduction, bool per_column, const T* x, const Rows& block, T* out) {
  if constexpr (std::is_integral_v<T>) {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      for (std::int64_t column = 0; column < block.width; ++column) {
        const T value = x[row * block.step + column];
        T& result = out[per_column ? column : row];
        result = (per_column ? row : column) == 0 ? value : combine(reduction, result, value);
      }
    }
  } else {
    (per_column ? reduce_kernels<T>().per_column : reduce_kernels<T>().per_row)(reduction, x, block, out);
  }
}

// Reduces (outer, size, inner) to (outer, inner). A long axis is cut into parts, whose results are reduced again.
template <class T>
void reduce_middle(Reduction reduction, const T* x, std::int64_t outer, std::int64_t size, std::int64_t inner, T* out) {
  if (inner == 1 && size <= max_summed_width) {
    parallel_for(outer, size + 16, [&](std::int64_t first, std::int64_t last) {
      reduce_block(reduction, false, x + first * size, {last - first, size, size}, out + first);
    });
    return;
  }
  const std::int64_t span = std::min(size, inner == 1 ? max_summed_width : max_summed_rows);
  const std::int64_t parts = divide_up(size, span);
  const std::int64_t strips = divide_up(inner, max_task_columns);
  Scratch<T> partial(parts > 1 ? outer * parts * inner : 0);
  T* target = parts > 1 ? partial.data() : out;
  parallel_each(outer * parts * strips, span * std::min(inner, max_task_columns), [&](std::int64_t task) {
    const std::int64_t column = task % strips * max_task_columns;
    const std::int64_t part = task / strips;
    const std::int64_t start = part % parts * span;
    const std::int64_t count = std::min(span, size - start);
    const Rows block = inner == 1 ? Rows{1, count, 0} : Rows{count, std::min(max_task_columns, inner - column), inner};
    reduce_block(reduction, inner > 1, x + (part / parts * size + start) * inner + column, block,
                 target + part * inner + column);
  });
  if (parts > 1) reduce_middle(reduction, target, outer, parts, inner, out);
}

// Reduces one run of axes at a time, starting with the innermost. `sizes` is as in AxisRuns.
template <class T>
void reduce_runs(Reduction reduction, const T* x, Ints sizes, T* out) {
  if (sizes.size() == 1) {
    std::copy_n(x, sizes[0], out);
    return;
  }
  const std::int64_t outer = product(sizes, 0, sizes.size() - 2);
  if (sizes.size() == 3) {
    reduce_middle(reduction, x, outer, sizes[1], sizes[2], out);
    return;
  }
  Scratch<T> rest(outer * sizes[-1]);
  reduce_middle(reduction, x, outer, sizes[-2], sizes[-1], rest.data());
  sizes[-3] *= sizes[-1];
  sizes.resize(sizes.size() - 2);
  reduce_runs(reduction, rest.data(), sizes, out);
}

template <class T>
void reduce_as(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  const Array source = x.dtype() == dtype_of<T> && body_of(x).dense ? x : copy_like(x, dtype_of<T>);
  const AxisRuns runs(source, axes);
  if (runs.kept_in_order && out.dtype() == dtype_of<T>) {
    reduce_runs(reduction, host_pointer<const T>(source), runs.sizes, host_pointer<T>(out));
    return;
  }
  const Shape shape = reduced_shape(x.shape(), axes, true);
  const Array results = allocate_in_order(shape, memory_order(source), dtype_of<T>, x.device());
  reduce_runs(reduction, host_pointer<const T>(source), runs.sizes, host_pointer<T>(results));
  out.reshape(shape).copy_from(results);
}

// The first of equal maxima wins, and a NaN beats any number.
template <class T>
void argmax_as(const Array& x, const Ints& axes, const Array& out) {
  Ints order;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!axes.contains(axis)) order.push_back(axis);
  }
  const Array rows = in_order(x, join(order, axes));
  const Array positions = allocate(out.shape(), Dtype::int64, x.device());
  const std::int64_t size = x.size() / out.size();
  const auto widen = converter(x.dtype(), dtype_of<T>);
  parallel_each(out.size(), size, [&](std::int64_t row) {
    constexpr std::int64_t piece = 512;  // elements of a narrower dtype that are converted at a time, on the stack
    std::array<T, piece> widened;
    std::int64_t best = 0;
    T largest{};
    for (std::int64_t start = 0; start < size && !std::isnan(largest); start += piece) {
      std::byte* const stored = host_bytes(rows) + (row * size + start) * itemsize(x.dtype());
      const std::int64_t count = std::min(piece, size - start);
      const T* values = x.dtype() == dtype_of<T> ? reinterpret_cast<const T*>(stored) : widened.data();
      if (values == widened.data())
        widen({stored, 0, 1}, {reinterpret_cast<std::byte*>(widened.data()), 0, 1}, 1, count);
      for (std::int64_t i = 0; i < count && !std::isnan(largest); ++i) {
        if (start + i > 0 && values[i] <= largest) continue;
        best = start + i;
        largest = values[i];
      }
    }
    host_pointer<std::int64_t>(positions)[row] = best;
  });
  out.copy_from(positions);
}

// Cuts x in two along its longest axis, and reduces each half on its own. `out` has the axes of x, with size 1 where
// they are reduced.
void reduce_halves(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  const auto axis = static_cast<int>(std::ranges::max_element(x.shape()) - x.shape().begin());
  const Slice halves[] = {{.stop = x.shape()[axis] / 2}, {.start = x.shape()[axis] / 2}};
  const auto reduced = [&](const Slice& half, Dtype dtype) {
    return detail::reduce(reduction, x.slice(axis, half), axes, true, dtype);
  };
  if (!axes.contains(axis)) {
    for (const Slice& half : halves) out.slice(axis, half) = reduced(half, out.dtype());
  } else {
    const Array both = allocate(join(2, out.shape()), accumulator_dtype(out.dtype()), x.device());
    for (int i = 0; i < 2; ++i) both[i] = reduced(halves[i], both.dtype());
    out.copy_from(detail::reduce(reduction, both, 0, false));
  }
}

}  // namespace

void CpuBackend::reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  // The kernels read a narrow dtype from a copy in its accumulator's dtype. Halving a large array until it has this
  // many elements keeps that copy small.
  constexpr std::int64_t max_widened = 1 << 18;
  if (reduction != Reduction::argmax && x.size() > max_widened && x.dtype() != accumulator_dtype(x.dtype())) {
    reduce_halves(reduction, x, axes, out.reshape(reduced_shape(x.shape(), axes, true)));
    return;
  }
  const auto run = [&]<class T>(T /*type*/) {
    reduction == Reduction::argmax ? argmax_as<T>(x, axes, out) : reduce_as<T>(reduction, x, axes, out);
  };
  if (is_floating(x.dtype())) {
    with_real_type(detail::wider_of(x.dtype(), out.dtype()), run);
  } else {
    run(std::int64_t{});
  }
}

}  // namespace catena::cpu
