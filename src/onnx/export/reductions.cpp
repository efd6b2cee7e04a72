#include <cmath>
#include <limits>

#include "onnx/export/builder.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Attribute keepdims(const Builder& b) {
  return {"keepdims", std::int64_t{b.output_value().shape.ndim() == b.input_value(0).shape.ndim() ? 1 : 0}};
}

const Ints& reduced_axes(const Builder& b) { return b.fixed(&attr::Axes::axes); }

// In operator set 17, ReduceSum takes its axes as an input, and the other reductions take them as an attribute.
Name reduction_node(Builder& b, std::string_view op_type, const Name& x, const Ints& axes) {
  if (axes.empty()) return x;
  if (op_type == "ReduceSum") return b.node(op_type, {x, b.sizes(axes)}, {keepdims(b)});
  return b.node(op_type, {x}, {{"axes", axes}, keepdims(b)});
}

Names convert_reduction(Builder& b, std::string_view op_type) {
  return {b.cast_as_output(reduction_node(b, op_type, b.input_as(0, b.wide()), reduced_axes(b)), b.wide())};
}

// ONNX Runtime's ReduceSum rounds an int64 beyond 2^53, and its CumSum does not.
Names convert_sum(Builder& b) {
  if (b.input_value(0).dtype != Dtype::int64 || b.input_value(0).is_always_empty())
    return convert_reduction(b, "ReduceSum");
  Name x = b.input(0);
  for (const std::int64_t axis : reduced_axes(b)) {
    const Name sums = b.node("CumSum", {x, b.number(axis, Dtype::int64)});
    x = b.node("Slice", {sums, b.sizes(-1), b.sizes(INT64_MAX), b.sizes(axis)});
  }
  return {b.reshaped_as_output(x)};
}

// ONNX leaves the mean of no element undefined.
Names convert_mean(Builder& b) {
  if (!b.input_value(0).is_always_empty()) return convert_reduction(b, "ReduceMean");
  return {b.expanded(b.number(not_a_number, b.output_value().dtype), b.output_value())};
}

// Gives 1 at each NaN and 0 elsewhere. In Catena a NaN wins every max and min, while ONNX leaves that undefined.
Name nan_flags(Builder& b, const Name& x) { return b.cast(b.node("IsNaN", {x}), Dtype::bool_, Dtype::float32); }

Name has_flag(Builder& b, const Name& flags) {
  return b.cast(reduction_node(b, "ReduceMax", flags, reduced_axes(b)), Dtype::float32, Dtype::bool_);
}

Names convert_extreme(Builder& b, std::string_view op_type) {
  const Dtype dtype = b.wide();
  const Name x = b.input_as(0, dtype);
  Name y = reduction_node(b, op_type, x, reduced_axes(b));
  if (is_floating(dtype)) y = b.node("Where", {has_flag(b, nan_flags(b, x)), b.number(not_a_number, dtype), y});
  return {b.cast_as_output(y, dtype)};
}

// Converts argmax or argmin, which runs over either one axis or all of them.
Names convert_position(Builder& b, std::string_view op_type) {
  const Ints& axes = reduced_axes(b);
  const auto position = [&](std::string_view op, const Name& x) {
    return b.node(op, {axes.size() == 1 ? x : b.node("Reshape", {x, b.sizes(-1)})},
                  {{"axis", axes.size() == 1 ? axes[0] : 0}, {"keepdims", std::int64_t{0}}});
  };
  const Dtype dtype = working_dtype(b.input_value(0).dtype);
  const Name x = b.input_as(0, dtype);
  if (!is_floating(dtype)) return {position(op_type, x)};
  const Name flags = nan_flags(b, x);
  return {b.node("Where", {has_flag(b, flags), position("ArgMax", flags), position(op_type, x)})};
}

// TopK does not say where a NaN goes. In float64 it can take the place of infinity, and infinity that of the largest
// number.
Names convert_order(Builder& b) {
  const std::int64_t axis = b.fixed(&attr::Order::axis);
  const bool has_floats = is_floating(b.input_value(0).dtype);
  Name keys = b.input_as(0, has_floats ? Dtype::float64 : Dtype::int64);
  if (has_floats) {
    const Name bounded = b.node("Min", {keys, b.number(std::numeric_limits<double>::max(), Dtype::float64)});
    keys = b.node("Where", {b.node("IsNaN", {keys}), b.number(HUGE_VAL, Dtype::float64), bounded});
  }
  const std::int64_t is_descending = b.fixed(&attr::Order::is_descending) ? 1 : 0;
  return {b.node_with_outputs(2, "TopK", {keys, b.size_of(b.output_value(), axis)},
                              {{"axis", axis}, {"largest", is_descending}})[1]};
}

