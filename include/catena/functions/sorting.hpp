#pragma once

#include <catena/autograd/variable.hpp>
#include <utility>

// Equal elements keep their order, and NaN counts as the largest. Positions are int64.
namespace catena::functions {

/// For `sort` and `argsort`.
struct SortOptions {
  /// The axis that it works along.
  std::int64_t axis = -1;
  /// Whether the largest comes first.
  bool descending = false;
};

/// The elements in order.
Variable sort(const Variable& x, const SortOptions& options = {});
/// The positions that put them in order.
Variable argsort(const Variable& x, const SortOptions& options = {});

/// For `top_k`.
struct TopKOptions {
  /// The axis that it works along.
  std::int64_t axis = -1;
  /// Or else the smallest.
  bool largest = true;
};

/// The k best elements, the best first, and their positions.
std::pair<Variable, Variable> top_k(const Variable& x, std::int64_t k, const TopKOptions& options = {});

}  // namespace catena::functions
