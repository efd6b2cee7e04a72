#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include "kernels/backend.hpp"

// Elementwise formulas and copies on arrays. These functions check shapes and devices; the caller checks dtypes.
namespace catena::detail {

/// A parameter type that accepts `{a, b}` or any contiguous list. It does not own the elements.
template <class T>
struct ListOf : std::span<const T> {
  ListOf(std::initializer_list<T> list) noexcept : std::span<const T>(list.begin(), list.size()) {}
  template <std::ranges::contiguous_range List>
  ListOf(const List& list) noexcept : std::span<const T>(list) {}

  std::span<const T> view() const noexcept { return *this; }
};

using Operands = ListOf<Operand>;

/// Applies a formula to broadcast inputs. The result has the dtype of the first array unless one is given, and the
/// memory layout of the first input that has the full shape, with a dense one preferred.
Array map(AnyFormula formula, Operands inputs, std::optional<Dtype> dtype = {});
/// Writes the results to `outputs`, which may be among the inputs or overlap them.
void map_into(AnyFormula formula, ListOf<const Array*> outputs, Operands inputs);
/// `map_into` without its checks. The inputs must broadcast to the outputs, which must be writable and must not partly
/// overlap an input.
void map_unchecked(AnyFormula formula, ListOf<const Array*> outputs, Operands inputs);
/// The first floating-point array among the inputs. Throws DtypeError if there is none.
const Array& first_floating(std::string_view operation, Operands inputs);
/// Adds, subtracts, multiplies or divides, with all the checks of the public operators.
Array arithmetic(Formula formula, const Operand& a, const Operand& b);

/// A copy that keeps the order of the axes in memory.
Array copy_like(const Array& source, Dtype dtype);
inline Array copy_like(const Array& source) { return copy_like(source, source.dtype()); }
/// Returns `source` if its axes lie in memory in `order`, and otherwise a copy in which they do.
Array in_order(const Array& source, const Ints& order);
/// Whether writing `target` element by element could change what is later read from `source`.
bool overlaps_partly(const Array& source, const Array& target);

}  // namespace catena::detail
