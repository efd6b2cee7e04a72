// Converters for matrix products, sliding windows, normalization and the LSTM cell.
#include <algorithm>
#include <cmath>

#include "array/layout.hpp"
#include "kernels/windows/window.hpp"
#include "onnx/export/builder.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
namespace {

Names present_inputs(Builder& b) {
  Names names;
  while (b.has_input(names.size())) names.push_back(b.input(names.size()));
  return names;
}

Names convert_matmul(Builder& b) {
  Ints swapped = iota(b.output_value().shape.ndim());
  std::swap(swapped[-1], swapped[-2]);
  Names factors = present_inputs(b);
  if (b.fixed(&attr::MatrixProduct::transpose_a)) factors[0] = b.node("Transpose", {factors[0]}, {{"perm", swapped}});
  if (b.fixed(&attr::MatrixProduct::transpose_b)) factors[1] = b.node("Transpose", {factors[1]}, {{"perm", swapped}});
  return {b.node("MatMul", factors)};
}

// The window of the first run. Only its input and output may differ in the others.
Window window_of(const Builder& b) {
  for (const auto field : {&Window::size, &Window::stride, &Window::pad, &Window::dilation}) b.fixed(field);
  b.fixed(&Window::groups);
  return std::get<Window>(b.step().details.attributes);
}

// With cover_all, the last window may reach beyond the padding, so that side gets more. Where the size is free, it gets
// the most that any size needs.
std::vector<Attribute> sliding_attributes(const Builder& b, const Window& window) {
  Ints pads = window.pad;
  for (int axis = 0; axis < window.ndim(); ++axis) {
    const bool is_free = varies(entry_of(b.step().by_run(&Window::input), axis));
    const std::int64_t needed = covered(window, axis) - window.input[axis] - 2 * window.pad[axis];
    const std::int64_t most = window.covers_all ? window.stride[axis] - 1 : 0;
    pads.push_back(window.pad[axis] + (is_free ? most : std::max<std::int64_t>(needed, 0)));
  }
  return {{"kernel_shape", window.size}, {"strides", window.stride}, {"pads", pads}};
}

// For each run, how much longer the image of a deconvolution or a fold is than its windows cover, with its padding.
Ints uncovered(const Builder& b) {
  Lists lists;
  for (const Attributes& run : b.step().attributes) {
    const auto& window = std::get<Window>(run);
    Ints& extra = lists.emplace_back();
    for (int axis = 0; axis < window.ndim(); ++axis)
      extra.push_back(window.input[axis] + 2 * window.pad[axis] - covered(window, axis));
  }
  b.check_fixed(lists);
  return lists[0];
}

std::vector<Attribute> convolution_attributes(const Builder& b) {
  const Window window = window_of(b);
  std::vector<Attribute> attributes = sliding_attributes(b, window);
  attributes.insert(attributes.end(), {{"dilations", window.dilation}, {"group", window.groups}});
  return attributes;
}

Names convert_convolution(Builder& b) { return {b.node("Conv", present_inputs(b), convolution_attributes(b))}; }

// MaxPool may skip a NaN, so a second MaxPool finds the windows that hold one.
Names convert_max_pooling(Builder& b) {
  const Window window = window_of(b);
  const std::vector<Attribute> attributes = sliding_attributes(b, window);
  const Ints& pads = std::get<Ints>(attributes.back().value);
  if (!std::ranges::equal(part(pads, window.ndim(), pads.size()), window.size, std::less()))
    b.step().refuse(
        "may need padding as wide as its window, which ONNX Runtime rejects; pool with {{.cover_all = false}}");
  const Name flags = b.cast(b.node("IsNaN", {b.input(0)}), Dtype::bool_, Dtype::float32);
  const Name has_nan = b.cast(b.node("MaxPool", {flags}, attributes), Dtype::float32, Dtype::bool_);
  const Name maxima = b.node("MaxPool", {b.input(0)}, attributes);
  return {b.node("Where", {has_nan, b.number(std::nan(""), b.output_value().dtype), maxima})};
}

// ONNX Runtime rejects padding that is as wide as the window, so a Pad node does that. It pads with -0, because the
// optimizer would merge a Pad with +0 into the pooling again.
Names convert_average_pooling(Builder& b) {
  Window window = window_of(b);
  Name x = b.input(0);
  if (!std::ranges::equal(window.pad, window.size, std::less())) {
    const Ints widths = join({0, 0}, window.pad);
    x = b.node("Pad", {x, b.sizes(join(widths, widths)), b.number(-0.0, b.output_value().dtype)});
    for (int axis = 0; axis < window.ndim(); ++axis) window.input[axis] += 2 * std::exchange(window.pad[axis], 0);
  }
  std::vector<Attribute> attributes = sliding_attributes(b, window);
  attributes.push_back({"count_include_pad", std::int64_t{1}});
  return {b.node("AveragePool", {x}, attributes)};
}

Names convert_deconvolution(Builder& b) {
  const Window window = window_of(b);
  Ints pads = window.pad;
  Ints extra = uncovered(b);
  for (int axis = 0; axis < window.ndim(); ++axis) {
    pads.push_back(window.pad[axis] + std::max<std::int64_t>(-extra[axis], 0));
    extra[axis] = std::max<std::int64_t>(extra[axis], 0);
  }
  return {b.node("ConvTranspose", present_inputs(b),
                 {{"kernel_shape", window.size},
                  {"strides", window.stride},
                  {"pads", pads},
                  {"dilations", window.dilation},
                  {"group", window.groups},
                  {"output_padding", extra}})};
}

// Converts col2im for windows that neither overlap nor leave gaps, where it only lays them side by side.
Names convert_fold(Builder& b) {
  const Window window = window_of(b);
  Ints order{0, 1};
  Lists tiled;
  Lists stops;
  for (const Attributes& run : b.step().attributes) {
    const auto& placed = std::get<Window>(run);
    tiled.emplace_back(0, 0);  // Reshape reads 0 as "keep this size"
    stops.emplace_back();
    for (int axis = 0; axis < window.ndim(); ++axis) {
      tiled.back().push_back(covered(placed, axis));
      stops.back().push_back(window.pad[axis] + placed.input[axis]);
      if (window.size[axis] != window.stride[axis] || window.dilation[axis] != 1 ||
          stops.back()[axis] > tiled.back()[-1])
        b.step().refuse("has an ONNX mapping only if its windows tile the output, with stride equal to ksize");
    }
  }
  for (int axis = 0; axis < window.ndim(); ++axis) order = join(order, {2 + window.ndim() + axis, 2 + axis});
  const Name whole = b.node("Reshape", {b.node("Transpose", {b.input(0)}, {{"perm", order}}), b.varying_sizes(tiled)});
  return {b.node("Slice", {whole, b.sizes(window.pad), b.varying_sizes(stops),
                           b.sizes(part(iota(window.ndim() + 2), 2, window.ndim() + 2))})};
}

// The statistics of a float16 model may exceed that dtype's range, so it is widened. BatchNormalization stores eps as a
// float32, so for float64 the formula is written out.
Names convert_fixed_batch_normalization(Builder& b) {
  const int ndim = b.output_value().shape.ndim();
  const Dtype dtype = b.wide();
  const Ints& axes = b.fixed(&attr::Normalization::axes);
  const Scalar eps = b.fixed(&attr::Normalization::eps);
  const auto given = [&](std::size_t index, int otherwise) {
    return b.has_input(index) ? b.input_as(index, dtype) : b.expanded(b.number(otherwise, dtype), b.input_value(3));
  };
  const Names inputs{given(0, 0), given(1, 1), given(2, 0), given(3, 0), given(4, 1)};
  if (dtype == Dtype::float32 && ndim > 1 && axes.size() == ndim - 1 && !axes.contains(1))
    return {b.cast_as_output(b.node("BatchNormalization", inputs, {{"epsilon", eps.to_double()}}), dtype)};
  const auto spread = [&](const Name& values) { return b.node("Unsqueeze", {values, b.sizes(axes)}); };
  const Name factor = b.node("Div", {inputs[1], b.node("Sqrt", {b.node("Add", {inputs[4], b.number(eps, dtype)})})});
  const Name scaled = b.node("Mul", {b.node("Sub", {inputs[0], spread(inputs[3])}), spread(factor)});
  return {b.cast_as_output(b.node("Add", {scaled, spread(inputs[2])}), dtype)};
}

// Scales down each row whose squares could overflow. Such a row stays so large that eps remains negligible, so the
// normalized result is the same.
Name with_squares_in_range(Builder& b, const Name& x, Dtype dtype) {
  const Name limit = b.number(dtype == Dtype::float64 ? 0x1p480 : 0x1p50, dtype);
  const Name largest = b.node("ReduceMax", {b.node("Abs", {x})}, {{"axes", Ints{-1}}});
  return b.node("Mul", {x, b.node("Div", {limit, b.node("Max", {largest, limit})})});
}

// Normalizes over the last axis. LayerNormalization is defined to compute in float32, so for float64 the formula is
// written out.
Names convert_standardize(Builder& b) {
  const TracedValue& output = b.output_value();
  const Scalar eps = b.fixed(&attr::Normalization::eps);

  const Dtype dtype = b.wide();
  const Name rows = with_squares_in_range(b, b.input_as(0, dtype), dtype);
  if (dtype == Dtype::float32) {
    const Name ones = varies(output.size(-1)) ? b.node("Expand", {b.number(1, dtype), b.size_of(output, -1)})
                                              : b.filled({output.shape[-1]}, 1, dtype);
    return {b.cast_as_output(b.node("LayerNormalization", {rows, ones}, {{"epsilon", eps.to_double()}}), dtype)};
  }
  const auto mean = [&](const Name& x) { return b.node("ReduceMean", {x}, {{"axes", Ints{-1}}}); };
  const Name centered = b.node("Sub", {rows, mean(rows)});
  const Name variance = mean(b.node("Mul", {centered, centered}));
  return {b.node("Div", {centered, b.node("Sqrt", {b.node("Add", {variance, b.number(eps, output.dtype)})})})};
}

// The slices take the candidate and the input, forget and output gates, in that order, from the second input.
Names convert_lstm(Builder& b) {
  const Dtype dtype = b.wide();
  const Names inputs = b.operands(2, dtype);
  const auto gate = [&](int index) {
    using attr::Slices;
    const auto entry = [&](Ints Slices::* list) { return b.sizes(b.fixed(list)[index]); };
    const Name slice = b.node("Slice", {inputs[1], entry(&Slices::starts), entry(&Slices::stops), entry(&Slices::axes),
                                        entry(&Slices::steps)});
    return convert_primitive(b, index == 0 ? Formula::tanh : Formula::sigmoid, {slice}, dtype);
  };
  const Name cell = b.node("Add", {b.node("Mul", {gate(0), gate(1)}), b.node("Mul", {gate(2), inputs[0]})});
  return {b.cast_as_output(cell, dtype), b.cast_as_output(b.node("Mul", {gate(3), b.node("Tanh", {cell})}), dtype)};
}

constexpr Mapping layer_table[] = {
    {"linear", [](Builder& b) { return Names{b.node("Gemm", present_inputs(b), {{"transB", std::int64_t{1}}})}; }},
    {"matmul", convert_matmul},
    {"convolution", convert_convolution},
    {"max_pooling", convert_max_pooling},
    {"average_pooling", convert_average_pooling},
    {"deconvolution", convert_deconvolution},
    {"fold", convert_fold},
    {"fixed_batch_normalization", convert_fixed_batch_normalization},
    {"standardize", convert_standardize},
    {"lstm", convert_lstm},
};

}  // namespace

std::span<const Mapping> layer_mappings() { return layer_table; }

}  // namespace catena::detail::exporter
