#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::detail {

/// A bool that refuses integers, so that `sum(x, {0, 1})` is not silently axis 0 with keepdims.
struct OnlyBool {
  template <std::same_as<bool> Bool>
  OnlyBool(Bool flag) noexcept : value(flag) {}
  operator bool() const noexcept { return value; }

  bool value;
};

}  // namespace catena::detail

namespace catena::functions {

struct ReduceOptions {
  /// One axis or several; all if empty.
  Ints axis = {};
  detail::OnlyBool keepdims = false;
};

/// Integers and bools sum to int64.
Variable sum(const Variable& x, const ReduceOptions& options = {});
Variable mean(const Variable& x, const ReduceOptions& options = {});
/// Every element that equals the maximum gets the whole gradient.
Variable max(const Variable& x, const ReduceOptions& options = {});
/// Sums over the axes that broadcasting `shape` to that of `x` would add or stretch.
Variable sum_to(const Variable& x, const Shape& shape);

}  // namespace catena::functions
