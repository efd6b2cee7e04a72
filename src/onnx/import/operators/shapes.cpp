// Operators that rearrange elements. Where a list was an attribute in early opsets and is an input in later ones, a
// builder takes either.
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

Kernel shape_of(A a) {
  return [range = Slice{a.integer("start", 0), a.integer("end", INT64_MAX)}](C c) {
    const Shape& sizes = c[0].shape();
    return make_array(std::span(sizes.begin(), sizes.end())).slice(0, range);
  };
}

Kernel reshape(A a) {
  return [keeps_zeros = a.flag("allowzero")](C c) {
    Shape shape = c.integers(1);
    for (int axis = 0; !keeps_zeros && axis < shape.ndim(); ++axis) {
      if (shape[axis] == 0) shape[axis] = c[0].shape()[axis];
    }
    return F::reshape(c[0], shape);
  };
}

Kernel flatten(A a) {
  return [axis = a.integer("axis", 1)](C c) {
    const Shape& shape = c[0].shape();
    const int at = axis == shape.ndim() ? shape.ndim() : axis_in(c[0], axis);
    return F::reshape(c[0], {product(shape, 0, at), product(shape, at, shape.ndim())});
  };
}

Kernel squeeze(A a) {
  return [listed = a.integers("axes")](C c) { return F::squeeze(c[0], c.has(1) ? c.integers(1) : listed); };
}

Kernel unsqueeze(A a) {
  if (!a.has_input(1) && !a.has("axes")) a.refuse("no axes");
  return [listed = a.integers("axes")](C c) {
    const Ints given = c.has(1) ? c.integers(1) : listed;
    if (given.empty()) return c[0];
    Shape shape = F::ones_list(c[0].ndim() + given.size());
    const Ints kept = F::other_axes(normalize_axes("the operator", given, shape), shape.ndim());
    for (int axis = 0; axis < kept.size(); ++axis) shape[kept[axis]] = c[0].shape()[axis];
    return F::reshape(c[0], shape);
  };
}

Kernel transpose(A a) {
  return [order = a.integers("perm")](C c) { return F::transpose(c[0], order); };
}

Kernel concat(A a) {
  return [axis = a.integer("axis")](C c) { return F::concat(c.all(), axis); };
}

// Without sizes, the parts are equal but for the last.
Kernel split(A a) {
  const int count = a.output_count();
  if (a.integer("num_outputs", count) != count) a.refuse("num_outputs that is not the number of outputs");
  return [count, axis = a.integer("axis", 0), listed = a.integers("split")](C c) {
    const int at = axis_in(c[0], axis);
    const std::int64_t whole = c[0].shape()[at];
    Ints sizes = c.has(1) ? c.integers(1) : listed;
    for (std::int64_t left = sizes.empty() ? whole : -1; left >= 0 && sizes.size() < count; left -= sizes[-1])
      sizes.push_back(std::min(divide_up(whole, count), left));
    std::int64_t total = 0;
    for (const std::int64_t size : sizes) total += size < 0 || size > whole ? whole + 1 : size;
    if (sizes.size() != count || total != whole)
      fail<ShapeError>("it cannot cut a size of {} into {} parts of {}", whole, count, sizes);
    return F::split("split", c[0], sizes, at);
  };
}

Kernel slice(A a) {
  if (!a.has_input(2) && !a.has("ends")) a.refuse("no ends");
  return [listed = std::array{a.integers("starts"), a.integers("ends"), a.integers("axes")}](C c) {
    const auto [starts, ends, given] = c.has(1) ? std::array{c.integers(1), c.integers(2), c.integers(3)} : listed;
    const Ints axes = given.empty() ? iota(starts.size()) : axes_in(c[0], given);
    const Ints steps = c.has(4) ? c.integers(4) : F::ones_list(starts.size());
    for (const Ints* list : {&ends, &axes, &steps}) check_count("a list beside starts", list->size(), starts.size());
    Variable y = c[0];
    for (int i = 0; i < starts.size(); ++i) {
      if (starts[i] != 0 || ends[i] != INT64_MAX || steps[i] != 1)
        y = sliced(y, axis_in(y, axes[i]), {starts[i], ends[i], steps[i]});
    }
    return y;
  };
}

Variable tile(C c) {
  check_count("repeats", c[1].size(), c[0].ndim());
  return F::tile(c[0], c.integers(1));
}

