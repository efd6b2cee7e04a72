#include <catena/functions/joining.hpp>

#include "functions/shape/parts.hpp"
#include "platform/free_memory.hpp"

namespace catena::functions {
namespace {

// Concatenates for hstack, vstack and dstack. `lift` gives the shape for an input that has too few axes.
Variable joined_as(const char* label, VariableSpan xs, int axis, Shape (*lift)(const Shape&)) {
  Variables lifted;
  for (const Variable& x : xs) lifted.push_back(x.ndim() > std::max(axis, 1) ? x : reshape(x, lift(x.shape())));
  return joined(label, lifted, axis);
}

}  // namespace

Variable joined(const char* label, VariableSpan xs, std::int64_t axis) {
  if (xs.empty()) fail<ValueError>("{}: there is nothing to join", label);
  if (const Variables wide = promoted(xs); !wide.empty()) return joined(label, wide, axis);
  const Array& first = xs[0].array();
  const int along = normalize_axis(label, axis, first.shape());
  Shape shape = first.shape();
  std::int64_t total = 0;
  for (const Variable& x : xs) {
    check_alike(label, "the first input", first, "a later one", x.array());
    if (x.ndim() == shape.ndim()) shape[along] = x.shape()[along];
    if (x.shape() != shape) {
      fail<ShapeError>("{}: input {} has shape {} but the first has {}; only axis {} may differ", label, &x - xs.data(),
                       x.shape(), first.shape(), along);
    }
    total += shape[along];
  }
  shape[along] = total;

  const auto inputs = addresses_of(xs);
  Operation operation(label, inputs);
  operation.as("concat").with<attr::Axis>(along);
  // The result gets the layout of the first input that has one, which a broadcast input has not.
  const auto found = std::ranges::find_if(xs, [](const Variable& x) { return !x.array().strides().contains(0); });
  const Array& model = found != xs.end() ? found->array() : first;
  Array y = model.is_contiguous() ? allocate(shape, first.dtype(), first.device())
                                  : allocate_in_order(shape, memory_order(model), first.dtype(), first.device());
  for (std::int64_t start = 0; const Variable& x : xs) {
    y.slice(along, {start, start + x.shape()[along]}).copy_from(x.array());
    start += x.shape()[along];
  }
  return operation.record(std::move(y), retain_nothing, [along](BackwardContext& c) {
    std::int64_t start = 0;
    for (int i = 0; i < c.input_count(); ++i) {
      const std::int64_t size = c.input_shape(i)[along];
      if (c.needs_grad(i)) c.set_grad(i, narrow(c.grad_output(), along, start, size));
      start += size;
    }
  });
}

constexpr std::size_t part_bytes = 512;  // the rough memory for one part: a view, a variable and its node

std::vector<Variable> split(const char* label, const Variable& x, const Ints& sizes, int axis) {
  if (sizes.empty()) return {};
  Operation operation(label, {&x});
  operation.as("split").with<attr::Split>(axis, sizes);
  Arrays views;
  for (std::int64_t start = 0; const std::int64_t size : sizes) {
    views.push_back(x.array().slice(axis, {start, start + size}));
    start += size;
  }
  const Variables ys =
      operation.record_all(views, retain_nothing, [sizes, axis, device = x.device()](BackwardContext& c) {
        Variables gradients;
        Shape shape = c.input_shape(0);
        for (int i = 0; i < sizes.size();) {
          // Neighbouring parts that have no gradient share one broadcast zero.
          for (shape[axis] = 0; i < sizes.size() && !c.grad_output(i).defined(); ++i) shape[axis] += sizes[i];
          if (shape[axis] > 0) gradients.push_back(zeros({}, c.input_dtype(0), device).broadcast_to(shape));
          if (i < sizes.size()) gradients.push_back(c.grad_output(i++));
        }
        return concat(gradients, axis);
      });
  return {ys.begin(), ys.end()};
}

Variable concat(VariableSpan xs, std::int64_t axis) { return joined("concat", xs, axis); }

Variable stack(VariableSpan xs, std::int64_t axis) {
  Variables slices;
  for (const Variable& x : xs) {
    if (x.shape() != xs[0].shape()) {
      fail<ShapeError>("stack: input {} has shape {} but the first has {}", slices.size(), x.shape(), xs[0].shape());
    }
    slices.push_back(expand_dims(x, new_axis("stack", axis, x.shape())));
  }
  return joined("stack", slices, axis);
}

Variable hstack(VariableSpan xs) {
  return joined_as("hstack", xs, !xs.empty() && xs[0].ndim() > 1 ? 1 : 0,
                   [](const Shape& shape) { return Shape{shape.total_size()}; });
}

Variable vstack(VariableSpan xs) {
  return joined_as("vstack", xs, 0, [](const Shape& shape) { return Shape{1, shape.total_size()}; });
}

Variable dstack(VariableSpan xs) {
  return joined_as("dstack", xs, 2, [](const Shape& shape) {
    return shape.ndim() == 2 ? Shape(join(shape, 1)) : Shape{1, shape.total_size(), 1};
  });
}

std::vector<Variable> split_axis(const Variable& x, std::int64_t sections, std::int64_t axis) {
  const int along = normalize_axis("split_axis", axis, x.shape());
  if (sections < 1 || !std::in_range<int>(sections) || x.shape()[along] % sections != 0) {
    fail<ShapeError>("split_axis: axis {} of shape {} does not split into {} equal parts", along, x.shape(), sections);
  }
  check_room("split_axis", sections, part_bytes);
  Ints sizes;
  sizes.resize(static_cast<int>(sections), x.shape()[along] / sections);
  return split("split_axis", x, sizes, along);
}

std::vector<Variable> split_axis(const Variable& x, const Ints& indices, std::int64_t axis) {
  const int along = normalize_axis("split_axis", axis, x.shape());
  const std::int64_t size = x.shape()[along];
  Ints sizes;
  for (std::int64_t start = 0; const std::int64_t index : join(indices, size)) {
    const std::int64_t stop = index < 0 ? index + size : index;
    if (stop < start || stop > size) {
      fail<IndexError>("split_axis: indices {} must rise, within axis {} of shape {}", indices, along, x.shape());
    }
    sizes.push_back(stop - std::exchange(start, stop));
  }
  return split("split_axis", x, sizes, along);
}

std::vector<Variable> separate(const Variable& x, std::int64_t axis) {
  const int along = normalize_axis("separate", axis, x.shape());
  check_room("separate", x.shape()[along], part_bytes);
  std::vector<Variable> ys = split("separate", x, ones_list(x.shape()[along]), along);
  for (Variable& y : ys) y = squeeze(y, along);
  return ys;
}

}  // namespace catena::functions
