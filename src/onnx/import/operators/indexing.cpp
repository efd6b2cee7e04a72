// Gathers and scatters. A negative index counts from the end.
#include "kernels/indexing.hpp"

#include <catena/functions/searching.hpp>

#include "functions/shape/scattering.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

Kernel gather(A a) {
  return [axis = a.integer("axis", 0)](C c) {
    return F::take(c[0], wrapped(c[1], c[0].shape()[axis_in(c[0], axis)]), axis);
  };
}

// Along the other axes, the indices may cover only the start of x.
Kernel gather_elements(A a) {
  return [axis = a.integer("axis", 0)](C c) {
    const int at = axis_in(c[0], axis);
    check_ndim("the operator", "indices", c[1].array(), c[0].ndim());
    Variable x = c[0];
    for (const std::int64_t other : F::other_axes(at, x.ndim())) {
      if (c[1].shape()[other] < x.shape()[other]) x = sliced(x, static_cast<int>(other), {0, c[1].shape()[other]});
    }
    return F::take_along_axis(x, wrapped(c[1], x.shape()[at]), at);
  };
}

// Turns tuples of coordinates, along the last axis of `indices`, into rows of x seen as a matrix. The first `batch`
// axes of both are shared. Returns the rows, and the number of axes of x that they stand for.
std::pair<Variable, int> rows_named_by(const Variable& x, const Variable& indices, std::int64_t batch) {
  if (batch < 0 || batch >= indices.ndim() || indices.shape()[-1] > x.ndim() - batch ||
      !std::equal(x.shape().begin(), x.shape().begin() + batch, indices.shape().begin()))
    fail<ShapeError>("the indices of shape {} do not fit data of shape {} with {} batch axes", indices.shape(),
                     x.shape(), batch);
  const Shape tuples = part(indices.shape(), 0, indices.ndim() - 1);
  const Shape shared = part(tuples, 0, static_cast<int>(batch));
  Variable rows =
      arange(shared.total_size(), {}, x.device()).reshape(join(shared, F::ones_list(tuples.ndim() - batch)));
  auto axis = static_cast<int>(batch);
  for (const Variable& coordinate : F::separate(indices, -1)) {
    const std::int64_t size = x.shape()[axis++];
    const Variable position = wrapped(coordinate, size);
    check_in_range("the operator", "an index", position.array(), size);
    rows = rows * size + position;
  }
  return {F::broadcast_to(rows, tuples), axis};
}

Variable as_rows(const Variable& x, int axes) {
  return F::reshape(x, join(product(x.shape(), 0, axes), F::sizes_from(x, axes)));
}

Kernel gather_nd(A a) {
  return [batch = a.integer("batch_dims", 0)](C c) {
    const auto [rows, axes] = rows_named_by(c[0], c[1], batch);
    return F::take(as_rows(c[0], axes), rows);
  };
}

// The reduction of a scatter. A mean includes the old value.
class Scattering {
 public:
  explicit Scattering(A a) : choice_(a.choice("reduction", {"none", "add", "mul", "max", "min", "mean"})) {}

  Variable operator()(const Variable& table, const Variable& rows, const Variable& values) const {
    using enum F::Combine;
    constexpr F::Combine ways[] = {replace, add, multiply, maximum, minimum};
    if (choice_ < std::ssize(ways)) return F::scatter_rows("scatter", table, rows, values, ways[choice_]);
    const auto wide = [](const Variable& x) {
      return is_floating(x.dtype()) ? F::widened(x) : F::cast(x, Dtype::int64);
    };
    const Variable sums = F::scatter_rows("scatter", wide(table), rows, wide(values), add);
    const auto one_each = [&](std::int64_t count) { return ones({count}, sums.dtype(), sums.device()); };
    const Variable counts = along(
        F::scatter_rows("scatter", one_each(table.shape()[0]), rows, one_each(rows.size()), add), 0, table.ndim());
    return F::as_dtype(is_floating(sums.dtype()) ? sums / counts : F::floor_divide(sums, counts), table.dtype());
  }

 private:
  int choice_;
};

