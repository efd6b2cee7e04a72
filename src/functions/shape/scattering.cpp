#include "functions/shape/scattering.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/sorting.hpp>

#include "functions/shape/lookup.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/indexing.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// Gives a vector an axis of size 1 for each further axis of `rows`.
Variable as_column(const Variable& vector, const Variable& rows) {
  return reshape(vector, join(vector.size(), ones_list(rows.ndim() - 1)));
}

Variable combined(Combine combine, const Variable& a, const Variable& b) {
  if (a.dtype() == Dtype::bool_) return combine == Combine::multiply || combine == Combine::minimum ? a & b : a | b;
  if (combine == Combine::multiply) return a * b;
  return combine == Combine::maximum ? maximum(a, b) : minimum(a, b);
}

// For each row of the table, the last entry of `positions` that names it, or -1.
Variable last_writers(const char* operation, const Variable& positions, std::int64_t rows) {
  const Array writers = full({rows}, -1, Dtype::int64, positions.device());
  scatter(slice_lookup(operation, {rows}, 0, positions.array()), writers, positions.array(),
          arange(positions.size(), {}, positions.device()), false);
  return Operation(operation, {&positions}).constant(writers);
}

// A segmented scan over sorted positions, in steps that double. The last value for each position then holds all of its.
Variable scanned(Combine combine, const Variable& positions, Variable values) {
  const std::int64_t count = positions.size();
  for (std::int64_t gap = 1; gap < count; gap *= 2) {
    const Variable is_same = narrow(positions, 0, gap, count - gap) == narrow(positions, 0, 0, count - gap);
    if (reduce_all(Reduction::sum, is_same.array()).item<std::int64_t>() == 0) break;
    const Variable later = narrow(values, 0, gap, count - gap);
    const Variable both = combined(combine, narrow(values, 0, 0, count - gap), later);
    values = concat({narrow(values, 0, 0, gap), where(as_column(is_same, values), both, later)}, 0);
  }
  return values;
}

}  // namespace

Variable scatter_rows(const char* operation, const Variable& table, const Variable& positions, const Variable& values,
                      Combine combine) {
  if (positions.size() == 0) return table;
  if (combine == Combine::add && table.dtype() != Dtype::bool_)
    return table +
           scattered(slice_lookup(operation, table.shape(), 0, positions.array()), values, positions, table.shape());
  Variable places = positions;
  Variable entries = values;
  if (combine != Combine::replace) {
    const Variable order = argsort(positions);
    places = take(positions, order);
    entries = scanned(combine, places, take(values, order));
  }
  const Variable writers = last_writers(operation, places, table.shape()[0]);
  const Variable written = take(entries, maximum(writers, 0));
  return where(as_column(writers < 0, table), table,
               combine == Combine::replace ? written : combined(combine, table, written));
}

Variable flat_positions(const Shape& shape, const Variable& indices, int axis) {
  const Ints strides = row_major_strides(shape);
  Variable positions = as_dtype(indices, Dtype::int64) * strides[axis];
  for (const std::int64_t other : other_axes(axis, shape.ndim())) {
    const Array offsets = arange(indices.shape()[other], {}, indices.device()) * strides[other];
    positions += Variable(offsets.reshape(join(offsets.size(), ones_list(shape.ndim() - 1 - other))));
  }
  return flatten(positions);
}

Variable put_along_axis(const Variable& x, const Variable& indices, const Variable& values, std::int64_t axis,
                        Combine combine) {
  constexpr const char* name = "put_along_axis";
  if (autocast_mixes(x, values)) return put_along_axis(widened(x), indices, widened(values), axis, combine);
  const int along = normalize_axis(name, axis, x.shape());
  check_alike(name, "x", x.array(), "values", values.array());
  check_same_device(name, "x", x.array(), "indices", indices.array());
  check_integer(name, "indices", indices.array());
  check_ndim(name, "indices", indices.array(), x.ndim());
  const auto is_too_long = [&](std::int64_t other) { return indices.shape()[other] > x.shape()[other]; };
  if (std::ranges::any_of(other_axes(along, x.ndim()), is_too_long) ||
      !broadcasts_to(values.shape(), indices.shape())) {
    fail<ShapeError>(
        "{}: x has shape {}, indices {} and values {}; values must broadcast to indices, which may exceed x only along "
        "axis {}",
        name, x.shape(), indices.shape(), values.shape(), along);
  }
  check_in_range(name, "the index", indices.array(), x.shape()[along]);
  const Variable y = scatter_rows(name, flatten(widened(x)), flat_positions(x.shape(), indices, along),
                                  flatten(broadcast_to(widened(values), indices.shape())), combine);
  return as_dtype(reshape(y, x.shape()), x.dtype());
}

}  // namespace catena::functions
