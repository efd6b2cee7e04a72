// Flips, rolls and views with arbitrary strides.
#include "functions/shape/parts.hpp"
#include "kernels/indexing.hpp"

namespace catena::functions {
namespace {

// A Part of a vector, in the sense of parts.hpp. It may have an element several times.
struct StridedPart {
  static bool is_view() { return false; }
  Array pick(const Array& x) const { return restride(x.contiguous(), shape, strides, offset); }
  void describe(Operation& operation, int /*ndim*/) const { operation.with<attr::Strided>(strides, offset); }
  void add_to(const Array& x, const Array& values) const {
    const Array positions = pick(arange(x.size(), {}, x.device()));
    scatter(slice_lookup("as_strided", x.shape(), 0, positions), x, positions, values, true);
  }

  Shape shape;
  Ints strides;
  std::int64_t offset;
};

Variable rolled(const Variable& x, std::int64_t shift, int axis) {
  const std::int64_t size = x.shape()[axis];
  const std::int64_t moved = size == 0 ? 0 : (shift % size + size) % size;
  const std::vector<Variable> parts = split("roll", x, {size - moved, moved}, axis);
  return joined("roll", {parts[1], parts[0]}, axis);
}

}  // namespace

Variable fliplr(const Variable& x) { return flip(x, normalize_axis("fliplr", 1, x.shape())); }

Variable flipud(const Variable& x) { return flip(x, normalize_axis("flipud", 0, x.shape())); }

Variable roll(const Variable& x, const Ints& shift, const Ints& axis) {
  if (shift.size() != 1 && (axis.empty() || shift.size() != axis.size()))
    fail<ShapeError>("roll: shift is {} but must be one number, or one for each of the axes {}", shift, axis);
  if (axis.empty()) return reshape(rolled(flatten(x), shift[0], 0), x.shape());
  Variable y = x;
  for (int i = 0; i < axis.size(); ++i)
    y = rolled(y, shift[i % shift.size()], normalize_axis("roll", axis[i], x.shape()));
  return y;
}

Variable as_strided(const Variable& x, const Shape& shape, const Ints& strides, std::int64_t storage_offset) {
  if (strides.size() != shape.ndim()) fail<ShapeError>("as_strided: strides {} do not fit shape {}", strides, shape);
  // Doubles cannot overflow here, and are exact for any offset that lies within an array.
  auto lowest = static_cast<double>(storage_offset);
  double highest = lowest;
  for (int axis = 0; axis < shape.ndim(); ++axis)
    (strides[axis] < 0 ? lowest : highest) += static_cast<double>(strides[axis]) * static_cast<double>(shape[axis] - 1);
  if (shape.total_size() > 0 && (lowest < 0 || highest >= static_cast<double>(x.size())))
    fail<IndexError>("as_strided: the view reaches from element {} to {}, but x has {}", lowest, highest, x.size());
  return picked("as_strided", flatten(x), StridedPart{shape, strides, storage_offset});
}

}  // namespace catena::functions
