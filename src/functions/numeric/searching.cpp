#include "kernels/layers/searching.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/searching.hpp>

#include "functions/numeric/on_host.hpp"
#include "functions/shape/lookup.hpp"
#include "kernels/indexing.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// Turns ascending row-major positions into coordinates, with a division only where a row ends.
Array coordinates_of(const Array& positions, const Shape& shape) {
  const Array coordinates = allocate({positions.size(), shape.ndim()}, Dtype::int64, Device());
  if (coordinates.size() == 0) return coordinates;
  const auto ndim = static_cast<std::size_t>(shape.ndim());
  const std::int64_t width = shape[-1];
  Ints row = shape;
  std::int64_t start = -width;
  for (auto* next = host_pointer<std::int64_t>(coordinates);
       const std::int64_t position : positions.span<std::int64_t>()) {
    if (position - start >= width) {
      start = position / width * width;
      for (std::int64_t axis = shape.ndim() - 1, rest = start; axis >= 0; rest /= shape[axis--])
        row[axis] = rest % shape[axis];
    }
    for (const std::int64_t coordinate : std::span(row.begin(), ndim - 1)) *next++ = coordinate;
    *next++ = position - start;
  }
  return coordinates;
}

// The indices, inverse and counts of `unique`.
Arrays distinct_parts(const Array& flat) {
  const std::int64_t size = flat.size();
  if (is_integer(flat.dtype()) && size > 0 && reduce_all(Reduction::min, flat).item<std::int64_t>() >= 0 &&
      reduce_all(Reduction::max, flat).item<std::int64_t>() < size) {  // small labels can be counted without sorting
    const Array counts = bincount(flat).array();
    const Array occurs = counts.astype(Dtype::bool_);
    const Array values = true_positions(occurs);
    const Array firsts = empty_like(counts);
    firsts.put(flat.slice(0, {.step = -1}), arange(size - 1, -1, -1, {}, flat.device()));  // the last write stays
    return {firsts.take(values), (detail::cumsum(occurs, 0) - 1).take(flat), counts.take(values)};
  }
  const Array order = detail::argsort(flat, 0, false);
  const Variable sorted = flat.take(order);
  const Variable earlier = sorted[Slice{0, -1}];
  const Array is_first = ones({size}, Dtype::bool_, flat.device());
  is_first[Slice{1}] =
      ((sorted[Slice{1}] != earlier) & (earlier == earlier)).array();  // NOLINT(misc-redundant-expression)
  const Array starts = true_positions(is_first);
  const Array inverse = empty_like(order);
  inverse.put(order, detail::cumsum(is_first, 0) - 1);
  const Array ends = full_like(starts, size);
  ends[Slice{0, -1}] = starts[Slice{1}];
  return {order.take(starts), inverse, ends - starts};
}

}  // namespace

Variable nonzero(const Variable& x) {
  return Operation("nonzero", {&x})
      .constant(coordinates_of(true_positions(x.array().astype(Dtype::bool_).to(Device())), x.shape()).to(x.device()));
}

UniqueResult unique(const Variable& x) {
  const Variable flat = flatten(x);
  const Variables found = [&] {
    Operation operation("unique", {&flat});
    const NoBackprop no_graph;
    return operation.record_all(distinct_parts(flat.array()), retain_nothing);
  }();
  return {take(flat, found[0]), found[0], reshape(found[1], x.shape()), found[2]};
}

Variable searchsorted(const Variable& sorted, const Variable& values, Side side) {
  if (autocast_mixes(sorted, values)) return searchsorted(widened(sorted), widened(values), side);
  constexpr const char* name = "searchsorted";
  check_alike(name, "sorted", sorted.array(), "values", values.array());
  check_min_ndim(name, "sorted", sorted.array(), 1);
  const Shape batch = part(sorted.shape(), 0, sorted.ndim() - 1);
  if (!batch.empty() && (values.ndim() != sorted.ndim() || part(values.shape(), 0, batch.ndim()) != batch))
    fail<ShapeError>("{}: sorted has shape {} and values {}, but only their last axes may differ", name, sorted.shape(),
                     values.shape());
  const auto search = [&](const Arrays& given) -> Arrays {
    const auto as_rows = [&](const Array& x) {
      const Shape rows{batch.total_size(), product(x.shape(), batch.ndim(), x.ndim())};
      return x.astype(accumulator_dtype(x.dtype())).contiguous().reshape(rows);
    };
    const Array positions = allocate(values.shape(), Dtype::int64, given[0].device());
    launch<&SearchKernels::search_sorted>("search_sorted", positions.device(), as_rows(given[0]), as_rows(given[1]),
                                          side == Side::right, Written{positions});
    return {positions};
  };
  return Operation(name, {&sorted, &values})
      .constant(run_on_fallback(name, {sorted.array(), values.array()}, search)[0]);
}

Variable bincount(const Variable& x, const BincountOptions& options) {
  constexpr const char* name = "bincount";
  check_integer(name, "x", x.array());
  check_ndim(name, "x", x.array(), 1);
  check_not_negative(name, "minlength", static_cast<double>(options.minlength));
  if (!handle_of(options.weights) && x.device().is_host()) {
    const Array counts = launch<&SearchKernels::count_values>(
        "count_values", x.device(), x.array().astype(Dtype::int64).contiguous(), options.minlength);
    if (counts.defined()) return Operation(name, {&x}).constant(counts);
  }
  const auto largest = x.size() == 0 ? -1 : reduce_all(Reduction::max, x.array()).item<std::int64_t>();
  if (largest == INT64_MAX) fail<ShapeError>("{}: x holds {}, which is too large to count up to", name, largest);
  const Shape shape{std::max(largest + 1, options.minlength)};
  Lookup lookup = slice_lookup(name, shape, 0, x.array());
  lookup.index_name = "x";
  if (!handle_of(options.weights)) return scattered(lookup, ones(x.shape(), Dtype::int64, x.device()), x, shape);
  check_floating(name, "weights", options.weights.array());
  check_shape(name, "weights", options.weights.array(), x.shape());
  return scattered(lookup, options.weights, x, shape);
}

}  // namespace catena::functions
