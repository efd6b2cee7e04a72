#include <catena/functions/indexing.hpp>
#include <catena/functions/padding.hpp>
#include <numeric>

#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/reduction.hpp"
#include "platform/free_memory.hpp"

namespace catena::functions {
namespace {

// Limits a count to 31 bits, so that the arithmetic on sizes cannot overflow.
void check_count(std::string_view operation, std::string_view name, std::int64_t count) {
  if (count < 0 || !std::in_range<std::int32_t>(count)) {
    fail<ValueError>("{}: {} holds {}, which is negative or too large", operation, name, count);
  }
}

// The index of the element that the padding copies to `position`, which may lie outside [0, size).
std::int64_t source_of(PadMode mode, std::int64_t position, std::int64_t size) {
  if (mode == PadMode::edge || size == 1) return std::clamp<std::int64_t>(position, 0, size - 1);
  const std::int64_t skipped = mode == PadMode::reflect ? 1 : 0;
  const std::int64_t period = mode == PadMode::wrap ? size : 2 * (size - skipped);
  const std::int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - 1 + skipped;
}

// Pads by copying the border from the interior, as a Part in the sense of parts.hpp. The axes take turns, so a corner
// is copied from the border of an earlier axis.
struct CopiedBorder {
  // Whether each side is one run of the interior's elements, in their order or the reverse, or one element repeated.
  bool has_simple_sides() const {
    for (int axis = 0; mode != PadMode::edge && axis < shape.ndim(); ++axis) {
      const auto [first, last] = bounds(axis);
      if (std::max(first, shape[axis] - last) > last - first - (mode == PadMode::reflect ? 1 : 0)) return false;
    }
    return true;
  }

  static bool is_view() { return false; }

  Array pick(const Array& x) const {
    Array y = allocate_in_order(shape, memory_order(x), x.dtype(), x.device());
    y.view(interior).copy_from(x);
    for (int axis = 0; axis < shape.ndim(); ++axis) {
      // The two views lie between each other, but share no element.
      for_each_side(y, axis, [](const Array& side, const Array& source) {
        launch<&Backend::copy>("copy", side.device(), source, Written{side});
      });
    }
    return y;
  }

  void add_to(const Array& x, const Array& values) const {
    const Array sums = copy_like(values, accumulator_dtype(values.dtype()));
    for (int axis = shape.ndim() - 1; axis >= 0; --axis) {
      for_each_side(sums, axis, [axis](const Array& side, const Array& source) {
        const Array terms = side.shape() == source.shape() ? side : reduce(Reduction::sum, side, axis, true);
        map_unchecked(Formula::add, {&source}, {source, terms});
      });
    }
    add_into(x, sums.view(interior));
  }

  std::pair<std::int64_t, std::int64_t> bounds(int axis) const {
    const Slice& range = interior[static_cast<std::size_t>(axis)].slice();
    return {*range.start, *range.stop};
  }

  // Calls `body(side, source)` for the border before and after the interior along one axis.
  template <class Body>
  void for_each_side(const Array& y, int axis, const Body& body) const {
    const auto [first, last] = bounds(axis);
    if (last - first == shape[axis]) return;
    std::vector<Index> ranges = interior;
    std::fill_n(ranges.begin(), axis + 1, Slice{});
    const Array filled = y.view(ranges);
    for (const auto& [start, stop] : {std::pair<std::int64_t, std::int64_t>(0, first), {last, shape[axis]}}) {
      if (start == stop) continue;
      const std::int64_t from = first + source_of(mode, start - first, last - first);
      const std::int64_t to = first + source_of(mode, stop - 1 - first, last - first);
      const Array source = filled.slice(axis, {std::min(from, to), std::max(from, to) + 1});
      body(filled.slice(axis, {start, stop}), from > to ? source.slice(axis, {.step = -1}) : source);
    }
  }

