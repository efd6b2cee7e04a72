#include <catena/functions/comparison.hpp>
#include <catena/functions/creation.hpp>
#include <catena/functions/indexing.hpp>

#include "array/storage.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/indexing.hpp"

namespace catena::functions {
namespace {

Shape matrix_shape(const char* operation, std::int64_t rows, const EyeOptions& options) {
  const Shape shape{rows, options.columns.value_or(rows)};
  if (shape[0] < 0 || shape[1] < 0) fail<ShapeError>("{}: the shape {} has a negative size", operation, shape);
  return shape;
}

// Diagonal k of a row-major matrix, as a slice of its flattened elements.
Slice flat_diagonal(const Shape& shape, std::int64_t k) {
  k = std::clamp(k, -shape[0], shape[1]);
  const std::int64_t length = k >= 0 ? std::min(shape[0], shape[1] - k) : std::min(shape[0] + k, shape[1]);
  const std::int64_t start = k >= 0 ? k : -k * shape[1];
  return {start, start + length * (shape[1] + 1), shape[1] + 1};
}

}  // namespace

Array eye(std::int64_t rows, const EyeOptions& options) {
  Array matrix = zeros(matrix_shape("eye", rows, options), options.dtype, options.device);
  matrix.reshape({matrix.size()}).slice(0, flat_diagonal(matrix.shape(), options.k)).fill(1);
  return matrix;
}

Array tri(std::int64_t rows, const EyeOptions& options) {
  const Shape shape = matrix_shape("tri", rows, options);
  return filled(allocate(shape, options.dtype, options.device),
                lower_triangle(rows, shape[1], std::clamp(options.k, -rows - 1, shape[1]), options.device));
}

Array linspace(double start, double stop, std::int64_t count, const LinspaceOptions& options) {
  if (count < 0) fail<ValueError>("linspace: the count is {} but must not be negative", count);
  if (!is_floating(options.dtype))
    fail<DtypeError>("linspace: the dtype is {} but must be floating-point", options.dtype);
  if (!std::isfinite(stop - start)) fail<ValueError>("linspace: from {} to {} is no finite range", start, stop);
  const std::int64_t steps = options.endpoint ? count - 1 : count;
  const double step = (stop - start) / static_cast<double>(std::max<std::int64_t>(steps, 1));
  // Element (i, j) of this matrix is value i * width + j. Two short vectors are quicker to make than one long one.
  const auto width = static_cast<std::int64_t>(std::sqrt(count)) + 1;
  const Array firsts = map(Formula::multiply_add, {arange(0, count, width, Dtype::float64), step, start});
  const Array values = map(Formula::multiply_add,
                           {arange(width, Dtype::float64), step, firsts.reshape({firsts.size(), 1})}, options.dtype)
                           .reshape({firsts.size() * width})
                           .slice(0, {0, count});
  if (options.endpoint && count > 1) values[-1] = stop;
  return values.to(options.device);
}

std::vector<Variable> meshgrid(VariableSpan vectors, Indexing indexing) {
  Variables lines;
  for (const Variable& x : vectors) {
    check_ndim("meshgrid", "an input", x.array(), 1);
    check_same_device("meshgrid", "the first input", vectors[0].array(), "a later one", x.array());
    const bool swaps = indexing == Indexing::xy && lines.size() < 2 && vectors.size() > 1;
    Shape shape = ones_list(std::ssize(vectors));
    shape[swaps ? 1 - lines.size() : lines.size()] = x.size();
    lines.push_back(reshape(x, shape));
  }
  return broadcast(lines);
}

Variable diag(const Variable& x, std::int64_t k) {
  if (x.ndim() == 2) return diagonal(x, {.offset = k});
  if (x.ndim() != 1) fail<ShapeError>("diag: x has shape {} but must be a vector or a matrix", x.shape());
  if (k < -INT32_MAX || k > INT32_MAX) fail<ShapeError>("diag: a matrix with the diagonal {} would be too large", k);
  const Shape shape{x.size() + std::abs(k), x.size() + std::abs(k)};
  return reshape(placed(x, {shape.total_size()}, AxisSlice{0, flat_diagonal(shape, k)}), shape);
}

Variable one_hot(const Variable& labels, std::int64_t classes, Dtype dtype) {
  constexpr const char* name = "one_hot";
  if (classes < 1) fail<ValueError>("{}: classes is {} but must be positive", name, classes);
  if (!may_fuse_layers()) {
    check_in_range(name, "label", labels.array(), classes);
    return cast(expand_dims(cast(labels, Dtype::int64), -1) == arange(classes, {}, labels.device()), dtype);
  }
  Operation operation(name, {&labels});
  Array y = zeros(join(labels.shape(), classes), dtype, labels.device());
  Lookup lookup = element_lookup(name, y.shape(), labels.ndim());
  lookup.index_name = "label";
  scatter(lookup, y, labels.array(), ones(labels.shape(), dtype, labels.device()), false);
  return operation.constant(std::move(y));
}

}  // namespace catena::functions
