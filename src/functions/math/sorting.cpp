#include <catena/functions/indexing.hpp>
#include <catena/functions/sorting.hpp>

#include "functions/common.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

Variable sorted_positions(const char* label, const Variable& x, const SortOptions& options) {
  const int along = normalize_axis(label, options.axis, x.shape());
  return Operation(label, {&x})
      .as("order")
      .with<attr::Order>(along, options.descending)
      .constant(detail::argsort(x.array(), along, options.descending));
}

}  // namespace

Variable argsort(const Variable& x, const SortOptions& options) { return sorted_positions("argsort", x, options); }

Variable sort(const Variable& x, const SortOptions& options) {
  return take_along_axis(x, sorted_positions("sort", x, options), options.axis);
}

std::pair<Variable, Variable> top_k(const Variable& x, std::int64_t k, const TopKOptions& options) {
  const int along = normalize_axis("top_k", options.axis, x.shape());
  if (k < 0 || k > x.shape()[along]) {
    fail<ShapeError>("top_k: k is {} but must be from 0 to the size of axis {} of shape {}", k, along, x.shape());
  }
  const Variable positions = Operation("top_k", {&x})
                                 .as("order")
                                 .with<attr::Order>(along, options.largest)
                                 .constant(select_first(x.array(), along, k, options.largest));
  return {take_along_axis(x, positions, along), positions};
}

}  // namespace catena::functions
