#include "functions/numeric/matrices.hpp"

#include "kernels/reduction.hpp"

namespace catena::functions {

void check_matrices(const char* operation, const Variable& a, bool square) {
  check_floating(operation, "a", a.array());
  check_min_ndim(operation, "a", a.array(), 2);
  if (square && a.shape()[-1] != a.shape()[-2])
    fail<ShapeError>("{}: a has shape {} but its matrices must be square", operation, a.shape());
}

Array MatrixBatch::matrices(std::int64_t rows, std::int64_t columns) const {
  return allocate_in_order({batch_.total_size(), rows, columns}, {0, 2, 1}, dtype_, device_);
}

Array MatrixBatch::vectors(std::int64_t size, std::optional<Dtype> dtype) const {
  return allocate({batch_.total_size(), size}, dtype.value_or(dtype_), device_);
}

Array MatrixBatch::status() const { return zeros({batch_.total_size()}, Dtype::int32, device_); }

Array MatrixBatch::copy_of(const Array& x) const {
  Array copy = matrices(x.shape()[-2], x.shape()[-1]);
  restored(copy).copy_from(x);
  return copy;
}

void MatrixBatch::check(const Array& status, std::string_view is_what) const {
  const std::span<const std::int32_t> codes = status.span<std::int32_t>();
  std::int64_t failed = std::ranges::find_if(codes, [](std::int32_t code) { return code != 0; }) - codes.begin();
  if (failed == status.size()) return;
  if (batch_.empty()) fail<ValueError>("{}: the matrix {}", operation_, is_what);
  Ints place = batch_;
  for (int axis = place.size() - 1; axis >= 0; failed /= batch_[axis--]) place[axis] = failed % batch_[axis];
  fail<ValueError>("{}: matrix {} of the batch {}", operation_,
                   place.size() == 1 ? std::to_string(place[0]) : to_string(place), is_what);
}

void MatrixBatch::check_finite(const Array& matrices) const {
  // Zero times an infinity is NaN, which differs from zero.
  const Array sums = reduce(Reduction::sum, matrices * 0, {1, 2}, false);
  check(map(Formula::not_equal, {sums, 0.0}, Dtype::int32), "holds NaN or an infinity");
}

Variable solved_for(const char* operation, const Variable& a, const Variable& b,
                    const std::function<Variable(const Variable&, const Variable&)>& solver) {
  check_floats(operation, {{"a", a}, {"b", b}});
  if (b.ndim() == 0 || b.shape()[b.ndim() == 1 ? 0 : -2] != a.shape()[-2])
    fail<ShapeError>("{}: a has shape {} and b has {}, but they must have as many rows", operation, a.shape(),
                     b.shape());
  if (b.ndim() == 1) return squeeze(solved_for(operation, a, expand_dims(b, 1), solver), -1);
  common_shape(operation, batch_of(a.shape()), batch_of(b.shape()));
  if (a.ndim() > 2 || b.ndim() == 2) return as_dtype(solver(widened(a), widened(b)), a.dtype());
  // One matrix serves the whole batch, so it is factored once, and the batch becomes further columns.
  const Variable rows_first = moveaxis(b, -2, 0);
  const Shape rest = sizes_from(rows_first, 1);
  const Variable x = solved_for(operation, a, reshape(rows_first, {a.shape()[0], rest.total_size()}), solver);
  return moveaxis(reshape(x, join(a.shape()[1], rest)), 0, -2);
}

}  // namespace catena::functions
