#include "kernels/indexing.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/manipulation.hpp>

#include "autograd/backward_pass.hpp"
#include "functions/fused.hpp"
#include "functions/shape/lookup.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

// A diagonal of the axes `rows` and `columns`, as a Part in the sense of parts.hpp.
struct Diagonal {
  static bool is_view() { return true; }
  Array pick(const Array& x) const {
    const Array corner = x.slice(offset < 0 ? rows : columns, {.start = std::abs(offset)});
    Shape shape;
    Ints strides;
    for (const std::int64_t axis : other_axes({rows, columns}, x.ndim())) {
      shape.push_back(corner.shape()[axis]);
      strides.push_back(corner.strides()[axis]);
    }
    shape.push_back(std::min(corner.shape()[rows], corner.shape()[columns]));
    strides.push_back(corner.strides()[rows] + corner.strides()[columns]);
    return restride(corner, shape, strides);
  }
  void add_to(const Array& x, const Array& values) const { add_into(pick(x), values); }

  std::int64_t offset;
  int rows;
  int columns;
};

// Clamps the offset of a diagonal to just outside the matrix, so that arithmetic on it cannot overflow.
std::int64_t within(std::int64_t offset, std::int64_t rows, std::int64_t columns) {
  return std::clamp(offset, -rows - 1, columns + 1);
}

// Whether indices on the host name each position once. One loop is far quicker than the kernels that a device needs.
bool is_permutation(const Array& indices) {
  const Array positions = indices.astype(Dtype::int64).contiguous();
  std::vector<bool> seen(static_cast<std::size_t>(indices.size()));
  for (const std::int64_t position : positions.span<std::int64_t>()) {
    if (position < 0 || position >= indices.size() || seen[static_cast<std::size_t>(position)]) return false;
    seen[static_cast<std::size_t>(position)] = true;
  }
  return true;
}

Lookup embedding_lookup(const char* operation, const Variable& x, const Variable& W,
                        std::optional<std::int64_t> ignored) {
  check_ndim(operation, "W", W.array(), 2);
  Lookup lookup = slice_lookup(operation, W.shape(), 0, x.array());
  lookup.index_name = "x";
  lookup.ignored = ignored;
  return lookup;
}

Variable below_diagonal(std::string_view operation, const Variable& x, std::int64_t k, bool strictly) {
  check_min_ndim(operation, "x", x.array(), 2);
  return triangle_mask(x.shape()[-2], x.shape()[-1], strictly ? std::max(k, -INT64_MAX) - 1 : k, x.device());
}

}  // namespace

Variable gathered(const char* label, const Lookup& lookup, const Variable& table, const Variable& indices,
                  const Shape& shape) {
  return Operation(label, {&table, &indices})
      .as(lookup.per_element ? "gather_elements" : "gather")
      .with<attr::Gather>(lookup.axis, lookup.ignored)
      .record(gather(lookup, table.array(), indices.array(), shape), retain_input(1),
              [lookup](BackwardContext& c) -> Variable {
                // Adding in place touches only the rows that were looked up, however large the table is.
                const Array total = BackwardPass::accumulator(c, 0);
                if (!total.defined()) return scattered(lookup, c.grad_output(), c.input(1), c.input_shape(0));
                scatter(lookup, total, c.input(1).array(), c.grad_output().array().astype(total.dtype()), true);
                return {};
              });
}

Variable scattered(const Lookup& lookup, const Variable& entries, const Variable& indices, const Shape& shape) {
  Operation operation("scatter_add", {&entries, &indices});
  operation.as(lookup.per_element ? "scatter_elements" : "scatter").with<attr::Gather>(lookup.axis, lookup.ignored);
  Array table = zeros_laid_out_as(entries.array(), shape);
  scatter(lookup, table, indices.array(), entries.array(), true);
  return operation.record(std::move(table), retain_input(1), [lookup](BackwardContext& c) {
    return gathered("gather", lookup, c.grad_output(), c.input(1), c.input_shape(0));
  });
}

Variable picked_by(const char* label, std::string_view name, const Variable& x, const Variable& t) {
  check_ndim(label, "x", x.array(), 2);
  check_shape(label, name, t.array(), {x.shape()[0]});
  Lookup lookup = element_lookup(label, x.shape(), 1);
  lookup.index_name = name;
  return gathered(label, lookup, x, t, t.shape());
}

