// What several families of operators share.
#pragma once

#include <catena/functions/padding.hpp>

#include "functions/shape/parts.hpp"
#include "kernels/layers/resampling.hpp"
#include "onnx/import/operator.hpp"
#include "platform/free_memory.hpp"

namespace catena::detail::importer {

/// Keeps the rows of the tables short.
using C = const Call&;
using A = Attributes&;

inline int axis_in(const Variable& x, std::int64_t axis) { return normalize_axis("the operator", axis, x.shape()); }
/// Counts negative axes from the end, and checks that they are distinct. An empty list stands for all, in order.
Ints axes_in(const Variable& x, const Ints& axes);
/// Throws a ShapeError unless a list has that many entries.
void check_count(std::string_view name, std::int64_t count, std::int64_t wanted);
/// Returns int64 indices in which the negative ones count from `size`.
Variable wrapped(const Variable& indices, std::int64_t size);
inline Variable sliced(const Variable& x, int axis, const Slice& range) {
  return F::picked("slice", x, F::AxisSlice{axis, range});
}
/// Gives a vector axes of size 1, so that it runs along `axis` of an array with `ndim` axes.
Variable along(const Variable& vector, int axis, int ndim);
/// Pads each axis, or crops it where the number is negative.
Variable padded(const Variable& x, const Ints& before, const Ints& after, const F::PadOptions& options = {});

/// x as floats that hold it: float32 for 16 bits, and float64 for integers.
inline Variable as_real(const Variable& x) {
  return is_floating(x.dtype()) ? F::widened(x) : F::cast(x, Dtype::float64);
}
/// Rounds what was computed from `as_real`. It throws for an integer so large that float64 may have rounded it.
Variable from_real(const Variable& y, Dtype dtype);
/// The lowest or the highest value of a dtype.
Scalar extreme_value(Dtype dtype, bool highest);

/// Makes each position along `axis` of a float32 or float64 x a weighted sum of positions of x.
Variable weighted_along(const Variable& x, int axis, const AxisWeights& weights);

/// Normalizes x over its axes from `axis` on, and then applies gamma and beta, which are optional and broadcast.
Variable layer_normalized(const Variable& x, int axis, const Variable& gamma, const Variable& beta, double eps);
/// Softmax before opset 13, which works on all axes from `axis` on together.
Variable over_trailing_axes(const Variable& x, std::int64_t axis, Variable (*function)(const Variable&, std::int64_t));
/// `F::log_softmax`, with the full relative precision also for results near 0.
Variable exact_log_softmax(const Variable& x, std::int64_t axis);
/// MatMul, for any dtype.
Variable matrix_product(const Variable& a, const Variable& b);

}  // namespace catena::detail::importer
