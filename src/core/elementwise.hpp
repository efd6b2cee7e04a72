#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "core/backend.hpp"

// Launches formulas and copies. Shapes and devices are checked here; dtypes are the caller's business.
namespace catena::detail {

using Operands = std::initializer_list<Operand>;

/// The formula's result over broadcast inputs. It has the dtype of the first array unless one is given, and the
/// layout of the first input that has the whole shape.
Array map(Formula formula, Operands inputs, std::optional<Dtype> dtype = {});
/// Writes the results to `outputs`, which may be among the inputs or overlap them.
void map_into(Formula formula, std::initializer_list<const Array*> outputs, Operands inputs);
/// `a op b` for the four operators, with all checks.
Array arithmetic(Formula formula, const Operand& a, const Operand& b);

/// A copy that keeps the order of the axes in memory.
Array copy_like(const Array& source, Dtype dtype);
inline Array copy_like(const Array& source) { return copy_like(source, source.dtype()); }
/// The array itself if it is laid out in `order`, else such a copy.
Array in_order(const Array& source, const Ints& order);
/// Whether writing `target` element by element could change what is later read from `source`.
bool overlaps_partly(const Array& source, const Array& target);

/// The dtype that sums, statistics and optimizer state of `dtype` data are kept in.
inline Dtype accumulator_dtype(Dtype dtype) {
  if (!is_floating(dtype)) return Dtype::int64;
  return dtype == Dtype::float64 ? dtype : Dtype::float32;
}

}  // namespace catena::detail
