#include "core/indexing.hpp"

#include <catena/core/creation.hpp>
#include <catena/functions/indexing.hpp>

#include "functions/common.hpp"
#include "functions/lookup.hpp"

namespace catena::functions {

Variable gathered(const char* label, const Lookup& lookup, const Variable& table, const Variable& indices,
                  const Shape& shape) {
  return Operation(label, {&table, &indices})
      .record(gather(lookup, table.array(), indices.array(), shape), retain_input(1),
              [lookup](BackwardContext& c) -> Variable {
                // Adding in place touches only the rows that were looked up, however large the table is.
                const Array total = c.accumulator(0);
                if (!total.defined()) return scattered(lookup, c.grad_output(), c.input(1), c.input_shape(0));
                scatter(lookup, total, c.input(1).array(), c.grad_output().array(), true);
                return {};
              });
}

Variable scattered(const Lookup& lookup, const Variable& entries, const Variable& indices, const Shape& shape) {
  Operation operation("scatter_add", {&entries, &indices});
  Array table = zeros(shape, entries.dtype(), entries.device());
  scatter(lookup, table, indices.array(), entries.array(), true);
  return operation.record(std::move(table), retain_input(1), [lookup](BackwardContext& c) {
    return gathered("gather", lookup, c.grad_output(), c.input(1), c.input_shape(0));
  });
}

Variable select_item(const Variable& x, const Variable& t) {
  check_ndim("select_item", "x", x.array(), 2);
  check_shape("select_item", "t", t.array(), {x.shape()[0]});
  Lookup lookup = element_lookup("select_item", x.shape(), 1);
  lookup.index_name = "t";
  return gathered("select_item", lookup, x, t, t.shape());
}

Variable embed_id(const Variable& x, const Variable& W, std::optional<std::int64_t> ignore_label) {
  check_ndim("embed_id", "W", W.array(), 2);
  Lookup lookup = slice_lookup("embed_id", W.shape(), 0, x.array());
  lookup.index_name = "x";
  lookup.ignored = ignore_label;
  return gathered("embed_id", lookup, W, x, join(x.shape(), W.shape()[1]));
}

}  // namespace catena::functions
