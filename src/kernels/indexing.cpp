#include "kernels/indexing.hpp"

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/launch.hpp"

namespace catena {
namespace detail {
namespace {

Shape taken_shape(const Shape& table, int axis, const Shape& indices) {
  return join(join(part(table, 0, axis), indices), part(table, axis + 1, table.size()));
}

Lookup lookup_along(std::string_view operation, const Shape& table, int axis) {
  return {.outer = product(table, 0, axis),
          .size = table[axis],
          .inner = product(table, axis + 1, table.size()),
          .operation = operation,
          .axis = axis};
}

void check_indices(const Lookup& lookup, const Array& table, const Array& indices) {
  check_integer(lookup.operation, lookup.index_name, indices);
  check_same_device(lookup.operation, "the data", table, lookup.index_name, indices);
}

// Like `contiguous()`, but without copying the handle in the usual case. If a copy is needed, `copy` keeps it alive.
const Array& packed(const Array& array, Array& copy) { return array.is_contiguous() ? array : (copy = array.copy()); }

// A lookup along one axis of a dense table that is not row-major, seen with the axes in their order in memory. The
// kernels then use the table in place, and the entries get its layout.
struct InMemoryOrder {
  static bool suits(const Lookup& lookup, const Array& table) {
    return !table.is_contiguous() && body_of(table).dense && table.device().is_host() &&
           table.shape()[lookup.axis] == lookup.size && product(table.shape(), 0, lookup.axis) == lookup.outer;
  }

  InMemoryOrder(const Lookup& given, const Array& table)
      : order(memory_order(table)), entries(table.shape()), lookup(given) {
    entries[given.axis] = given.count;
    const Shape shape = table.transpose(order).shape();
    lookup.axis = static_cast<int>(inverse_permutation(order)[given.axis]);
    lookup.outer = product(shape, 0, lookup.axis);
    lookup.inner = product(shape, lookup.axis + 1, shape.size());
  }

  Array of_entries(const Array& array) const { return array.reshape(entries).transpose(order); }
  Array of_indices(const Array& indices) const { return lookup.per_element ? of_entries(indices) : indices; }

  Ints order;
  Shape entries;  // their shape, with a single axis for the indices
  Lookup lookup;
};

// Runs a lookup in the table's own order. Returns false if an index is bad, which the lookup finds before it writes.
// The caller then repeats it in row-major order, so that the error gives the index's true position.
template <class Body>
bool has_good_indices(const Body& body) {
  try {
    body();
    return true;
  } catch (const IndexError&) {
    return false;
  }
}

}  // namespace

Lookup slice_lookup(std::string_view operation, const Shape& table, int axis, const Array& indices) {
  Lookup lookup = lookup_along(operation, table, axis);
  lookup.count = indices.size();
  return lookup;
}

Lookup element_lookup(std::string_view operation, const Shape& table, int axis) {
  Lookup lookup = lookup_along(operation, table, axis);
  lookup.count = 1;
  lookup.per_element = true;
  return lookup;
}

Array gather(const Lookup& lookup, const Array& table, const Array& indices, const Shape& shape) {
  check_indices(lookup, table, indices);
  Array entries;
  const auto in_memory_order = [&] {
    const InMemoryOrder turned(lookup, table);
    Shape sizes = turned.entries;
    for (int axis = 0; axis < sizes.size(); ++axis) sizes[axis] = turned.entries[turned.order[axis]];
    entries = gather(turned.lookup, table.transpose(turned.order), turned.of_indices(indices), sizes)
                  .transpose(inverse_permutation(turned.order));
  };
  if (InMemoryOrder::suits(lookup, table) && has_good_indices(in_memory_order)) {
    return entries.reshape(shape);
  }
  entries = allocate(shape, table.dtype(), table.device());
  Array table_copy;
  Array indices_copy;
  if (entries.size() > 0) {
    launch<&Backend::gather>("gather", table.device(), lookup, packed(table, table_copy), packed(indices, indices_copy),
                             Written{entries});
  }
  return entries;
}

void check_in_range(std::string_view operation, std::string_view name, const Array& indices, std::int64_t size) {
  Lookup lookup = slice_lookup(operation, {size}, 0, indices);
  lookup.index_name = name;
  gather(lookup, allocate({size}, Dtype::uint8, indices.device()), indices, indices.shape());
}

void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries, bool add) {
  check_indices(lookup, table, indices);
  check_alike(lookup.operation, "the target", table, "the values", entries);
  check_writable(lookup.operation, table);
  if (entries.size() == 0) return;
  if (InMemoryOrder::suits(lookup, table) && has_good_indices([&] {
        const InMemoryOrder turned(lookup, table);
        scatter(turned.lookup, table.transpose(turned.order), turned.of_indices(indices), turned.of_entries(entries),
                add);
      })) {
    return;
  }
  const auto overlaps = [&](const Array& x) { return x.shares_storage_with(table) || overlaps_partly(x, table); };
  if (!table.is_contiguous() || overlaps(entries) || overlaps(indices)) {
    const Array copy = table.copy();
    scatter(lookup, copy, indices, entries, add);
    table.copy_from(copy);
    return;
  }
  Array indices_copy;
  Array entries_copy;
  launch<&Backend::scatter>("scatter", table.device(), lookup, Written{table, true}, packed(indices, indices_copy),
                            packed(entries, entries_copy), add);
}

}  // namespace detail

using namespace detail;

Array Array::take(const Array& indices, std::int64_t axis) const {
  const int along = normalize_axis("take", axis, shape());
  return gather(slice_lookup("take", shape(), along, indices), *this, indices,
                taken_shape(shape(), along, indices.shape()));
}

void Array::put(const Array& indices, const Array& values, std::int64_t axis) const {
  const int along = normalize_axis("put", axis, shape());
  const Shape entries = taken_shape(shape(), along, indices.shape());
  if (!broadcasts_to(values.shape(), entries)) {
    fail<ShapeError>("put: the values have shape {}, which does not broadcast to {}", values.shape(), entries);
  }
  scatter(slice_lookup("put", shape(), along, indices), *this, indices,
          values.astype(dtype()).to(device()).broadcast_to(entries), false);
}

}  // namespace catena
