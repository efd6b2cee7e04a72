// Indexing as in NumPy. Integers and slices make a view. The axes that index arrays select along are then moved
// together and treated as one axis, so that a single gather picks the elements.
#include <catena/functions/indexing.hpp>
#include <numeric>

#include "array/storage.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/indexing.hpp"

namespace catena {

using namespace functions;

namespace {

bool is_mask(const Selector& selector) {
  return selector.array().defined() && selector.array().dtype() == Dtype::bool_;
}

// How many axes of x a selector consumes. An ellipsis counts as none.
int axes_taken(const Selector& selector) {
  if (is_mask(selector)) return selector.array().ndim();
  const Index::Kind kind = selector.index().kind();
  return kind == Index::Kind::position || kind == Index::Kind::slice ? 1 : 0;
}

// A checked list of selectors for one shape. It is a Part in the sense of parts.hpp.
class Selection {
 public:
  Selection(const char* operation, const Array& x, std::span<const Selector> selectors) : operation_(operation) {
    const int spare = spare_axes(x, selectors);
    const auto arrays = std::ranges::count_if(selectors, [](const Selector& s) { return s.array().defined(); });
    Ints looked_up;  // the axes of the view that index arrays select along
    // NumPy's rule: if all index arrays and integers are adjacent, the axes that they produce take their place in the
    // result. Otherwise those axes come first.
    std::optional<int> place;
    bool has_gap = false;
    int axis = 0;
    int view_axis = 0;
    for (const Selector& selector : selectors) {
      const Index::Kind kind = selector.index().kind();
      const bool is_array = selector.array().defined();
      if (is_array || kind == Index::Kind::position) {
        place = has_gap ? 0 : place.value_or(view_axis);
      } else {
        has_gap = place.has_value();
      }
      if (is_array) {
        add_array(x, selector, axis, arrays > 1);
        for (int i = 0; i < axes_taken(selector); ++i) {
          view_.emplace_back(Slice{});
          looked_up.push_back(view_axis++);
        }
      } else {
        check_position(x, selector.index(), axis);
        view_.push_back(selector.index());
        if (kind != Index::Kind::position) view_axis += kind == Index::Kind::ellipsis ? spare : 1;
      }
      axis += kind == Index::Kind::ellipsis ? spare : axes_taken(selector);
    }
    shape_ = x.view(view_).shape();
    if (arrays > 0) plan_lookup(looked_up, *place);
  }

  const Shape& shape() const { return shape_; }
  bool is_view() const { return !positions_.defined(); }

  Array pick(const Array& x) const {
    return positions_.defined() ? gather(lookup_, x.view(view_).transpose(order_), positions_, shape_) : x.view(view_);
  }

  void describe(Operation& operation, int ndim) const {
    if (positions_.defined()) return;
    const auto named = std::ranges::count_if(view_, [](const Index& index) { return axes_taken(index) == 1; });
    attr::Slices slices;
    for (int axis = 0; const Index& index : view_) {
      const std::int64_t at = index.position();
      if (index.kind() == Index::Kind::position) slices.add(axis++, Slice{at, at == -1 ? INT64_MAX : at + 1});
      if (index.kind() == Index::Kind::slice) slices.add(axis++, index.slice());
      if (index.kind() == Index::Kind::ellipsis) axis += ndim - static_cast<int>(named);
    }
    operation.as("slice").with<attr::Slices>(slices);
  }

  void add_to(const Array& x, const Array& values) const {
    if (positions_.defined()) {
      scatter(lookup_, x.view(view_).transpose(order_), positions_, values, true);
    } else {
      add_into(x.view(view_), values);
    }
  }

