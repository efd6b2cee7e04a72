#pragma once

#include <catena/autograd/variable.hpp>
#include <optional>

namespace catena::detail {

/// A bool that refuses integers, so that `sum(x, {0, 1})` is not silently axis 0 with keepdims.
struct OnlyBool {
  template <std::same_as<bool> Flag>
  OnlyBool(Flag flag) noexcept : value(flag) {}
  operator bool() const noexcept { return value; }

  bool value;
};

}  // namespace catena::detail

namespace catena::functions {

/// Options for reductions such as `sum`. The result has the shape of x without the reduced axes, so by default it is a
/// scalar.
struct ReduceOptions {
  /// The axis or axes to reduce. An empty list means all axes, and a negative axis counts from the end.
  Ints axis = {};
  /// Whether the reduced axes stay in the result, with size 1.
  detail::OnlyBool keepdims = false;
};

/// The sum over the given axes, or over all by default. Integers and bools sum to int64. An empty sum is 0.
///
///     Variable y = F::sum(x, {.axis = {0, 2}, .keepdims = true});  // (2, 3, 4) gives (1, 3, 1)
Variable sum(const Variable& x, const ReduceOptions& options = {});
/// The arithmetic mean of a floating-point x over the given axes, or over all by default. An empty mean is NaN.
Variable mean(const Variable& x, const ReduceOptions& options = {});
///@{
/// The maximum or minimum over the given axes, or over all by default. At a tie, every tied element gets the whole
/// gradient. Reducing an empty axis is a ShapeError.
Variable(max)(const Variable& x, const ReduceOptions& options = {});
Variable(min)(const Variable& x, const ReduceOptions& options = {});
///@}
/// The product of a floating-point x over the given axes, or over all by default. An empty product is 1. No partial
/// product overflows on the way to the result, and the gradient is correct even where x holds zeros.
Variable prod(const Variable& x, const ReduceOptions& options = {});
/// `log(sum(exp(x)))` over the given axes, or over all by default, computed without overflow. Where the result is minus
/// infinity, the gradient is zero. Reducing an empty axis is a ShapeError.
Variable logsumexp(const Variable& x, const ReduceOptions& options = {});
/// Sums x down to `shape`, which must broadcast to the shape of x. The sum covers the axes that this broadcast would
/// add or stretch, so it is the gradient of `broadcast_to`.
Variable sum_to(const Variable& x, const Shape& shape);

/// Options for `average`.
struct AverageOptions {
  /// The axis or axes to reduce. An empty list means all axes, and a negative axis counts from the end.
  Ints axis = {};
  /// Optional weights with the dtype of x. They have the shape of x or, if a single axis is reduced, may be a vector
  /// along that axis.
  Variable weights = {};
  /// Whether the reduced axes stay in the result, with size 1.
  detail::OnlyBool keepdims = false;
};
/// The weighted mean `sum(x * weights) / sum(weights)` over the given axes, or over all by default. Without weights it
/// is `mean`.
Variable average(const Variable& x, const AverageOptions& options = {});

/// Options for `var`.
struct VarOptions {
  /// The axis or axes to reduce. An empty list means all axes, and a negative axis counts from the end.
  Ints axis = {};
  /// Whether the reduced axes stay in the result, with size 1.
  detail::OnlyBool keepdims = false;
  /// The number subtracted from the count in the divisor: 0 gives the biased variance, and 1 the unbiased one.
  std::int64_t ddof = 0;
};
/// The variance `sum((x - mean(x))^2) / (n - ddof)` over the given axes, or over all by default, where n is the number
/// of elements reduced.
Variable var(const Variable& x, const VarOptions& options = {});

/// The squared L2 norm of each example, `sum(x[i]^2)`. x is (batch, ...) with at least two axes, and the result is
/// (batch).
Variable batch_l2_norm_squared(const Variable& x);

// Without an axis, these four take all elements in row-major order.

///@{
/// The int64 index of the maximum or minimum along `axis`, which the result lacks. Without an axis, the result is a
/// scalar index into the flattened x. At a tie the first index wins, and NaN wins over any number. An empty axis is a
/// ShapeError.
Variable argmax(const Variable& x, std::optional<std::int64_t> axis = {});
Variable argmin(const Variable& x, std::optional<std::int64_t> axis = {});
///@}
/// The cumulative sum along `axis`, `y[i] = x[0] + ... + x[i]`, with the shape of x. Without an axis, x is flattened
/// first. Integers and bools sum to int64.
Variable cumsum(const Variable& x, std::optional<std::int64_t> axis = {});
/// The cumulative product of a floating-point x along `axis`, `y[i] = x[0] * ... * x[i]`, with the shape of x. Without
/// an axis, x is flattened first. An element overflows or underflows only if its true value does.
Variable cumprod(const Variable& x, std::optional<std::int64_t> axis = {});

/// The logarithm of the cumulative sum of `exp(x)` along `axis`, computed without overflow, with the shape of x.
Variable logcumsumexp(const Variable& x, std::int64_t axis);

/// The standard deviation, which is the square root of `var`. Where it is 0, its gradient is 0.
Variable stddev(const Variable& x, const VarOptions& options = {});

/// The median over the given axes, or over all by default. Of an even count it is the mean of the two middle elements,
/// and it is NaN if any element is. Reducing an empty axis is a ShapeError.
Variable median(const Variable& x, const ReduceOptions& options = {});

/// Options for `norm`.
struct NormOptions {
  /// The order p. 0 counts the elements that are not zero, and plus or minus infinity gives the largest or smallest
  /// magnitude.
  double ord = 2;
  /// The axis or axes to reduce. An empty list means all axes, and a negative axis counts from the end.
  Ints axis = {};
  /// Whether the reduced axes stay in the result, with size 1.
  detail::OnlyBool keepdims = false;
};

/// The vector norm `sum(|x|^p)^(1 / p)` over the given axes, or over all by default, so a matrix gives its Frobenius
/// norm. It overflows only if the result does. Where the norm is 0, its gradient is 0.
Variable norm(const Variable& x, const NormOptions& options = {});

}  // namespace catena::functions
