// Products, sliding windows, normalization and the LSTM cell.
#include "core/layout.hpp"
#include "core/window.hpp"
#include "onnx/builder.hpp"
#include "onnx/operations.hpp"

namespace catena::detail::exporter {
namespace {

std::vector<Name> present_inputs(Builder& b) {
  std::vector<Name> names;
  while (b.has_input(names.size())) names.push_back(b.input(names.size()));
  return names;
}

std::vector<Name> convert_matmul(Builder& b) {
  Ints swapped = iota(b.output_value().shape.ndim());
  std::swap(swapped[-1], swapped[-2]);
  std::vector<Name> factors = present_inputs(b);
  for (std::size_t side = 0; Name & factor : factors) {
    if (b.fixed_list(side++)[0] != 0) factor = b.node("Transpose", {factor}, {{"perm", swapped}});
  }
  return {b.node("MatMul", factors)};
}

Window window_of(const Builder& b) {
  return {b.fixed_list(0), b.fixed_list(1), b.fixed_list(2),   b.fixed_list(3),
          b.fixed_list(4), b.fixed_list(5), b.fixed_list(6)[0]};
}

// With cover_all, the last window may reach beyond the padding, so that side gets more.
std::vector<Name> convert_sliding(Builder& b, std::string_view op_type) {
  const Window window = window_of(b);
  Ints pads = window.pad;
  for (int axis = 0; axis < window.ndim(); ++axis)
    pads.push_back(std::max(window.pad[axis], covered(window, axis) - window.input[axis] - window.pad[axis]));
  std::vector<Attribute> attributes{{"kernel_shape", window.size}, {"strides", window.stride}, {"pads", pads}};
  if (op_type == "AveragePool") attributes.push_back({"count_include_pad", std::int64_t{1}});
  if (op_type == "Conv")
    attributes.insert(attributes.end(), {{"dilations", window.dilation}, {"group", window.groups}});
  return {b.node(op_type, present_inputs(b), attributes)};
}

std::vector<Name> convert_deconvolution(Builder& b) {
  const Window window = window_of(b);
  Ints pads = window.pad;
  Ints extra;
  for (int axis = 0; axis < window.ndim(); ++axis) {
    const std::int64_t beyond = window.input[axis] + 2 * window.pad[axis] - covered(window, axis);
    extra.push_back(std::max<std::int64_t>(beyond, 0));
    pads.push_back(window.pad[axis] + extra[axis] - beyond);
  }
  return {b.node("ConvTranspose", present_inputs(b),
                 {{"kernel_shape", window.size},
                  {"strides", window.stride},
                  {"pads", pads},
                  {"dilations", window.dilation},
                  {"group", window.groups},
                  {"output_padding", extra}})};
}

// Windows that neither overlap nor leave gaps are only laid side by side.
std::vector<Name> convert_fold(Builder& b) {
  const Window window = window_of(b);
  Ints order{0, 1};
  Ints tiled{0, 0};  // to Reshape, these are the sizes that the axes have
  Ints stops;
  for (int axis = 0; axis < window.ndim(); ++axis) {
    order = join(order, {2 + window.ndim() + axis, 2 + axis});
    tiled.push_back(covered(window, axis));
    stops.push_back(window.pad[axis] + window.input[axis]);
    if (window.size[axis] != window.stride[axis] || window.dilation[axis] != 1 || stops[axis] > tiled[-1])
      b.step().refuse("has an ONNX mapping only if its windows tile the output, with stride equal to ksize");
  }
  const Name whole = b.node("Reshape", {b.node("Transpose", {b.input(0)}, {{"perm", order}}), b.sizes(tiled)});
  return {b.node("Slice", {whole, b.sizes(window.pad), b.sizes(stops),
                           b.sizes(part(iota(window.ndim() + 2), 2, window.ndim() + 2))})};
}

std::vector<Name> convert_fixed_batch_normalization(Builder& b) {
  const auto& [shape, dtype] = std::tie(b.output_value().shape, b.output_value().dtype);
  const Ints& axes = b.fixed_list(0);
  const Scalar eps = *b.step().details.numbers[0];
  const auto given = [&](std::size_t index, int otherwise) {
    return b.has_input(index) ? b.input_as(index, dtype) : b.filled(b.input_value(3).shape, otherwise, dtype);
  };
  const std::vector<Name> inputs{b.input(0), given(1, 1), given(2, 0), given(3, 0), given(4, 1)};
  if (shape.ndim() > 1 && axes.size() == shape.ndim() - 1 && !axes.contains(1))
    return {b.node("BatchNormalization", inputs, {{"epsilon", eps.to_double()}})};
  const auto spread = [&](const Name& values) { return b.node("Unsqueeze", {values, b.sizes(axes)}); };
  const Name factor = b.node("Div", {inputs[1], b.node("Sqrt", {b.node("Add", {inputs[4], b.number(eps, dtype)})})});
  return {b.node("Add",
                 {b.node("Mul", {b.node("Sub", {inputs[0], spread(inputs[3])}), spread(factor)}), spread(inputs[2])})};
}

// Over the last axis.
std::vector<Name> convert_standardize(Builder& b) {
  const TracedValue& output = b.output_value();
  if (output.growth[-1] != 0) b.step().refuse("normalizes over the batch axis; export with {{.dynamic_batch = false}}");
  return {b.node("LayerNormalization", {b.input(0), b.filled({output.shape[-1]}, 1, output.dtype)},
                 {{"epsilon", b.step().details.numbers[0]->to_double()}})};
}

// The lists are the start, stop and step of the candidate and of the input, forget and output gates.
std::vector<Name> convert_lstm(Builder& b) {
  const auto gate = [&](std::size_t index) {
    const Ints& range = b.fixed_list(index);
    const Name slice =
        b.node("Slice", {b.input(1), b.sizes(range[0]), b.sizes(range[1]), b.sizes(1), b.sizes(range[2])});
    return b.node(index == 0 ? "Tanh" : "Sigmoid", {slice});
  };
  const Name cell = b.node("Add", {b.node("Mul", {gate(0), gate(1)}), b.node("Mul", {gate(2), b.input(0)})});
  return {cell, b.node("Mul", {gate(3), b.node("Tanh", {cell})})};
}

constexpr Mapping layer_table[] = {
    {"linear",
     [](Builder& b) { return std::vector{b.node("Gemm", present_inputs(b), {{"transB", std::int64_t{1}}})}; }},
    {"matmul", convert_matmul},
    {"convolution", [](Builder& b) { return convert_sliding(b, "Conv"); }},
    {"max_pooling", [](Builder& b) { return convert_sliding(b, "MaxPool"); }},
    {"average_pooling", [](Builder& b) { return convert_sliding(b, "AveragePool"); }},
    {"deconvolution", convert_deconvolution},
    {"fold", convert_fold},
    {"fixed_batch_normalization", convert_fixed_batch_normalization},
    {"standardize", convert_standardize},
    {"lstm", convert_lstm},
};

}  // namespace

std::span<const Mapping> layer_mappings() { return layer_table; }

}  // namespace catena::detail::exporter
