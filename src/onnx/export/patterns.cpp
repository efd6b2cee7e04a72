// A constant whose shape follows a free size must have a pattern that holds for all sizes: a repeated slice such as an
// initial state, positions that count up, or a causal mask.
#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>

#include "array/row_major_bytes.hpp"
#include "kernels/elementwise.hpp"
#include "onnx/export/trace.hpp"

namespace catena::detail::exporter {
namespace {

// Does on arrays what Builder::patterned does in the graph.
Array built(Array y, const Pattern& pattern, const Shape& shape) {
  const auto positions = [&](int axis) {
    Shape column{shape[axis]};
    column.resize(shape.ndim() - axis, 1);
    return arange(shape[axis], {}, y.device()).reshape(column);
  };
  for (const auto& [axis, slope] : pattern.slopes) y = y + positions(axis).astype(y.dtype()) * slope;
  if (const auto& triangle = pattern.triangle) {
    const Array distance = positions(triangle->columns) - positions(triangle->rows);
    y = map(Formula::select, {map(Formula::less, {Scalar(triangle->diagonal), distance}), triangle->above, y},
            y.dtype());
  }
  return y.broadcast_to(shape);
}

}  // namespace

bool find_pattern(TracedValue& value, const std::vector<Array>& by_run) {
  const auto holds = [&](const Array& base, const Pattern& pattern) {
    const auto is_built = [&](const Array& array) {
      return handle_of(array) == handle_of(base) ||
             (array.defined() && have_same_bits(array, built(base, pattern, array.shape())));
    };
    if (!std::ranges::all_of(by_run, is_built)) return false;
    value.constant = base;
    value.pattern = pattern;
    return true;
  };
  const Array first = value.constant;
  std::vector<int> axes;
  for (int axis = 0; axis < value.shape.ndim(); ++axis) {
    if (varies(value.size(axis))) axes.push_back(axis);
  }
  const auto all_reach = [&](int size) {
    return std::ranges::all_of(axes, [&](int axis) { return value.shape[axis] >= size; });
  };
  // The slice at `place` along the axis `moved`, and at 0 along the other axes that vary.
  const auto slice_at = [&](int moved, std::int64_t place) {
    Array part = first;
    for (const int axis : axes) part = part.slice(axis, axis == moved ? Slice{place, place + 1} : Slice{0, 1});
    return part;
  };
  if (!all_reach(1)) return false;
  if (holds(slice_at(-1, 0), {})) return true;
  if (!all_reach(2) || axes.empty()) return false;
  if (itemsize(value.dtype) >= 4) {
    Pattern counting;
    for (const int axis : axes) counting.slopes.emplace_back(axis, slice_at(axis, 1) - slice_at(axis, 0));
    if (holds(slice_at(-1, 0), counting)) return true;
  }
  const auto corner = [&](int axis) { return slice_at(axis, value.shape[axis] - 1); };
  return axes.size() == 2 && std::ranges::any_of(std::array{0, -1}, [&](int diagonal) {
           return holds(corner(axes[0]), {.triangle = Pattern::Triangle{axes[0], axes[1], diagonal, corner(axes[1])}});
         });
}

}  // namespace catena::detail::exporter