 private:
  // The number of axes that no selector consumes, which is what an ellipsis stands for.
  int spare_axes(const Array& x, std::span<const Selector> selectors) const {
    int taken = 0;
    int ellipses = 0;
    for (const Selector& selector : selectors) {
      taken += axes_taken(selector);
      if (selector.index().kind() == Index::Kind::ellipsis) ++ellipses;
    }
    if (taken > x.ndim()) fail<IndexError>("{}: {} indices are too many for shape {}", operation_, taken, x.shape());
    if (ellipses > 1) fail<IndexError>("{}: there may be only one Ellipsis", operation_);
    return x.ndim() - taken;
  }

  void check_position(const Array& x, const Index& index, int axis) const {
    if (index.kind() == Index::Kind::position &&
        (index.position() < -x.shape()[axis] || index.position() >= x.shape()[axis])) {
      fail<IndexError>("{}: {} is out of range for axis {} of shape {}", operation_, index.position(), axis, x.shape());
    }
  }

  // Folds an index array or a mask into `positions_`.
  void add_array(const Array& x, const Selector& selector, int axis, bool is_one_of_several) {
    const Array& given = selector.array();
    check_same_device(operation_, "x", x, "an index", given);
    const Shape sizes = part(x.shape(), axis, axis + axes_taken(selector));
    const std::int64_t size = product(sizes);
    Array positions;
    if (is_mask(selector)) {
      check_shape(operation_, "the mask", given, sizes);
      positions = true_positions(given);
    } else {
      check_integer(operation_, "an index", given);
      positions = map(Formula::wrap_index, {given, Scalar(size)}, Dtype::int64);
      if (is_one_of_several) check_in_range(operation_, "index", positions, size);
    }
    if (positions_.defined()) {
      common_shape(operation_, positions_.shape(), positions.shape());
      positions = positions_ * size + positions;
    }
    positions_ = positions;
  }

  // Sets up the gather, whose axes go to position `place` among the other axes of the result.
  void plan_lookup(const Ints& looked_up, int place) {
    const Ints others = other_axes(looked_up, shape_.ndim());
    const Ints before = part(others, 0, place);
    const Ints after = part(others, place, others.size());
    order_ = join(join(before, looked_up), after);
    lookup_ = {.outer = product(sizes_at(shape_, before)),
               .size = product(sizes_at(shape_, looked_up)),
               .count = positions_.size(),
               .inner = product(sizes_at(shape_, after)),
               .operation = operation_,
               .axis = place};
    shape_ = join(join(sizes_at(shape_, before), positions_.shape()), sizes_at(shape_, after));
  }

  const char* operation_;
  std::vector<Index> view_;
  Ints order_;
  Array positions_;  // row-major within the axes that are looked up
  Lookup lookup_;
  Shape shape_;
};

Variable select(const Variable& x, std::span<const Selector> selectors) {
  return picked("get_item", x, Selection("get_item", x.array(), selectors));
}

}  // namespace

Variable Variable::operator[](const Selector& selector) const { return select(*this, {&selector, 1}); }

Variable Variable::operator[](std::initializer_list<Selector> selectors) const { return select(*this, selectors); }

Variable functions::get_item(const Variable& x, const std::vector<Selector>& selectors) { return select(x, selectors); }

Variable functions::scatter_add(const Variable& a, const std::vector<Selector>& selectors, const Variable& b) {
  if (autocast_mixes(a, b)) return scatter_add(widened(a), selectors, widened(b));
  constexpr const char* name = "scatter_add";
  check_alike(name, "a", a.array(), "b", b.array());
  const Selection selection(name, a.array(), selectors);
  if (!broadcasts_to(b.shape(), selection.shape())) {
    fail<ShapeError>("{}: b has shape {}, which does not broadcast to the selection's {}", name, b.shape(),
                     selection.shape());
  }
  Operation operation(name, {&a, &b});
  Array y = copy_like(a.array());
  selection.add_to(y, b.array().broadcast_to(selection.shape()));
  return operation.record(
      std::move(y), retain_nothing, [](BackwardContext& c) { return c.grad_output(); },
      [selection](BackwardContext& c) { return unbroadcast(picked("get_item", c.grad_output(), selection), c, 1); });
}

}  // namespace catena
