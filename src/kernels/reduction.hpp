#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// The shape that is left after a reduction over `axes`.
Shape reduced_shape(const Shape& shape, const Ints& axes, bool keepdims);
/// The number of elements that such a reduction combines into each result.
std::int64_t reduced_count(const Shape& shape, const Ints& axes);
/// The axes that broadcasting adds or stretches on the way from `shape` to `larger`.
Ints broadcast_axes(const Shape& shape, const Shape& larger);

/// Reduces x over sorted `axes`. Unless a dtype is given, argmax and sums of integers give int64, and the others the
/// dtype of x. Only a sum may cover no elements.
Array reduce(Reduction reduction, const Array& x, const Ints& axes, bool keepdims, std::optional<Dtype> dtype = {});
/// Reduces over all axes.
Array reduce_all(Reduction reduction, const Array& x, std::optional<Dtype> dtype = {});
/// Whether the sum of x is finite, which proves that every element is. It reads the sum, so it waits for a GPU.
bool has_finite_sum(const Array& x);
/// `has_finite_sum` of a variance or a sum of squares, for choosing the path that is right unless that overflows. A
/// static graph can replay that choice: it throws if the check fails later.
bool squares_are_finite(const Array& x);
/// Raises unless the single `number` is finite. A GPU may do so at the next wait.
void require_finite(const Array& number, Raise raise, const std::string& message);
/// Raises if any element of `condition` is zero. A GPU may do so at the next wait.
void require_all(const Array& condition, Raise raise, const std::string& message);
/// The sums of `a * b` over `axes`, which stay with size 1, in the accumulator dtype. a and b have the same shape.
Array sum_of_products(const Array& a, const Array& b, const Ints& axes);
/// The sum of the squares of all elements, in the accumulator dtype.
Array sum_of_squares(const Array& x);
/// Whether a sum of squares can be trusted: no square overflowed, and any that underflowed are negligible.
inline bool squares_are_in_range(double total) { return total > 1e-20 && total < HUGE_VAL; }
/// The Euclidean norm of x times `unit`, in the accumulator dtype. It is right even if the squares overflow or
/// underflow. It does not wait for a GPU.
Array l2_norm(const Array& x, double unit = 1);

/// `Backend::piece_norms`. The result is undefined unless the arrays are on one device that has this kernel.
Array piece_norms(std::span<const Operand> arrays, double unit, Raise raise = nullptr,
                  const std::string& messages = {});

// The statistics of normalization layers. They keep the reduced axes, and have the accumulator dtype of x.

/// The mean and the biased variance.
ChannelSums moments(const Array& x, const Ints& axes);
/// `1 / sqrt(variance + eps)`, given the moments of x. On the host it is right even if the variance has overflowed.
Array inverse_stddev(const Array& x, const Ints& axes, const ChannelSums& statistics, double eps);
/// The sums of gy and of gy * (x - mean).
ChannelSums centered_sums(const Array& gy, const Array& x, const Array& mean, const Ints& axes);

/// The softmax along an axis, or its logarithm.
Array softmax(const Array& x, int axis, bool logarithm);
/// The running sums along an axis, in the accumulator dtype.
Array cumsum(const Array& x, int axis);
/// The int64 positions that put x in order along an axis. Equal elements keep their order, and NaN is the largest.
Array argsort(const Array& x, int axis, bool descending);
/// The first `count` of those positions, as a contiguous array.
Array select_first(const Array& x, int axis, std::int64_t count, bool descending);

}  // namespace catena::detail
