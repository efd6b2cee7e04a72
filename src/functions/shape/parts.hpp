#pragma once

#include "autograd/backward_pass.hpp"
#include "functions/common.hpp"

// `picked` takes a part of a variable, and `placed` puts such a part into an array of zeros. Each is the gradient of
// the other. A Part is a type with `Array pick(whole)`, `void add_to(whole, values)`, and `bool is_view()`, which says
// whether `pick` returns a view. It may also `describe` itself for the ONNX exporter.
namespace catena::functions {

inline void add_into(const Array& target, const Array& values) { map_into(Formula::add, {&target}, {target, values}); }

/// Zeros with the dtype and the device of `like`, and with its order in memory if they have as many axes.
inline Array zeros_laid_out_as(const Array& like, const Shape& shape) {
  if (like.is_contiguous() || like.ndim() != shape.ndim()) return zeros(shape, like.dtype(), like.device());
  Array all = allocate_in_order(shape, memory_order(like), like.dtype(), like.device());
  all.fill(0);
  return all;
}

template <class Part>
Variable placed(const Variable& values, const Shape& shape, const Part& part);

template <class Part>
Variable picked(const char* label, const Variable& x, const Part& part) {
  Operation operation(label, {&x});
  if constexpr (requires { part.describe(operation, x.ndim()); }) {
    if (operation.is_observed()) part.describe(operation, x.ndim());
  }
  return operation.record(part.pick(x.array()), retain_nothing, [part](BackwardContext& c) -> Variable {
    // Adding in place avoids an array of the whole size for each of many small parts of one large variable.
    const Array total = BackwardPass::accumulator(c, 0);
    if (!total.defined()) return placed(c.grad_output(), c.input_shape(0), part);
    part.add_to(total, c.grad_output().array().astype(total.dtype()));
    return {};
  });
}

template <class Part>
Variable placed(const Variable& values, const Shape& shape, const Part& part) {
  Operation operation("place", {&values});
  // A part that is a view has no element twice, so copying is enough; and one of the whole size needs no zeros.
  const bool is_whole = part.is_view() && values.size() == shape.total_size();
  Array y =
      is_whole && values.shape() == shape ? allocate_like(values.array()) : zeros_laid_out_as(values.array(), shape);
  part.is_view() ? part.pick(y).copy_from(values.array()) : part.add_to(y, values.array());
  return operation.record(std::move(y), retain_nothing,
                          [part](BackwardContext& c) { return picked("get_item", c.grad_output(), part); });
}

/// A Part that is a slice along one axis.
struct AxisSlice {
  void describe(Operation& operation, int /*ndim*/) const {
    attr::Slices slices;
    slices.add(axis, range);
    operation.as("slice").with<attr::Slices>(slices);
  }
  static bool is_view() { return true; }
  Array pick(const Array& x) const { return x.slice(axis, range); }
  void add_to(const Array& x, const Array& values) const { add_into(pick(x), values); }

  int axis;
  Slice range;
};

/// `size` elements from `start` on along one axis, as a view.
inline Variable narrow(const Variable& x, int axis, std::int64_t start, std::int64_t size) {
  return picked("narrow", x, AxisSlice{axis, {start, start + size}});
}

/// `concat`, with `label` as its name in messages and graphs.
Variable joined(const char* label, VariableSpan xs, std::int64_t axis);
/// Consecutive views along `axis`, whose sizes add up to that of x.
std::vector<Variable> split(const char* label, const Variable& x, const Ints& sizes, int axis);

}  // namespace catena::functions
