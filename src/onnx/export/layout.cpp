// Converters for the steps that only rearrange elements.
#include "array/layout.hpp"

#include "onnx/export/builder.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
namespace {

Names convert_transpose(Builder& b) {
  const int ndim = b.output_value().shape.ndim();
  if (ndim < 2) return {b.input(0)};
  Ints order = b.fixed(&attr::Axes::axes);
  for (std::int64_t& axis : order) axis += axis < 0 ? ndim : 0;
  return {order.empty() ? b.node("Transpose", {b.input(0)}) : b.node("Transpose", {b.input(0)}, {{"perm", order}})};
}

Names convert_transpose_rows(Builder& b) {
  const Name table = b.node("Reshape", {b.input(0), b.list(&attr::RowTransposition::table_shape)});
  return {b.reshaped_as_output(b.node("Transpose", {table}, {{"perm", Ints{1, 0, 2}}}))};
}

Names convert_concat(Builder& b) {
  const Names parts = b.operands(b.step().inputs.size(), b.output_value().dtype);
  return {b.node("Concat", parts, {{"axis", b.fixed(&attr::Axis::axis)}})};
}

Names convert_split(Builder& b) {
  return b.node_with_outputs(b.step().outputs.size(), "Split", {b.input(0), b.list(&attr::Split::sizes)},
                             {{"axis", b.fixed(&attr::Split::axis)}});
}

// An integer index is a slice of length 1. The final reshape drops its axis, and adds any new axes.
Names convert_slice(Builder& b) {
  using attr::Slices;
  if (b.fixed(&Slices::axes).empty()) return {b.reshaped_as_output(b.input(0))};
  return {b.reshaped_as_output(b.node("Slice", {b.input(0), b.list(&Slices::starts), b.list(&Slices::stops),
                                                b.list(&Slices::axes), b.list(&Slices::steps)}))};
}

Names convert_gather(Builder& b) {
  const std::vector<Attribute> axis{{"axis", b.fixed(&attr::Gather::axis)}};
  const std::optional<Scalar> ignored = b.fixed(&attr::Gather::ignored_index);
  const Name indices = b.input_as(1, Dtype::int64);
  if (!ignored) return {b.node("Gather", {b.input(0), indices}, axis)};
  // Only embed_id ignores an index.
  const Name is_ignored = b.node("Equal", {indices, b.number(*ignored, Dtype::int64)});
  const Name rows =
      b.node("Gather", {b.input(0), b.node("Where", {is_ignored, b.number(0, Dtype::int64), indices})}, axis);
  const Name is_ignored_row = b.node("Unsqueeze", {is_ignored, b.sizes(-1)});
  const Names choices{is_ignored_row, b.number(0, b.wide()), b.cast(rows, b.output_value().dtype, b.wide())};
  return {b.cast_as_output(b.node("Where", choices), b.wide())};
}

// ONNX Runtime cannot pad int16.
Names convert_pad(Builder& b) {
  const auto& [shape, dtype] = std::tie(b.output_value().shape, b.output_value().dtype);
  if (shape.ndim() == 0) return {b.input(0)};
  const Dtype wide = dtype == Dtype::int16 ? Dtype::int32 : dtype;
  const Scalar value = b.fixed(&attr::Padding::value);
  return {b.cast_as_output(b.node("Pad", {b.input_as(0, wide), b.list(&attr::Padding::widths), b.number(value, wide)}),
                           wide)};
}

Names convert_gather_elements(Builder& b) {
  const std::int64_t axis = b.fixed(&attr::Gather::axis);
  Name indices = b.input_as(1, Dtype::int64);
  if (b.input_value(1).shape.ndim() < b.input_value(0).shape.ndim())
    indices = b.node("Unsqueeze", {indices, b.sizes(axis)});
  return {b.reshaped_as_output(b.node("GatherElements", {b.input(0), indices}, {{"axis", axis}}))};
}

// Adds entries to a table of zeros. ONNX Runtime's ScatterND is not safe where indices repeat, and ScatterElements is.
Names convert_scatter(Builder& b) {
  const TracedValue& table = b.output_value();
  const std::int64_t axis = b.fixed(&attr::Gather::axis);

  Lists entries;  // as (outer, count, inner)
  Lists tables;
  for (std::size_t run = 0; const Ints& shape : table.shapes) {
    const std::int64_t count = product(b.input_value(1).shapes[run++]);
    tables.emplace_back(product(shape, 0, static_cast<int>(axis)), shape[axis],
                        product(shape, static_cast<int>(axis) + 1, shape.size()));
    entries.emplace_back(tables.back()[0], count, tables.back()[2]);
  }
  const Name shape = b.varying_sizes(entries);
  Name column = b.node("Reshape", {b.input_as(1, Dtype::int64), b.sizes({-1, 1})});
  Name terms = b.node("Reshape", {b.input_as(0, b.wide()), shape}, {{"allowzero", std::int64_t{1}}});
  if (const std::optional<Scalar> ignored = b.fixed(&attr::Gather::ignored_index)) {
    const Name is_ignored = b.node("Equal", {column, b.number(*ignored, Dtype::int64)});
    column = b.node("Where", {is_ignored, b.number(0, Dtype::int64), column});
    terms = b.node("Where", {is_ignored, b.number(0, b.wide()), terms});
  }
  const Names inputs{b.node("Expand", {b.number(0, b.wide()), b.varying_sizes(tables)}),
                     b.node("Expand", {column, shape}), terms};
  const Name sums = b.node("ScatterElements", inputs, {{"axis", std::int64_t{1}}, {"reduction", "add"}});
  return {b.reshaped_as_output(b.cast_as_output(sums, b.wide()))};
}

Names convert_strided(Builder& b) {
  const TracedValue& view = b.output_value();
  const Name strides = b.list(&attr::Strided::strides);
  Name places = b.node("Squeeze", {b.list(&attr::Strided::offset)});
  for (int axis = 0; axis < view.shape.ndim(); ++axis) {
    const Name stride = b.node("Gather", {strides, b.number(axis, Dtype::int64)});
    places = b.node("Add", {places, b.node("Mul", {b.positions(view, axis), stride})});
  }
  return {b.node("Gather", {b.input(0), places})};
}

constexpr Mapping layout_table[] = {
    {"scatter", convert_scatter},
    {"as_strided", convert_strided},
    {"reshape", [](Builder& b) { return Names{b.reshaped_as_output(b.input(0))}; }},
    {"broadcast_to", [](Builder& b) { return Names{b.expanded(b.input(0), b.output_value())}; }},
    {"pad", convert_pad},
    {"transpose", convert_transpose},
    {"transpose_rows", convert_transpose_rows},
    {"concat", convert_concat},
    {"split", convert_split},
    {"slice", convert_slice},
    {"gather", convert_gather},
    {"gather_elements", convert_gather_elements},
};

}  // namespace

std::span<const Mapping> layout_mappings() { return layout_table; }

}  // namespace catena::detail::exporter