// Swapping the real and the imaginary part before and after a transform reverses its sign. ONNX Runtime loses digits at
// lengths other than powers of 2, so the transform is in float64.
Names convert_fourier(Builder& b, bool is_inverse) {
  Names parts;
  for (std::size_t i = 0; i < 2; ++i) {
    const Name given =
        b.has_input(i) ? b.input_as(i, Dtype::float64) : b.expanded(b.number(0, Dtype::float64), b.output_value());
    parts.push_back(b.node("Unsqueeze", {given, b.sizes({0, -1})}));
  }
  if (is_inverse) std::swap(parts[0], parts[1]);
  const std::int64_t axis = b.output_value().shape.ndim();
  const Name spectrum = b.node("DFT", {b.node("Concat", parts, {{"axis", axis + 1}})}, {{"axis", axis}});
  parts = b.node_with_outputs(2, "Split", {spectrum}, {{"axis", axis + 1}});
  if (is_inverse) std::swap(parts[0], parts[1]);
  for (Name& y : parts) y = b.cast_as_output(b.node("Squeeze", {y, b.sizes({0, -1})}), Dtype::float64);
  return parts;
}

Names convert_cumsum(Builder& b) {
  const std::int64_t axis = b.fixed(&attr::Axis::axis);
  return {b.cast_as_output(b.node("CumSum", {b.input_as(0, b.wide()), b.number(axis, Dtype::int64)}), b.wide())};
}

Names convert_softmax(Builder& b, std::string_view op_type) {
  const std::int64_t axis = b.fixed(&attr::Axis::axis);
  return {b.cast_as_output(b.node(op_type, {b.input_as(0, b.wide())}, {{"axis", axis}}), b.wide())};
}

// ONNX Runtime's float64 LogSoftmax turns a row that holds a NaN into numbers.
Names convert_log_softmax(Builder& b) {
  if (b.output_value().dtype != Dtype::float64) return convert_softmax(b, "LogSoftmax");
  const Ints axes = b.fixed(&attr::Axis::axis);
  const Name shifted = b.node("Sub", {b.input(0), reduction_node(b, "ReduceMax", b.input(0), axes)});
  const Name total = reduction_node(b, "ReduceSum", b.node("Exp", {shifted}), axes);
  return {b.node("Sub", {shifted, b.node("Log", {total})})};
}

Names convert_attention_weights(Builder& b) {
  if (!b.has_input(1)) return {b.node("Softmax", {b.input(0)})};
  const Dtype dtype = b.output_value().dtype;
  const Name hidden = b.number(-std::numeric_limits<double>::infinity(), dtype);
  const Name weights = b.node("Softmax", {b.node("Where", {b.input(1), b.input(0), hidden})});
  const bool may_see_nothing = b.fixed(&attr::MaskedSoftmax::may_see_nothing);
  return {may_see_nothing ? b.node("Where", {b.input(1), weights, b.number(0, dtype)}) : weights};
}

constexpr Mapping reduction_table[] = {
    {"sum", convert_sum},
    {"mean", convert_mean},
    {"max", [](Builder& b) { return convert_extreme(b, "ReduceMax"); }},
    {"min", [](Builder& b) { return convert_extreme(b, "ReduceMin"); }},
    {"logsumexp", [](Builder& b) { return convert_reduction(b, "ReduceLogSumExp"); }},
    {"argmax", [](Builder& b) { return convert_position(b, "ArgMax"); }},
    {"argmin", [](Builder& b) { return convert_position(b, "ArgMin"); }},
    {"order", convert_order},
    {"fourier", [](Builder& b) { return convert_fourier(b, false); }},
    {"inverse_fourier", [](Builder& b) { return convert_fourier(b, true); }},
    {"cumsum", convert_cumsum},
    {"softmax", [](Builder& b) { return convert_softmax(b, "Softmax"); }},
    {"log_softmax", convert_log_softmax},
    {"attention_weights", convert_attention_weights},
};

}  // namespace

std::span<const Mapping> reduction_mappings() { return reduction_table; }

}  // namespace catena::detail::exporter
