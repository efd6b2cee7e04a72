#include <catena/core/creation.hpp>
#include <catena/functions/manipulation.hpp>

#include "functions/common.hpp"

namespace catena::functions {
namespace {

Variable narrow(const Variable& x, int axis, std::int64_t start, std::int64_t size);

// The adjoint of narrow: zeros around x.
Variable widen(const Variable& x, int axis, std::int64_t start, const Shape& shape) {
  const std::int64_t size = x.shape()[axis];
  Array y = zeros(shape, x.dtype(), x.device());
  y.slice(axis, {start, start + size}).copy_from(x.array());
  return Operation("widen", {&x}).record(std::move(y), retain_nothing, [=](BackwardContext& c) {
    return narrow(c.grad_output(), axis, start, size);
  });
}

Variable narrow(const Variable& x, int axis, std::int64_t start, std::int64_t size) {
  return Operation("narrow", {&x})
      .record(x.array().slice(axis, {start, start + size}), retain_nothing,
              [=](BackwardContext& c) { return widen(c.grad_output(), axis, start, c.input_shape(0)); });
}

Variable reshape_as(const char* label, const Variable& x, const Shape& shape) {
  return Operation(label, {&x}).record(x.array().reshape(shape), retain_nothing, [](BackwardContext& c) {
    return reshape(c.grad_output(), c.input_shape(0));
  });
}

}  // namespace

Variable identity(const Variable& x) {
  return Operation("identity", {&x}).record(x.array(), retain_nothing, [](BackwardContext& c) {
    return c.grad_output();
  });
}

Variable cast(const Variable& x, Dtype dtype) {
  return Operation("cast", {&x}).record(x.array().astype(dtype), retain_nothing, [](BackwardContext& c) {
    return as_dtype(c.grad_output(), c.input_dtype(0));
  });
}

Variable copy(const Variable& x, const Device& device) {
  return Operation("copy", {&x})
      .record(x.device() == device ? copy_like(x.array()) : x.array().to(device), retain_nothing,
              [source = x.device()](BackwardContext& c) { return copy(c.grad_output(), source); });
}

Variable reshape(const Variable& x, const Shape& shape) { return reshape_as("reshape", x, shape); }

Variable transpose(const Variable& x, const Ints& axes) {
  Array y = x.array().transpose(axes);
  return Operation("transpose", {&x})
      .record(std::move(y), retain_nothing,
              [back = inverse_permutation(axes)](BackwardContext& c) { return transpose(c.grad_output(), back); });
}

Variable squeeze(const Variable& x, const Ints& axis) {
  const Ints axes = normalize_axes("squeeze", axis, x.shape());
  Shape shape;
  for (int i = 0; i < x.ndim(); ++i) {
    if (axes.contains(i) && x.shape()[i] == 1) continue;
    if (axes.contains(i) && !axis.empty())
      fail<ShapeError>("squeeze: axis {} of shape {} is not of size 1", i, x.shape());
    shape.push_back(x.shape()[i]);
  }
  return reshape_as("squeeze", x, shape);
}

Variable rollaxis(const Variable& x, std::int64_t axis, std::int64_t start) {
  const int moved = normalize_axis("rollaxis", axis, x.shape());
  const int before = start == x.ndim() ? x.ndim() : normalize_axis("rollaxis", start, x.shape());
  Ints order;
  for (int i = 0; i <= x.ndim(); ++i) {
    if (i == before) order.push_back(moved);
    if (i != moved && i < x.ndim()) order.push_back(i);
  }
  return transpose(x, order);
}

Variable broadcast_to(const Variable& x, const Shape& shape) {
  return Operation("broadcast_to", {&x}).record(x.array().broadcast_to(shape), retain_nothing, [](BackwardContext& c) {
    return unbroadcast(c.grad_output(), c, 0);
  });
}

Variable concat(VariableSpan xs, std::int64_t axis) {
  if (xs.empty()) fail<ValueError>("concat: there is nothing to concatenate");
  const Array& first = xs[0].array();
  const int along = normalize_axis("concat", axis, first.shape());
  Shape shape = first.shape();
  std::int64_t total = 0;
  SmallVector<const Variable*, 8> inputs;
  for (const Variable& x : xs) {
    check_alike("concat", "the first input", first, "a later one", x.array());
    if (x.ndim() == shape.ndim()) shape[along] = x.shape()[along];
    if (x.shape() != shape) {
      fail<ShapeError>("concat: input {} has shape {} but the first has {}; only axis {} may differ", inputs.size(),
                       x.shape(), first.shape(), along);
    }
    total += shape[along];
    inputs.push_back(&x);
  }
  shape[along] = total;

  Array y = first.is_contiguous() ? allocate(shape, first.dtype(), first.device())
                                  : allocate_in_order(shape, memory_order(first), first.dtype(), first.device());
  for (std::int64_t start = 0; const Variable& x : xs) {
    y.slice(along, {start, start + x.shape()[along]}).copy_from(x.array());
    start += x.shape()[along];
  }
  return Operation("concat", inputs).record(std::move(y), retain_nothing, [along](BackwardContext& c) {
    std::int64_t start = 0;
    for (int i = 0; i < c.input_count(); ++i) {
      const std::int64_t size = c.input_shape(i)[along];
      if (c.needs_grad(i)) c.set_grad(i, narrow(c.grad_output(), along, start, size));
      start += size;
    }
  });
}

}  // namespace catena::functions
