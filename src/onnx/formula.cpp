// A formula's primitives map to operators one by one, so a user's elementwise function needs no mapping of its own.
#include <algorithm>
#include <numbers>

#include "core/tape.hpp"
#include "onnx/builder.hpp"
#include "onnx/operations.hpp"

namespace catena::detail::exporter {
namespace {

constexpr std::pair<Formula, std::string_view> plain_operators[] = {
    {Formula::negative, "Neg"}, {Formula::add, "Add"},     {Formula::subtract, "Sub"},    {Formula::multiply, "Mul"},
    {Formula::divide, "Div"},   {Formula::pow, "Pow"},     {Formula::absolute, "Abs"},    {Formula::sqrt, "Sqrt"},
    {Formula::exp, "Exp"},      {Formula::log, "Log"},     {Formula::sigmoid, "Sigmoid"}, {Formula::tanh, "Tanh"},
    {Formula::erf, "Erf"},      {Formula::sin, "Sin"},     {Formula::cos, "Cos"},         {Formula::tan, "Tan"},
    {Formula::asin, "Asin"},    {Formula::acos, "Acos"},   {Formula::atan, "Atan"},       {Formula::sinh, "Sinh"},
    {Formula::cosh, "Cosh"},    {Formula::atanh, "Atanh"}, {Formula::floor, "Floor"}};

// A formula holds conditions as 0 and 1, and ONNX as bool, so each value is made in the form that is asked for.
class FormulaNodes {
 public:
  FormulaNodes(Builder& builder, const Tape& tape, Dtype dtype)
      : b_(builder), tape_(tape), dtype_(dtype), numbers_(builder.operands(tape.inputs, dtype)) {
    numbers_.resize(tape.inputs + tape.steps.size());
    conditions_.resize(numbers_.size());
  }

  Name number(std::size_t value) {
    if (numbers_[value].empty()) numbers_[value] = make_number(value);
    return numbers_[value];
  }

 private:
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
    return arithmetic(*primitive, x);
  }

  Name arithmetic(Formula primitive, const std::vector<Name>& x) {
    switch (primitive) {
      case Formula::multiply_add:
        return b_.node("Add", {b_.node("Mul", {x[0], x[1]}), x[2]});
      case Formula::log2:
        return b_.node("Mul", {b_.node("Log", x), constant(std::numbers::log2e)});
      case Formula::log10:
        return b_.node("Mul", {b_.node("Log", x), constant(std::numbers::log10e)});
      case Formula::log1p:
        return b_.node("Log", {b_.node("Add", {x[0], constant(1)})});
      case Formula::expm1:
        return b_.node("Sub", {b_.node("Exp", x), constant(1)});
      case Formula::erfc:
        return b_.node("Sub", {constant(1), b_.node("Erf", x)});
      case Formula::fmod:
        return b_.node("Mod", x, {{"fmod", std::int64_t{1}}});
      default:
        for (const auto& [known, op_type] : plain_operators) {
          if (known == primitive) return b_.node(op_type, x);
        }
        b_.step().refuse("uses {}, which has no ONNX mapping", AnyFormula(primitive).name());
    }
  }

  Builder& b_;
  const Tape& tape_;
  Dtype dtype_;
  std::vector<Name> numbers_;
  std::vector<Name> conditions_;
};

}  // namespace

std::vector<Name> convert_formula(Builder& builder) {
  const Tape& tape = *builder.step().details.tape;
  const TracedValue& output = builder.output_value();
  const Dtype wide = accumulator_dtype(output.dtype);
  const Name result = builder.cast(FormulaNodes(builder, tape, wide).number(tape.results[0]), wide, output.dtype);
  // An argument that the formula does not use still counts for the shape.
  for (std::size_t input = 0; input < tape.inputs; ++input) {
    if (std::ranges::none_of(tape.steps,
                             [&](const Tape::Step& step) { return std::ranges::count(step.arguments, input) > 0; }))
      return {builder.node("Expand", {result, builder.sizes(output.shape, output.growth)})};
  }
  return {result};
}

}  // namespace catena::detail::exporter
