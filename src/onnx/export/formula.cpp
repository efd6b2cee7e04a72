// A formula's primitives map to operators one by one, so a user's elementwise function needs no mapping of its own.
#include <algorithm>

#include "formula/tape.hpp"
#include "onnx/export/builder.hpp"
#include "onnx/export/operations.hpp"
#include "onnx/export/substitutes.hpp"

namespace catena::detail::exporter {
namespace {

constexpr std::string_view plain_operators[] = {
#define CATENA_PRIMITIVE(name, arity, cost, onnx, ...) onnx,
#include "formula/primitives.inc"
};

Name plain_operator(Builder& b, Formula primitive, const std::vector<Name>& x, Dtype dtype) {
  if (primitive == Formula::multiply_add) return b.node("Add", {b.node("Mul", {x[0], x[1]}), x[2]});
  if (primitive == Formula::fmod) return b.node("Mod", x, {{"fmod", std::int64_t{1}}});
  if (primitive == Formula::atan)
    return b.cast(b.node("Atan", {b.cast(x[0], dtype, Dtype::float32)}), Dtype::float32, dtype);
  const std::string_view op_type = plain_operators[static_cast<std::size_t>(primitive)];
  if (!op_type.empty()) return b.node(op_type, x);
  b.step().refuse("uses {}, which has no ONNX mapping", AnyFormula(primitive).name());
}

// A formula holds conditions as 0 and 1, and ONNX as bool, so each value is made in the form that is asked for.
class FormulaNodes {
 public:
  // `replaced` is the primitive for which the tape is a substitute, if it is one.
  FormulaNodes(Builder& builder, const Tape& tape, std::vector<Name> arguments, Dtype dtype,
               std::optional<Formula> replaced = {})
      : b_(builder), tape_(tape), dtype_(dtype), replaced_(replaced), numbers_(std::move(arguments)) {
    numbers_.resize(tape.inputs + tape.steps.size());
    conditions_.resize(numbers_.size());
  }

  Name result() { return number(tape_.results[0]); }

 private:
  Name number(std::size_t value) {
    if (numbers_[value].empty()) numbers_[value] = make_number(value);
    return numbers_[value];
  }

  const Tape::Step* step_of(std::size_t value) const {
    return value < tape_.inputs ? nullptr : &tape_.steps[value - tape_.inputs];
  }
  Name constant(double value) { return b_.number(value, dtype_); }

  bool is_constant(std::size_t value, double wanted) const {
    const Tape::Step* step = step_of(value);
    return step != nullptr && !step->primitive && step->constant == wanted;
  }

  Name condition(std::size_t value) {
    if (conditions_[value].empty()) conditions_[value] = make_condition(value);
    return conditions_[value];
  }

  Name make_condition(std::size_t value) {
    if (const Tape::Step* step = step_of(value); step != nullptr && step->primitive) {
      const auto& at = step->arguments;
      if (step->primitive == Formula::less) return b_.node("Less", {number(at[0]), number(at[1])});
      if (step->primitive == Formula::equal) return b_.node("Equal", {number(at[0]), number(at[1])});
      if (step->primitive == Formula::not_equal)
        return b_.node("Not", {b_.node("Equal", {number(at[0]), number(at[1])})});
      if (step->primitive == Formula::select && is_constant(at[1], 1))
        return b_.node("Or", {condition(at[0]), condition(at[2])});
      if (step->primitive == Formula::select && is_constant(at[2], 0))
        return b_.node("And", {condition(at[0]), condition(at[1])});
    }
    return b_.cast(number(value), dtype_, Dtype::bool_);
  }

  Name make_number(std::size_t value) {
    const auto& [primitive, at, fixed] = *step_of(value);
    if (!primitive) return constant(fixed);
    if (primitive == Formula::less || primitive == Formula::equal || primitive == Formula::not_equal)
      return b_.cast(condition(value), Dtype::bool_, dtype_);
    if (primitive == Formula::select) return b_.node("Where", {condition(at[0]), number(at[1]), number(at[2])});
    std::vector<Name> x;
    x.reserve(static_cast<std::size_t>(std::ssize(at)));
    for (const std::size_t argument : at) x.push_back(number(argument));
    return primitive == replaced_ ? plain_operator(b_, *primitive, x, dtype_)
                                  : convert_primitive(b_, *primitive, x, dtype_);
  }

  Builder& b_;
  const Tape& tape_;
  Dtype dtype_;
  std::optional<Formula> replaced_;
  std::vector<Name> numbers_;
  std::vector<Name> conditions_;
};

}  // namespace

Name convert_primitive(Builder& builder, Formula primitive, const std::vector<Name>& arguments, Dtype dtype) {
  const Tape* substitute = substitute_for(primitive, dtype);
  return substitute == nullptr ? plain_operator(builder, primitive, arguments, dtype)
                               : FormulaNodes(builder, *substitute, arguments, dtype, primitive).result();
}

std::vector<Name> convert_formula(Builder& builder) {
  const Tape& tape = *builder.step().details.tape;
  const TracedValue& output = builder.output_value();
  const Dtype wide = working_dtype(output.dtype);
  const Name result =
      builder.cast_as_output(FormulaNodes(builder, tape, builder.operands(tape.inputs, wide), wide).result(), wide);
  // An argument that the formula does not use still counts for the shape.
  for (std::size_t input = 0; input < tape.inputs; ++input) {
    if (std::ranges::none_of(tape.steps,
                             [&](const Tape::Step& step) { return std::ranges::count(step.arguments, input) > 0; }))
      return {builder.expanded(result, output)};
  }
  return {result};
}

}  // namespace catena::detail::exporter
