#pragma once

#include "kernels/backend.hpp"

// Gathers and scatters along one axis.
namespace catena::detail {

/// A lookup in which each index picks a whole slice of `table` along `axis`, as in NumPy's `take`.
Lookup slice_lookup(std::string_view operation, const Shape& table, int axis, const Array& indices);
/// A lookup in which each index picks one element. The indices have the shape of `table` without `axis`.
Lookup element_lookup(std::string_view operation, const Shape& table, int axis);

/// Raises an IndexError unless all indices are in [0, size). A GPU may do so at the next wait, so both names must be
/// string literals.
void check_in_range(std::string_view operation, std::string_view name, const Array& indices, std::int64_t size);

/// The row-major positions of the true elements, as int64. It reads the mask on the host.
Array true_positions(const Array& mask);

/// Returns the entries that `indices` pick from `table`, as an array of `shape`.
Array gather(const Lookup& lookup, const Array& table, const Array& indices, const Shape& shape);
/// Writes or adds `entries` to `table`, in the order of the indices.
void scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries, bool add);

}  // namespace catena::detail
