// Argmax. Along one axis of float32 or float64, it reads the array in place. Anything else it first turns into rows.
#include <array>
#include <cmath>

#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/layers/reduce.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/reduction.hpp"

namespace catena::cpu {
namespace {

template <class T>
std::int64_t position_of_largest(const T* x, std::int64_t count) {
  if constexpr (std::is_integral_v<T>) {
    return std::max_element(x, x + count) - x;
  } else {
    return reduce_kernels<T>().argmax_of_row(x, count);
  }
}

// A row goes to the kernel in pieces, which stay in the cache, and which are converted if they have a narrower dtype.
template <class T>
void argmax_of_rows(const Array& rows, std::int64_t size, std::int64_t* positions) {
  const Converter widen = rows.dtype() == dtype_of<T> ? nullptr : converter(rows.dtype(), dtype_of<T>);
  const std::int64_t bytes = itemsize(rows.dtype());
  std::byte* const data = host_bytes(rows);
  parallel_each(rows.size() / size, size + 64, [&](std::int64_t row) {
    constexpr std::int64_t piece = 4096;
    std::array<T, piece> widened;
    T largest{};
    for (std::int64_t start = 0; start < size && !std::isnan(largest); start += piece) {
      std::byte* const stored = data + (row * size + start) * bytes;
      const std::int64_t count = std::min(piece, size - start);
      if (widen != nullptr) widen({stored, 0, 1}, {reinterpret_cast<std::byte*>(widened.data()), 0, 1}, 1, count);
      const T* const values = widen != nullptr ? widened.data() : reinterpret_cast<const T*>(stored);
      const std::int64_t best = position_of_largest(values, count);
      if (start > 0 && values[best] <= largest) continue;
      positions[row] = start + best;
      largest = values[best];
    }
  });
}

template <class T>
void argmax_of_columns(const Array& x, std::int64_t size, std::int64_t inner, std::int64_t* positions) {
  const std::int64_t width = even_block(inner, max_argmax_columns, 16);
  const std::int64_t strips = divide_up(inner, width);
  parallel_each(x.size() / (size * inner) * strips, 2 * size * width, [&](std::int64_t task) {
    const std::int64_t column = task % strips * width;
    reduce_kernels<T>().argmax_per_column(host_pointer<const T>(x) + task / strips * size * inner + column,
                                          {size, std::min(width, inner - column), inner},
                                          positions + task / strips * inner + column);
  });
}

template <class T>
void find_maxima_as(const Array& x, const Ints& axes, const Array& out) {
  const std::int64_t size = x.size() / out.size();
  const std::int64_t inner = axes.size() == 1 && size > 1 && body_of(x).dense ? x.strides()[axes[0]] : 0;
  const bool has_columns = std::is_floating_point_v<T> && x.dtype() == dtype_of<T> && inner >= 4 && size <= INT32_MAX;
  Ints order;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (!axes.contains(axis)) order.push_back(axis);
  }
  const Array source = has_columns || inner == 1 ? x : in_order(x, join(order, axes));
  const Shape shape = reduced_shape(x.shape(), axes, true);
  const bool is_direct = source.is_contiguous() && out.dtype() == Dtype::int64;
  const Array positions = is_direct ? out : allocate_in_order(shape, memory_order(source), Dtype::int64, x.device());
  if constexpr (std::is_floating_point_v<T>) {
    if (has_columns) argmax_of_columns<T>(source, size, inner, host_pointer<std::int64_t>(positions));
  }
  if (!has_columns) argmax_of_rows<T>(source, size, host_pointer<std::int64_t>(positions));
  if (!is_direct) out.reshape(shape).copy_from(positions);
}

}  // namespace

void find_maxima(const Array& x, const Ints& axes, const Array& out) {
  if (is_floating(x.dtype())) {
    with_real_type(x.dtype(), [&]<class T>(T /*type*/) { find_maxima_as<T>(x, axes, out); });
  } else {
    find_maxima_as<std::int64_t>(x, axes, out);
  }
}

}  // namespace catena::cpu
