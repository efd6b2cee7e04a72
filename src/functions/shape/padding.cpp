#include "kernels/layers/padding.hpp"

#include <catena/functions/indexing.hpp>
#include <catena/functions/padding.hpp>
#include <numeric>

#include "functions/fused.hpp"
#include "functions/shape/lookup.hpp"
#include "kernels/indexing.hpp"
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

// Pads with copies. The composite has one gather for each axis.
struct PadWithCopies {
  static constexpr Retain retain = retain_nothing;

  Variables composite(VariableSpan x) const {
    Variable y = x[0];
    for (int axis = 0; axis < y.ndim(); ++axis) {
      if (const Array indices = sources_along(axis, y.device()); indices.defined()) y = take(y, indices, axis);
    }
    return {y};
  }

  // The input's own shape and values are not needed, as padding is linear.
  void composite_backward(BackwardContext& c) const {
    Variable gx = c.grad_output();
    for (int axis = gx.ndim() - 1; axis >= 0; --axis) {
      const Array indices = sources_along(axis, gx.device());
      Shape shape = gx.shape();
      shape[axis] = c.input_shape(0)[axis];
      if (indices.defined()) gx = scattered(slice_lookup("pad", shape, axis, indices), gx, indices, shape);
    }
    c.set_grad(0, gx);
  }

  static bool supports(VariableSpan x) { return has_kernels<PaddingKernels>(x[0]) && x[0].ndim() > 0; }
  Arrays forward(VariableSpan x) const {
    return {launch<&PaddingKernels::pad>("pad", x[0].device(), borders, x[0].array())};
  }
  Arrays backward(const BackwardContext& c) const {
    return {launch<&PaddingKernels::pad_grad>("pad_grad", c.grad_output().device(), borders, c.grad_output().array())};
  }

  // Returns an undefined array for an axis without a border.
  Array sources_along(int axis, const Device& device) const {
    const CopiedBorders::Axis& along = borders.axes[static_cast<std::size_t>(axis)];
    if (along.padded_size() == along.size) return {};
    std::vector<std::int64_t> sources(static_cast<std::size_t>(along.padded_size()));
    for (std::int64_t i = 0; std::int64_t& source : sources) source = along.source(i++);
    return indices_on(device, sources);
  }

  CopiedBorders borders;
};

Variable pad_with_copies(PadMode mode, const Variable& x, const Shape& shape, const std::vector<Index>& interior) {
  constexpr std::int64_t widest = 1 << 29;  // a list of sources must have room to double
  PadWithCopies fused;
  fused.borders.axes.reserve(interior.size());
  for (int axis = 0; const Index& range : interior) {
    CopiedBorders::Axis& along = fused.borders.axes.emplace_back(CopiedBorders::Axis{x.shape()[axis]});
    const std::int64_t before = *range.slice().start;
    const std::int64_t after = shape[axis] - *range.slice().stop;
    if (before + after > 0 && along.size == 0)
      fail<ShapeError>("pad: axis {} of shape {} has no element to copy", axis, x.shape());
    check_room("pad", shape[axis++], index_list_bytes);
    if (std::max(before, after) > widest)
      fail<ValueError>("pad: a copied border may have {} elements, not {}", widest, std::max(before, after));
    for (std::int64_t i = -before; i < 0; ++i) along.before.push_back(source_of(mode, i, along.size));
    for (std::int64_t i = 0; i < after; ++i) along.after.push_back(source_of(mode, along.size + i, along.size));
  }
  return apply_fused("pad", std::move(fused), {x})[0];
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
  constexpr std::int64_t large_size = 1 << 20;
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
  }
  return options.mode == PadMode::constant ? pad_with(options.constant_values, x, shape, interior)
                                           : pad_with_copies(options.mode, x, shape, interior);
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
    // One copy cannot both transpose and repeat single elements in vectors, so a transposed x is copied first.
    const bool is_strided = along == x.ndim() - 1 && x.array().strides()[along] > 1;
    return reshape(broadcast_to(expand_dims(is_strided ? reshape(flatten(x), x.shape()) : x, along + 1), spread),
                   shape);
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