Variable select_item(const Variable& x, const Variable& t) { return picked_by("select_item", "t", x, t); }

Variable embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label) {
  const Lookup lookup = embedding_lookup("embed_id", x, W, ignore_label);
  return gathered("embed_id", lookup, W, x, join(x.shape(), W.shape()[1]));
}

Variable sparse_embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label) {
  constexpr const char* name = "sparse_embed_id";
  const Lookup lookup = embedding_lookup(name, x, W, ignore_label);
  if (records_graph() && requires_grad(W) && is_narrow_float(W.dtype()))
    fail<DtypeError>("{}: W is {}, but only a float32 or float64 table can be trained by rows", name, W.dtype());
  return Operation(name, {&W, &x})
      .as("gather")
      .with<attr::Gather>(lookup.axis, lookup.ignored)
      .record(gather(lookup, W.array(), x.array(), join(x.shape(), W.shape()[1])), retain_input(1),
              [lookup](BackwardContext& c) -> Variable {
                const Variable ids = c.input(1);
                const bool is_added = BackwardPass::add_to_rows(c, 0, lookup, ids.array(), c.grad_output().array());
                return is_added ? Variable() : scattered(lookup, c.grad_output(), ids, c.input_shape(0));
              });
}

Variable take(const Variable& x, const Variable& indices, std::int64_t axis) {
  const int along = normalize_axis("take", axis, x.shape());
  return gathered("take", slice_lookup("take", x.shape(), along, indices.array()), x, indices,
                  join(join(part(x.shape(), 0, along), indices.shape()), sizes_from(x, along + 1)));
}

Variable take_along_axis(const Variable& x, const Variable& indices, std::int64_t axis) {
  constexpr const char* name = "take_along_axis";
  const int along = normalize_axis(name, axis, x.shape());
  check_ndim(name, "indices", indices.array(), x.ndim());
  Shape shape = x.shape();
  shape[along] = indices.shape()[along];
  if (!broadcasts_to(indices.shape(), shape)) {
    fail<ShapeError>("{}: x has shape {} but indices has shape {}; only axis {} may differ", name, x.shape(),
                     indices.shape(), along);
  }
  Lookup lookup = element_lookup(name, x.shape(), along);
  lookup.count = shape[along];
  return gathered(name, lookup, x, indices.shape() == shape ? indices : broadcast_to(indices, shape), shape);
}

Variable permutate(const Variable& x, const Variable& indices, const PermutateOptions& options) {
  constexpr const char* name = "permutate";
  const int along = normalize_axis(name, options.axis, x.shape());
  const std::int64_t size = x.shape()[along];
  check_shape(name, "indices", indices.array(), {size});
  check_same_device(name, "x", x.array(), "indices", indices.array());
  check_integer(name, "indices", indices.array());
  if (!options.inv && x.device().is_host() && is_permutation(indices.array())) return take(x, indices, along);
  const Array inverse = full({size}, -1, Dtype::int64, x.device());
  scatter(slice_lookup(name, {size}, 0, indices.array()), inverse, indices.array(), arange(size, {}, x.device()),
          false);
  require_all(inverse + 1, raise_as<IndexError>, "permutate: an index is repeated, so the indices are no permutation");
  return take(x, options.inv ? Operation(name, {&indices}).constant(inverse) : indices, along);
}

Variable diagonal(const Variable& x, const DiagonalOptions& options) {
  normalize_axes("diagonal", {options.axis1, options.axis2}, x.shape());
  const int rows = normalize_axis("diagonal", options.axis1, x.shape());
  const int columns = normalize_axis("diagonal", options.axis2, x.shape());
  const Diagonal part{within(options.offset, x.shape()[rows], x.shape()[columns]), rows, columns};
  if (may_fuse_layers()) return picked("diagonal", x, part);
  // The exporter knows a view by its strides in a vector.
  const Array whole = x.array().contiguous();
  const Array view = part.pick(whole);
  return as_strided(x, view.shape(), view.strides(), body_of(view).offset - body_of(whole).offset);
}

Variable tril(const Variable& x, std::int64_t k) { return where(below_diagonal("tril", x, k, false), x, 0); }

Variable triu(const Variable& x, std::int64_t k) { return where(below_diagonal("triu", x, k, true), 0, x); }

}  // namespace catena::functions
