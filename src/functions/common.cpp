#include "functions/common.hpp"

#include <catena/functions/comparison.hpp>

#include "functions/fused.hpp"

namespace catena::functions {

Variables promoted(VariableSpan xs) {
  Variables wide;
  if (is_autocasting() && std::ranges::any_of(xs, [&](const Variable& x) { return autocast_mixes(xs[0], x); })) {
    for (const Variable& x : xs) wide.push_back(widened(x));
  }
  return wide;
}

Variable exact_matmul(const Variable& a, const Variable& b, const MatmulOptions& options) {
  const WithoutAutocast exact;
  return functions::matmul(a, b, options);
}

void check_floats(std::string_view operation, std::initializer_list<Named> inputs) {
  const Named& first = *inputs.begin();
  check_floating(operation, first.name, first.variable.array());
  for (const auto& [name, x] : inputs) {
    if (handle_of(x)) check_combinable(operation, first.name, first.variable.array(), name, x.array());
  }
}

void check_matching(std::string_view operation, std::initializer_list<Named> inputs) {
  check_floats(operation, inputs);
  for (const auto& [name, x] : inputs) check_shape(operation, name, x.array(), inputs.begin()->variable.shape());
}

int floating_axis(std::string_view operation, const Variable& x, std::int64_t axis) {
  check_floating(operation, "x", x.array());
  return normalize_axis(operation, axis, x.shape());
}

void check_dropout_ratio(std::string_view operation, double ratio) {
  if (!(ratio >= 0 && ratio < 1))
    fail<ValueError>("{}: the dropout ratio is {} but must be in [0, 1)", operation, ratio);
}

void check_positive(std::string_view operation, std::string_view name, double value) {
  if (!(value > 0)) fail<ValueError>("{}: {} is {} but must be positive", operation, name, value);
}

void check_not_negative(std::string_view operation, std::string_view name, double value) {
  if (!(value >= 0)) fail<ValueError>("{}: {} is {} but must not be negative", operation, name, value);
}

int new_axis(std::string_view operation, std::int64_t axis, const Shape& shape) {
  if (axis < -shape.ndim() - 1 || axis > shape.ndim()) {
    fail<ShapeError>("{}: shape {} has no place for a new axis {}", operation, shape, axis);
  }
  return static_cast<int>(axis < 0 ? axis + shape.ndim() + 1 : axis);
}

Ints other_axes(const Ints& axes, int ndim) {
  Ints others;
  for (int axis = 0; axis < ndim; ++axis) {
    if (!axes.contains(axis)) others.push_back(axis);
  }
  return others;
}

Variable aligned(std::string_view operation, const Variable& x, Named y, std::int64_t axis) {
  check_floats(operation, {{"x", x}, y});
  if (y.variable.ndim() == 0) return y.variable;
  const int first = normalize_axis(operation, axis, x.shape());
  const int spare = x.ndim() - first - y.variable.ndim();
  const Shape shape = join(y.variable.shape(), ones_list(std::max(spare, 0)));
  if (spare < 0 || !broadcasts_to(shape, x.shape())) {
    fail<ShapeError>("{0}: x has shape {1} but {2} has shape {3}; {2} must have the sizes of x from axis {4} on",
                     operation, x.shape(), y.name, y.variable.shape(), first);
  }
  return spare == 0 ? y.variable : reshape(y.variable, shape);
}

Array lower_triangle(std::int64_t rows, std::int64_t columns, std::int64_t offset, const Device& device) {
  const Array diagonals = ones({rows + columns}, Dtype::bool_, device);
  diagonals.slice(0, {.start = std::max<std::int64_t>(rows + offset + 1, 0)}).fill(false);
  return restride(diagonals, {rows, columns}, {-1, 1}, rows);
}

Variable triangle_mask(std::int64_t rows, std::int64_t columns, std::int64_t offset, const Device& device) {
  if (may_fuse_layers()) return lower_triangle(rows, columns, std::clamp(offset, -rows - 1, columns), device);
  return Variable(arange(columns, {}, device)) - Variable(arange(rows, {}, device).reshape({rows, 1})) <= offset;
}

}  // namespace catena::functions
