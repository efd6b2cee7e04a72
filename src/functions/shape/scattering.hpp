#pragma once

#include <catena/functions/indexing.hpp>

namespace catena::functions {

/// Returns `table` (rows, ...) after `values` (count, ...) are combined into the rows that `positions` (count) name.
/// `operation` must be a string literal.
Variable scatter_rows(const char* operation, const Variable& table, const Variable& positions, const Variable& values,
                      Combine combine);

/// The row-major positions in an array of `shape` that `indices` pick along `axis`. On the other axes, an index has
/// its own coordinates.
Variable flat_positions(const Shape& shape, const Variable& indices, int axis);

}  // namespace catena::functions
