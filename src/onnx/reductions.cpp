#include <limits>

#include "onnx/builder.hpp"
#include "onnx/operations.hpp"

namespace catena::detail::exporter {
namespace {

Attribute keepdims(const Builder& b) {
  return {"keepdims", std::int64_t{b.output_value().shape.ndim() == b.input_value(0).shape.ndim() ? 1 : 0}};
}

std::vector<Name> convert_reduction(Builder& b, std::string_view op_type) {
  const Name x = b.input_as(0, b.output_value().dtype);
  const Ints& axes = b.fixed_list(0);
  if (axes.empty()) return {x};
  // In this operator set, only the sum takes its axes as an input.
  if (op_type == "ReduceSum") return {b.node(op_type, {x, b.sizes(axes)}, {keepdims(b)})};
  return {b.node(op_type, {x}, {{"axes", axes}, keepdims(b)})};
}

// Over one axis or all.
std::vector<Name> convert_position(Builder& b, std::string_view op_type) {
  const Ints& axes = b.fixed_list(0);
  const Name x = axes.size() == 1 ? b.input(0) : b.node("Reshape", {b.input(0), b.sizes(-1)});
  return {b.node(op_type, {x}, {{"axis", axes.size() == 1 ? axes[0] : 0}, {"keepdims", std::int64_t{0}}})};
}

std::vector<Name> convert_softmax(Builder& b, std::string_view op_type) {
  return {b.node(op_type, {b.input(0)}, {{"axis", b.fixed_list(0)[0]}})};
}

std::vector<Name> convert_attention_weights(Builder& b) {
  if (!b.has_input(1)) return {b.node("Softmax", {b.input(0)})};
  const Dtype dtype = b.output_value().dtype;
  const Name hidden = b.number(-std::numeric_limits<double>::infinity(), dtype);
  const Name weights = b.node("Softmax", {b.node("Where", {b.input(1), b.input(0), hidden})});
  const bool may_see_nothing = b.fixed_list(0)[0] != 0;
  return {may_see_nothing ? b.node("Where", {b.input(1), weights, b.number(0, dtype)}) : weights};
}

constexpr Mapping reduction_table[] = {
    {"sum", [](Builder& b) { return convert_reduction(b, "ReduceSum"); }},
    {"mean", [](Builder& b) { return convert_reduction(b, "ReduceMean"); }},
    {"max", [](Builder& b) { return convert_reduction(b, "ReduceMax"); }},
    {"min", [](Builder& b) { return convert_reduction(b, "ReduceMin"); }},
    {"logsumexp", [](Builder& b) { return convert_reduction(b, "ReduceLogSumExp"); }},
    {"argmax", [](Builder& b) { return convert_position(b, "ArgMax"); }},
    {"argmin", [](Builder& b) { return convert_position(b, "ArgMin"); }},
    {"cumsum",
     [](Builder& b) {
       return std::vector{
           b.node("CumSum", {b.input_as(0, b.output_value().dtype), b.number(b.fixed_list(0)[0], Dtype::int64)})};
     }},
    {"softmax", [](Builder& b) { return convert_softmax(b, "Softmax"); }},
    {"log_softmax", [](Builder& b) { return convert_softmax(b, "LogSoftmax"); }},
    {"attention_weights", convert_attention_weights},
};

}  // namespace

std::span<const Mapping> reduction_mappings() { return reduction_table; }

}  // namespace catena::detail::exporter