Kernel scatter_elements(A a) {
  return [axis = a.integer("axis", 0), scatter = Scattering(a)](C c) {
    const int at = axis_in(c[0], axis);
    check_ndim("the operator", "indices", c[1].array(), c[0].ndim());
    check_shape("the operator", "updates", c[2].array(), c[1].shape());
    for (const std::int64_t other : F::other_axes(at, c[0].ndim())) {
      if (c[1].shape()[other] > c[0].shape()[other])
        fail<ShapeError>("the indices of shape {} exceed data of shape {}", c[1].shape(), c[0].shape());
    }
    const Variable indices = wrapped(c[1], c[0].shape()[at]);
    check_in_range("the operator", "an index", indices.array(), c[0].shape()[at]);
    return F::reshape(scatter(F::flatten(c[0]), F::flat_positions(c[0].shape(), indices, at), F::flatten(c[2])),
                      c[0].shape());
  };
}

Kernel scatter_nd(A a) {
  return [scatter = Scattering(a)](C c) {
    const auto [rows, axes] = rows_named_by(c[0], c[1], 0);
    check_shape("the operator", "updates", c[2].array(), join(rows.shape(), F::sizes_from(c[0], axes)));
    return F::reshape(scatter(as_rows(c[0], axes), F::flatten(rows), as_rows(c[2], rows.ndim())), c[0].shape());
  };
}

// Writes each example's update to its KV cache, from a position of its own on.
Kernel tensor_scatter(A a) {
  return [axis = a.integer("axis", -2), is_circular = a.choice("mode", {"linear", "circular"}) == 1](C c) {
    const int at = axis_in(c[0], axis);
    Variable places = along(arange(c[1].shape()[at], {}, c[0].device()), at, c[0].ndim());
    if (c.has(2)) places += along(c[2], 0, c[0].ndim());
    if (is_circular) places = F::remainder(places, c[0].shape()[at]);
    return F::put_along_axis(c[0], F::broadcast_to(places, c[1].shape()), c[1], at);
  };
}

Kernel compress(A a) {
  return [axis = a.has("axis") ? std::optional(a.integer("axis")) : std::nullopt](C c) {
    return F::take(axis ? c[0] : F::flatten(c[0]), F::flatten(F::nonzero(F::flatten(c[1]))), axis.value_or(0));
  };
}

Kernel one_hot(A a) {
  return [axis = a.integer("axis", -1), wraps = a.opset() >= 11](C c) {
    const std::int64_t depth = c.integer(1);
    check_count("values", c[2].size(), 2);
    const int at = F::new_axis("the operator", axis, c[0].shape());
    const Variable indices = F::expand_dims(wrapped(F::as_dtype(c[0], Dtype::int64), wraps ? depth : 0), at);
    const Variable values = F::flatten(c[2]);
    return F::where(indices == along(arange(depth, {}, c[0].device()), at, indices.ndim()), values[1], values[0]);
  };
}

Kernel reverse_sequence(A a) {
  return [batch_axis = a.integer("batch_axis", 1), time_axis = a.integer("time_axis", 0)](C c) {
    const Ints axes = axes_in(c[0], {batch_axis, time_axis});
    const std::int64_t steps = c[0].shape()[axes[1]];
    check_count("sequence_lens", c[1].size(), c[0].shape()[axes[0]]);
    check_in_range("the operator", "a length", c[1].array(), steps + 1);
    const auto spread = [&](const Variable& vector, std::int64_t axis) {
      Shape shape = F::ones_list(c[0].ndim());
      shape[axis] = vector.size();
      return F::reshape(F::as_dtype(vector, Dtype::int64), shape);
    };
    const Variable times = spread(arange(steps, {}, c[0].device()), axes[1]);
    const Variable lengths = spread(c[1], axes[0]);
    return F::take_along_axis(c[0], F::where(times < lengths, lengths - 1 - times, times), axes[1]);
  };
}

constexpr Operator indexing_table[] = {
    {"Gather", "xx", gather},
    {"GatherElements", "xx", gather_elements},
    {"GatherND", "xx", gather_nd},
    {"Scatter", "xxx", scatter_elements},
    {"ScatterElements", "xxx", scatter_elements},
    {"ScatterND", "xxx", scatter_nd},
    {"TensorScatter", "xx?x", tensor_scatter},
    {"Compress", "xx", compress},
    {"NonZero", "x", [](C c) { return F::transpose(F::nonzero(c[0])); }},
    {"OneHot", "xsf", one_hot},
    {"ReverseSequence", "xx", reverse_sequence},
};

}  // namespace

Operators indexing_operators() { return indexing_table; }

}  // namespace catena::detail::importer