  PadMode mode;
  Shape shape;
  std::vector<Index> interior;
};

// The same by one gather for each axis. It suits any widths, and the ONNX exporter knows it.
Variable pad_by_gathering(const CopiedBorder& border, Variable x) {
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [first, last] = border.bounds(axis);
    if (last - first == border.shape[axis]) continue;
    check_room("pad", border.shape[axis], index_list_bytes);
    std::vector<std::int64_t> sources;
    for (std::int64_t i = 0; i < border.shape[axis]; ++i)
      sources.push_back(source_of(border.mode, i - first, last - first));
    x = take(x, indices_on(x.device(), sources), axis);
  }
  return x;
}

// Pads with a constant. `interior` has the slices of the result that x fills.
Variable pad_with(Scalar value, const Variable& x, const Shape& shape, const std::vector<Index>& interior) {
  check_fits("pad", value, x.dtype());
  Operation operation("pad", {&x});
  if (operation.is_observed()) {
    Ints before;
    Ints after;
    for (const Index& range : interior) {
      before.push_back(*range.slice().start);
      after.push_back(shape[after.size()] - *range.slice().stop);
    }
    operation.with<attr::Padding>(join(before, after), value);
  }
  Array y = allocate_in_order(shape, memory_order(x.array()), x.dtype(), x.device());
  // Filling the sides one by one saves a pass over a large array, but takes more calls.
  constexpr std::int64_t large_size = 1 << 16;
  if (y.size() < large_size) y.fill(value);
  for (int axis = 0; y.size() >= large_size && axis < y.ndim(); ++axis) {
    const Slice& range = interior[static_cast<std::size_t>(axis)].slice();
    y.slice(axis, {0, range.start}).fill(value);
    y.slice(axis, {range.stop}).fill(value);
  }
  y.view(interior).copy_from(x.array());
  return operation.record(std::move(y), retain_nothing, [interior](BackwardContext& c) {
    return get_item(c.grad_output(), {interior.begin(), interior.end()});
  });
}

}  // namespace

Variable pad(const Variable& x, const std::vector<std::pair<std::int64_t, std::int64_t>>& pad_width,
             const PadOptions& options) {
  if (pad_width.size() != 1 && std::ssize(pad_width) != x.ndim()) {
    fail<ShapeError>("pad: x has shape {} but pad_width has {} pairs; it needs one, or one for each axis", x.shape(),
                     pad_width.size());
  }
  Shape shape = x.shape();
  std::vector<Index> interior;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = pad_width[static_cast<std::size_t>(axis) % pad_width.size()];
    check_count("pad", "pad_width", before);
    check_count("pad", "pad_width", after);
    const std::int64_t size = std::exchange(shape[axis], shape[axis] + before + after);
    interior.emplace_back(Slice{before, before + size});
    if (options.mode != PadMode::constant && before + after > 0 && size == 0)
      fail<ShapeError>("pad: axis {} of shape {} has no element to copy", axis, x.shape());
  }
  if (options.mode == PadMode::constant) return pad_with(options.constant_values, x, shape, interior);
  const CopiedBorder border{options.mode, shape, interior};
  const bool copies = may_fuse_layers() && x.size() > 0 && shape != x.shape() && border.has_simple_sides();
  return copies ? picked("pad", x, border) : pad_by_gathering(border, x);
}

Variable tile(const Variable& x, const Ints& reps) {
  const int ndim = std::max(x.ndim(), reps.size());
  const Shape sizes = join(ones_list(ndim - x.ndim()), x.shape());
  const Ints counts = join(ones_list(ndim - reps.size()), reps);
  Shape once;
  Shape repeated;
  Shape merged;
  for (int axis = 0; axis < ndim; ++axis) {
    check_count("tile", "reps", counts[axis]);
    once = join(once, {1, sizes[axis]});
    repeated = join(repeated, {counts[axis], sizes[axis]});
    merged.push_back(Shape{counts[axis], sizes[axis]}.total_size());
  }
  return reshape(broadcast_to(reshape(x, once), repeated), merged);
}

Variable repeat(const Variable& x, const Ints& repeats, std::optional<std::int64_t> axis) {
  if (!axis) return repeat(flatten(x), repeats, 0);
  const int along = normalize_axis("repeat", *axis, x.shape());
  for (const std::int64_t count : repeats) check_count("repeat", "repeats", count);
  if (repeats.size() == 1) {
    Shape shape = x.shape();
    shape[along] = Shape{shape[along], repeats[0]}.total_size();
    const Shape spread = join(join(part(x.shape(), 0, along + 1), repeats), sizes_from(x, along + 1));
    return reshape(broadcast_to(expand_dims(x, along + 1), spread), shape);
  }
  if (repeats.size() != x.shape()[along]) {
    fail<ShapeError>("repeat: there are {} repeats for axis {} of shape {}; give one, or one for each element",
                     repeats.size(), along, x.shape());
  }
  check_room("repeat", std::reduce(repeats.begin(), repeats.end()), index_list_bytes);
  std::vector<std::int64_t> sources;
  for (int i = 0; i < repeats.size(); ++i) sources.insert(sources.end(), static_cast<std::size_t>(repeats[i]), i);
  return take(x, indices_on(x.device(), sources), along);
}

}  // namespace catena::functions