Kernel pad(A a) {
  constexpr F::PadMode modes[] = {F::PadMode::constant, F::PadMode::edge, F::PadMode::reflect, F::PadMode::wrap};
  if (!a.has_input(1) && !a.has("pads")) a.refuse("no pads");
  return [mode = modes[a.choice("mode", {"constant", "edge", "reflect", "wrap"})], listed = a.integers("pads"),
          value = a.real("value", 0)](C c) {
    const Ints widths = c.has(1) ? c.integers(1) : listed;
    const Ints axes = axes_in(c[0], c.integers(3));
    check_count("pads", widths.size(), 2 * std::int64_t{axes.size()});
    Ints before;
    before.resize(c[0].ndim());
    Ints after = before;
    for (int i = 0; i < axes.size(); ++i)
      std::tie(before[axes[i]], after[axes[i]]) = std::pair(widths[i], widths[axes.size() + i]);
    return padded(c[0], before, after, {mode, c.has(2) && c[2].size() > 0 ? c.scalar(2) : Scalar(value)});
  };
}

Kernel center_crop_pad(A a) {
  return [listed = a.integers("axes")](C c) {
    const Shape sizes = c.integers(1);
    const Ints axes = axes_in(c[0], listed);
    check_count("shape", sizes.ndim(), axes.size());
    Ints before;
    before.resize(c[0].ndim());
    Ints after = before;
    for (int i = 0; i < axes.size() && sizes.total_size() >= 0; ++i) {
      const std::int64_t change = sizes[i] - c[0].shape()[axes[i]];
      after[axes[i]] = change - (before[axes[i]] = change / 2);
    }
    return padded(c[0], before, after);
  };
}

// The modes differ in whether a block's position or the channel varies fastest along the depth.
template <bool ToSpace>
Kernel move_blocks(A a) {
  return [r = a.count("blocksize"), is_crd = a.choice("mode", {"DCR", "CRD"}) == 1](C c) {
    check_ndim("the operator", "x", c[0].array(), 4);
    const Shape& x = c[0].shape();
    const Ints order = is_crd ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 3, 4, 1, 5, 2};
    if (ToSpace) {
      const std::int64_t channels = x[1] / (r * r);
      const Shape parts = join(is_crd ? Ints{x[0], channels, r, r} : Ints{x[0], r, r, channels}, {x[2], x[3]});
      const Variable blocks = F::transpose(F::reshape(c[0], parts), order);
      return F::reshape(blocks, {x[0], channels, Shape{x[2], r}.total_size(), Shape{x[3], r}.total_size()});
    }
    const Variable blocks =
        F::transpose(F::reshape(c[0], {x[0], x[1], x[2] / r, r, x[3] / r, r}), inverse_permutation(order));
    return F::reshape(blocks, {x[0], Shape{x[1], r, r}.total_size(), x[2] / r, x[3] / r});
  };
}

Kernel triangle(A a) {
  return [keep = a.flag("upper", true) ? F::triu : F::tril](C c) { return keep(c[0], c.has(1) ? c.integer(1) : 0); };
}

constexpr Operator shape_table[] = {
    {"Identity", "x", [](C c) { return c[0]; }},
    {"Shape", "p", shape_of},
    {"Size", "p", [](C c) -> Variable { return full({}, c[0].size(), Dtype::int64); }},
    {"Reshape", "xs", reshape},
    {"Flatten", "x", flatten},
    {"Squeeze", "x?s", squeeze},
    {"Unsqueeze", "x?s", unsqueeze},
    {"Transpose", "x", transpose},
    {"Concat", "x*", concat},
    {"Split", "x?s", split, any_number},
    {"Slice", "x?ssss", slice},
    {"Expand", "xs",
     [](C c) { return F::broadcast_to(c[0], common_shape("the operator", c[0].shape(), c.integers(1))); }},
    {"Tile", "xs", tile},
    {"Pad", "x?sss", pad},
    {"CenterCropPad", "xs", center_crop_pad},
    {"DepthToSpace", "x", move_blocks<true>},
    {"SpaceToDepth", "x", move_blocks<false>},
    {"Trilu", "x?s", triangle},
    // An optional value that is present is a tensor, and no supported operator makes an absent one.
    {"OptionalGetElement", "x", [](C c) { return c[0]; }},
    {"OptionalHasElement", "?p", [](C c) -> Variable { return full({}, c.has(0), Dtype::bool_); }},
};

}  // namespace

Operators shape_operators() { return shape_table; }

}  // namespace catena::detail::importer
