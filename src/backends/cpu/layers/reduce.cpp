// Sums, products, maxima and minima over any axes. AxisRuns turns a reduction into a series of reductions over the
// middle axis of (outer, size, inner), and each of those is cut into blocks for simd/layers/reduce_kernels.hpp.
#include "backends/cpu/layers/reduce.hpp"

#include <numeric>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/elementwise/riding.hpp"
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

// Integers have no SIMD kernel, but a compiler can vectorize these loops.
template <class Combine>
void reduce_integers(const Combine& combine, bool per_column, const std::int64_t* x, const Rows block,
                     std::int64_t* out) {
  for (std::int64_t row = 0; row < block.rows; ++row, x += block.step) {
    if (!per_column) {
      out[row] = std::accumulate(x + 1, x + block.width, x[0], combine);
    } else if (row == 0) {
      std::copy_n(x, block.width, out);
    } else {
      std::transform(x, x + block.width, out, out, combine);
    }
  }
}

// Writes one result for each column of the block, or one for each row. A sum of integers wraps around.
template <class T>
void reduce_block(Fold fold, bool per_column, const T* x, const Rows& block, T* out) {
  if constexpr (!std::is_integral_v<T>) {
    (per_column ? reduce_kernels<T>().per_column : reduce_kernels<T>().per_row)(fold, x, block, out);
  } else if (fold == Fold::sum) {
    const auto add = [](T a, T b) {
      return static_cast<T>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
    };
    reduce_integers(add, per_column, x, block, out);
  } else {
    reduce_integers([fold](T a, T b) { return (a < b) == (fold == Fold::max) ? b : a; }, per_column, x, block, out);
  }
}

// Sums a block of bools in narrow counters, of which a vector holds many.
void count_true(bool per_column, const std::uint8_t* x, const Rows block, std::int64_t* out) {
  static_assert(max_summed_width < 1 << 16 && max_summed_rows < 1 << 16);
  const auto add = [](std::uint16_t a, std::uint16_t b) { return static_cast<std::uint16_t>(a + b); };
  if (!per_column) {
    for (std::int64_t row = 0; row < block.rows; ++row, x += block.step)
      out[row] = std::accumulate(x, x + block.width, std::uint16_t{0}, add);
    return;
  }
  std::uint16_t counts[max_task_columns] = {};
  for (std::int64_t row = 0; row < block.rows; ++row, x += block.step)
    std::transform(x, x + block.width, counts, counts, add);
  std::copy_n(counts, block.width, out);
}

// The elements to reduce. If they have a narrower dtype than T, each block is converted on its way to the kernel.
template <class T>
struct Terms {
  Terms(const T* values) : data(reinterpret_cast<std::byte*>(const_cast<T*>(values))) {}
  explicit Terms(const Array& x) : data(host_bytes(x)), dtype(x.dtype()), producer(x, true) {}

  void reduce(Fold fold, bool per_column, std::int64_t offset, const Rows& block, T* out) const {
    producer.apply(data + offset * itemsize(dtype), block.width, block.rows, block.step);
    if (dtype == dtype_of<T>) {
      reduce_block(fold, per_column, reinterpret_cast<const T*>(data) + offset, block, out);
      return;
    }
    if constexpr (std::is_integral_v<T>) {
      if (dtype == Dtype::bool_ && fold == Fold::sum) {
        count_true(per_column, reinterpret_cast<const std::uint8_t*>(data) + offset, block, out);
        return;
      }
    }
    Scratch<T> wide(block.rows * block.width);
    converter(dtype, dtype_of<T>)({data + offset * itemsize(dtype), block.step, 1},
                                  {reinterpret_cast<std::byte*>(wide.data()), block.width, 1}, block.rows, block.width);
    reduce_block(fold, per_column, wide.data(), {block.rows, block.width, block.width}, out);
  }

  std::byte* data;
  Dtype dtype = dtype_of<T>;
  Riding producer;
};

