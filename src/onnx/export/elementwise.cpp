#include <cmath>

#include "onnx/export/builder.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
namespace {

// Converts a step that is one operator. float16 is widened only if an operand is a number, which may be too small, too
// large or too precise for it.
Names apply(Builder& b, std::string_view op_type, std::size_t arity) {
  const Dtype dtype = b.output_value().dtype;
  const bool stays = dtype == Dtype::bool_ || (is_floating(dtype) && b.step().details.numbers.empty());
  const Dtype wide = stays ? dtype : working_dtype(dtype);
  return {b.cast_as_output(b.node(op_type, b.operands(arity, wide)), wide)};
}

Names convert_sigmoid(Builder& b) {
  return {b.cast_as_output(convert_primitive(b, Formula::sigmoid, b.operands(1, b.wide()), b.wide()), b.wide())};
}

// LeakyRelu stores its slope as a finite float32, so any other case is written out.
Names convert_leaky_relu(Builder& b) {
  const Dtype wide = b.wide();
  const double slope = b.step().details.numbers[1]->to_double();
  if (wide == Dtype::float32 && std::isfinite(static_cast<float>(slope)))
    return {b.node("LeakyRelu", {b.input(0)}, {{"alpha", slope}})};
  const Name x = b.input_as(0, wide);
  const Name is_positive = b.node("Less", {b.number(0, wide), x});
  return {b.cast_as_output(b.node("Where", {is_positive, x, b.node("Mul", {x, b.number(slope, wide)})}), wide)};
}

// A number that is compared with floats is first rounded to their dtype. Integers are compared with it in int64, or in
// float64 if int64 cannot hold it.
Names compare(Builder& b, std::string_view op_type) {
  const Dtype given = b.input_value(0).dtype;
  const auto& numbers = b.step().details.numbers;
  if (numbers.empty()) return {b.node(op_type, b.operands(2, working_dtype(given)))};
  const Scalar number = *numbers.back();
  const bool is_whole = static_cast<double>(number.to_int64()) == number.to_double();
  const Dtype for_integers = is_whole ? Dtype::int64 : Dtype::float64;
  const Dtype rounded = is_floating(given) ? given : for_integers;
  const Dtype wide = working_dtype(rounded);
  Names sides{b.cast(b.number(number, rounded), rounded, wide), b.input_as(0, wide)};
  if (numbers.size() == 2) std::swap(sides[0], sides[1]);
  return {b.node(op_type, sides)};
}

Names convert_where(Builder& b) {
  const Dtype wide = b.output_value().dtype == Dtype::bool_ ? Dtype::int64 : b.wide();  // any number may stand for true
  const Names sides = b.operands(2, wide);
  return {b.cast_as_output(b.node("Where", {b.input(2), sides[0], sides[1]}), wide)};
}

// A float that a narrow integer cannot hold wraps around. Cast defines that only between integers, and without the Mod
// a runtime would merge the two casts.
Names convert_cast(Builder& b) {
  const Dtype to = b.output_value().dtype;
  if (!is_floating(b.input_value(0).dtype) || !is_integer(to) || to == Dtype::int64) return {b.input_as(0, to)};
  const Name low_bits = b.node("Mod", {b.input_as(0, Dtype::int64), b.number(std::int64_t{1} << 32, Dtype::int64)});
  return {b.cast_as_output(low_bits, Dtype::int64)};
}

// Mod has the sign of the divisor, and Div rounds toward zero.
Names convert_floor_divide(Builder& b) {
  const Names x = b.operands(2, b.wide());
  const Name quotient = b.node("Div", x);
  const Name is_rounded_up =
      b.node("Not", {b.node("Equal", {b.node("Sub", {x[0], b.node("Mul", {quotient, x[1]})}), b.node("Mod", x)})});
  return {b.cast_as_output(b.node("Sub", {quotient, b.cast(is_rounded_up, Dtype::bool_, b.wide())}), b.wide())};
}

constexpr Mapping elementwise_table[] = {
    {"formula", convert_formula},
    {"negative", [](Builder& b) { return apply(b, "Neg", 1); }},
    {"exp", [](Builder& b) { return apply(b, "Exp", 1); }},
    {"log", [](Builder& b) { return apply(b, "Log", 1); }},
    {"sqrt", [](Builder& b) { return apply(b, "Sqrt", 1); }},
    {"relu", [](Builder& b) { return apply(b, "Relu", 1); }},
    {"sigmoid", convert_sigmoid},
    {"tanh", [](Builder& b) { return apply(b, "Tanh", 1); }},
    {"leaky_relu", convert_leaky_relu},
    {"add", [](Builder& b) { return apply(b, "Add", 2); }},
    {"subtract", [](Builder& b) { return apply(b, "Sub", 2); }},
    {"multiply", [](Builder& b) { return apply(b, "Mul", 2); }},
    {"divide", [](Builder& b) { return apply(b, "Div", 2); }},
    {"remainder", [](Builder& b) { return apply(b, "Mod", 2); }},
    {"floor_divide", convert_floor_divide},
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
    {"cast", convert_cast},
    {"identity", [](Builder& b) { return Names{b.input(0)}; }},
    {"copy", [](Builder& b) { return Names{b.input(0)}; }},
};

}  // namespace

std::span<const Mapping> elementwise_mappings() { return elementwise_table; }

}  // namespace catena::detail::exporter
