#pragma once

#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/functions/arithmetic.hpp>
#include <catena/functions/joining.hpp>
#include <catena/functions/manipulation.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/reduction.hpp>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "autograd/record.hpp"
#include "functions/autocast.hpp"
#include "kernels/elementwise.hpp"

// Helpers that most families of functions share.
namespace catena::functions {

using namespace detail;

/// x where `mask` is positive, and zero elsewhere. The mask gets no gradient.
Variable masked(const Variable& mask, const Variable& x);
/// `log` with no slope at 0, so that an impossible outcome that does not occur leaves the gradient finite.
Variable log_of_chance(const Variable& p);

/// `dropout` with a given bool mask, which is true for the elements to keep.
Variable dropout_by(const Variable& x, const Array& mask, double ratio);

/// Shifts and scales x to mean 0 and variance 1 over `axes`.
Variable standardized(const char* label, const Variable& x, const Ints& axes, double eps);
/// The gradient of the input of a softmax, or of its logarithm, given the output y.
Variable softmax_grad(const Variable& y, const Variable& gy, int axis, bool logarithm = false);

/// These two are `sum_to` the shape of an input, and `cast`. They add no node to the graph if nothing would change.
inline Variable unbroadcast(Variable gradient, const BackwardContext& context, int input) {
  const Shape& shape = context.input_shape(input);
  return gradient.shape() == shape ? std::move(gradient) : sum_to(gradient, shape);
}
inline Variable as_dtype(const Variable& x, Dtype dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

/// `unbroadcast(a * b)` and `sum(x * x)`. Where they can, they make no array of the products.
Variable unbroadcast_product(const Variable& a, const Variable& b, const BackwardContext& context, int input);
Variable summed_squares(const Variable& x, const ReduceOptions& options);

/// Casts x to its accumulator dtype, so that a composite of several steps rounds 16-bit floats only once, at its end.
/// An absent x stays absent.
inline Variable widened(const Variable& x) { return handle_of(x) ? as_dtype(x, accumulator_dtype(x.dtype())) : x; }

/// `widened` under Autocast, and otherwise x itself.
inline Variable kept_wide(const Variable& x) { return is_autocasting() ? widened(x) : x; }
/// Returns the inputs widened if Autocast mixes their dtypes, and otherwise none.
Variables promoted(VariableSpan xs);
/// `matmul` for a step that an Autocast must not round, as in linear algebra.
Variable exact_matmul(const Variable& a, const Variable& b, const MatmulOptions& options = {});

/// An argument with its name, for error messages.
struct Named {
  std::string_view name;
  const Variable& variable;
};
/// Checks that all inputs have the same floating-point dtype and the same device. Any but the first may be absent. An
/// Autocast may mix their dtypes, so the caller must widen or narrow them before a kernel sees them.
void check_floats(std::string_view operation, std::initializer_list<Named> inputs);
/// Like `check_floats`, and also checks that the inputs have the same shape.
void check_matching(std::string_view operation, std::initializer_list<Named> inputs);
/// Checks that x is floating-point, and counts a negative axis from the end.
int floating_axis(std::string_view operation, const Variable& x, std::int64_t axis);
void check_dropout_ratio(std::string_view operation, double ratio);
void check_positive(std::string_view operation, std::string_view name, double value);
void check_not_negative(std::string_view operation, std::string_view name, double value);

/// Checks the position of an axis that is to be inserted into `shape`, and counts a negative one from the end.
int new_axis(std::string_view operation, std::int64_t axis, const Shape& shape);
/// The axes below `ndim` that are not among `axes`, in order.
Ints other_axes(const Ints& axes, int ndim);

/// Appends axes of size 1 to y, so that its first axis lines up with `axis` of x when the two broadcast.
Variable aligned(std::string_view operation, const Variable& x, Named y, std::int64_t axis);

inline Ints ones_list(std::int64_t count) {
  Ints list;
  list.resize(static_cast<int>(count), 1);
  return list;
}
/// The entries of `sizes` at `axes`.
inline Shape sizes_at(const Ints& sizes, const Ints& axes) {
  Shape picked;
  for (const std::int64_t axis : axes) picked.push_back(sizes[axis]);
  return picked;
}
/// The last sizes of x, from `first` on.
inline Shape sizes_from(const Variable& x, int first) { return part(x.shape(), first, x.ndim()); }
inline Array zeros_as(const Variable& like, const Shape& shape) { return zeros(shape, like.dtype(), like.device()); }
/// The most bytes that one index takes while a list of them grows in a vector and is copied to an array.
inline constexpr std::size_t index_list_bytes = 3 * sizeof(std::int64_t);
inline Array indices_on(const Device& device, const std::vector<std::int64_t>& indices) {
  return make_array(indices, {indices.size()}, device);
}
/// A bool matrix that is true on and below the diagonal that starts at column `offset`. It is a view of a vector with
/// one element for each diagonal.
Array lower_triangle(std::int64_t rows, std::int64_t columns, std::int64_t offset, const Device& device);
/// `lower_triangle` for any offset. An exporter sees how it is computed, so that it holds for other sizes too.
Variable triangle_mask(std::int64_t rows, std::int64_t columns, std::int64_t offset, const Device& device);

}  // namespace catena::functions