// Reduces (outer, size, inner) to (outer, inner). A long axis is cut into parts, whose results are reduced again.
template <class T>
void reduce_middle(Fold fold, const Terms<T>& x, std::int64_t outer, std::int64_t size, std::int64_t inner, T* out) {
  if (inner == 1 && size <= max_summed_width) {
    const std::int64_t at_once = x.producer ? divide_up(max_summed_width, size) : outer;  // what stays in the cache
    parallel_for(outer, size * (1 + x.producer.cost()) + 16, [&](std::int64_t first, std::int64_t last) {
      for (; first < last; first += at_once)
        x.reduce(fold, false, first * size, {std::min(at_once, last - first), size, size}, out + first);
    });
    return;
  }
  const std::int64_t span = even_block(
      size, inner == 1 ? max_summed_width : max_summed_rows / (x.dtype == dtype_of<T> ? 1 : 8), inner == 1 ? 64 : 1);
  const std::int64_t parts = divide_up(size, span);
  const std::int64_t width = even_block(inner, max_task_columns, 64);
  const std::int64_t strips = divide_up(inner, width);
  Scratch<T> partial(parts > 1 ? outer * parts * inner : 0);
  T* target = parts > 1 ? partial.data() : out;
  parallel_each(outer * parts * strips, span * width * (1 + x.producer.cost()), [&](std::int64_t task) {
    const std::int64_t column = task % strips * width;
    const std::int64_t part = task / strips;
    const std::int64_t start = part % parts * span;
    const std::int64_t count = std::min(span, size - start);
    const Rows block = inner == 1 ? Rows{1, count, 0} : Rows{count, std::min(width, inner - column), inner};
    x.reduce(fold, inner > 1, (part / parts * size + start) * inner + column, block, target + part * inner + column);
  });
  if (parts > 1) reduce_middle<T>(fold, target, outer, parts, inner, out);
}

// Reduces one run of axes at a time, starting with the innermost. `sizes` is as in AxisRuns.
template <class T>
void reduce_runs(Fold fold, const Terms<T>& x, Ints sizes, T* out) {
  if (sizes.size() == 1) {
    x.producer.apply(x.data, sizes[0]);
    converter(x.dtype, dtype_of<T>)({x.data, 0, 1}, {reinterpret_cast<std::byte*>(out), 0, 1}, 1, sizes[0]);
    return;
  }
  const std::int64_t outer = product(sizes, 0, sizes.size() - 2);
  if (sizes.size() == 3) {
    reduce_middle(fold, x, outer, sizes[1], sizes[2], out);
    return;
  }
  Scratch<T> rest(outer * sizes[-1]);
  reduce_middle(fold, x, outer, sizes[-2], sizes[-1], rest.data());
  sizes[-3] *= sizes[-1];
  sizes.resize(sizes.size() - 2);
  reduce_runs<T>(fold, rest.data(), sizes, out);
}

template <class T>
void reduce_as(Fold fold, const Array& x, const Ints& axes, const Array& out) {
  const Array source = body_of(x).dense ? x : copy_like(x);
  const AxisRuns runs(source, axes);
  if (runs.kept_in_order && out.dtype() == dtype_of<T>) {
    reduce_runs(fold, Terms<T>(source), runs.sizes, host_pointer<T>(out));
    return;
  }
  const Shape shape = reduced_shape(x.shape(), axes, true);
  const Array results = allocate_in_order(shape, memory_order(source), dtype_of<T>, x.device());
  reduce_runs(fold, Terms<T>(source), runs.sizes, host_pointer<T>(results));
  out.reshape(shape).copy_from(results);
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

void fold_axes(Fold fold, const Array& x, const Ints& axes, const Array& out) {
  if (is_floating(x.dtype())) {
    with_real_type(wider_of(x.dtype(), out.dtype()), [&]<class T>(T /*type*/) { reduce_as<T>(fold, x, axes, out); });
  } else {
    reduce_as<std::int64_t>(fold, x, axes, out);
  }
}

void CpuBackend::reduce(Reduction reduction, const Array& x, const Ints& axes, const Array& out) {
  // The kernels read an array with gaps or repetitions from a dense copy. Halving a large one until it has this many
  // elements keeps that copy small, and in the cache.
  constexpr std::int64_t max_copied = 1 << 18;
  if (reduction == Reduction::argmax) {
    Riding(x, true).apply(host_bytes(x), x.size());
    find_maxima(x, axes, out);
  } else if (x.size() > max_copied && !body_of(x).dense) {
    reduce_halves(reduction, x, axes, out.reshape(reduced_shape(x.shape(), axes, true)));
  } else if (reduction == Reduction::sum) {
    fold_axes(Fold::sum, x, axes, out);
  } else {
    fold_axes(reduction == Reduction::max ? Fold::max : Fold::min, x, axes, out);
  }
}

}  // namespace catena::cpu
