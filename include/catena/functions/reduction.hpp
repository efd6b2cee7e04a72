#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

struct ReduceOptions {
  /// One axis or several; all if empty.
  Ints axis = {};
  bool keepdims = false;
};

/// Integers and bools sum to int64.
Variable sum(const Variable& x, const ReduceOptions& options = {});
Variable mean(const Variable& x, const ReduceOptions& options = {});
/// Every element that equals the maximum gets the whole gradient.
Variable max(const Variable& x, const ReduceOptions& options = {});
/// Sums over the axes that broadcasting `shape` to that of `x` would add or stretch.
Variable sum_to(const Variable& x, const Shape& shape);

}  // namespace catena::functions
