#include "onnx/builder.hpp"
#include "onnx/operations.hpp"

namespace catena::detail::exporter {
namespace {

using Names = std::vector<Name>;

Names apply(Builder& b, std::string_view op_type, std::size_t arity) {
  return {b.node(op_type, b.operands(arity, b.output_value().dtype))};
}

// Integers meet a fraction, or a number beyond their range, in a wider dtype.
Names compare(Builder& b, std::string_view op_type) {
  Dtype dtype = b.input_value(0).dtype;
  for (const std::optional<Scalar>& number : b.step().details.numbers) {
    if (number && !is_floating(dtype)) dtype = number->is_integer() ? Dtype::int64 : Dtype::float64;
  }
  return {b.node(op_type, b.operands(2, is_floating(dtype) || dtype == Dtype::int32 ? dtype : Dtype::int64))};
}

// ONNX Runtime has no Where for narrow integers and bool.
Names convert_where(Builder& b) {
  const Dtype dtype = b.output_value().dtype;
  const Dtype wide = is_floating(dtype) || dtype == Dtype::int64 ? dtype : Dtype::int32;
  const Names sides = b.operands(2, wide);
  return {b.cast(b.node("Where", {b.input(2), sides[0], sides[1]}), wide, dtype)};
}

constexpr Mapping elementwise_table[] = {
    {"formula", convert_formula},
    {"negative", [](Builder& b) { return apply(b, "Neg", 1); }},
    {"exp", [](Builder& b) { return apply(b, "Exp", 1); }},
    {"log", [](Builder& b) { return apply(b, "Log", 1); }},
    {"sqrt", [](Builder& b) { return apply(b, "Sqrt", 1); }},
    {"relu", [](Builder& b) { return apply(b, "Relu", 1); }},
    {"sigmoid", [](Builder& b) { return apply(b, "Sigmoid", 1); }},
    {"tanh", [](Builder& b) { return apply(b, "Tanh", 1); }},
    {"leaky_relu",
     [](Builder& b) {
       return Names{b.node("LeakyRelu", {b.input(0)}, {{"alpha", b.step().details.numbers[1]->to_double()}})};
     }},
    {"add", [](Builder& b) { return apply(b, "Add", 2); }},
    {"subtract", [](Builder& b) { return apply(b, "Sub", 2); }},
    {"multiply", [](Builder& b) { return apply(b, "Mul", 2); }},
    {"divide", [](Builder& b) { return apply(b, "Div", 2); }},
    {"pow", [](Builder& b) { return apply(b, "Pow", 2); }},
    {"scale_and_shift", [](Builder& b) { return Names{b.node("Add", {apply(b, "Mul", 2)[0], b.input(2)})}; }},
    {"equal", [](Builder& b) { return compare(b, "Equal"); }},
    {"not_equal", [](Builder& b) { return Names{b.node("Not", compare(b, "Equal"))}; }},
    {"less", [](Builder& b) { return compare(b, "Less"); }},
    {"less_equal", [](Builder& b) { return compare(b, "LessOrEqual"); }},
    {"logical_not", [](Builder& b) { return apply(b, "Not", 1); }},
    {"logical_and", [](Builder& b) { return apply(b, "And", 2); }},
    {"logical_or", [](Builder& b) { return apply(b, "Or", 2); }},
    {"logical_xor", [](Builder& b) { return apply(b, "Xor", 2); }},
    {"where", convert_where},
    {"cast", [](Builder& b) { return b.operands(1, b.output_value().dtype); }},
    {"identity", [](Builder& b) { return Names{b.input(0)}; }},
    {"copy", [](Builder& b) { return Names{b.input(0)}; }},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return elementwise_table; }

}  // namespace catena::detail::exporter
