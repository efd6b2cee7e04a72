#pragma once

#include <catena/autograd/variable.hpp>
#include <utility>

// Equal elements keep their order, and NaN counts as the largest. Positions are int64.
namespace catena::functions {

struct SortOptions {
  std::int64_t axis = -1;
  bool descending = false;
};

Variable sort(const Variable& x, const SortOptions& options = {});
Variable argsort(const Variable& x, const SortOptions& options = {});

struct TopKOptions {
  std::int64_t axis = -1;
  /// Or else the smallest.
  bool largest = true;
};

/// The k best elements, the best first, and their positions.
std::pair<Variable, Variable> top_k(const Variable& x, std::int64_t k, const TopKOptions& options = {});

}  // namespace catena::functions
