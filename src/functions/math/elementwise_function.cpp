// Applies formulas to variables and records them in the graph, for `elementwise` and for a user's ElementwiseFunction.
#include <catena/functions/elementwise_function.hpp>

#include "autograd/gradient_sum.hpp"
#include "formula/tape.hpp"
#include "functions/elementwise.hpp"

namespace catena {

using namespace functions;

namespace {

SmallVector<Argument<Variable>, 4> widened_arguments(std::span<const Argument<Variable>> arguments) {
  SmallVector<Argument<Variable>, 4> wide;
  for (const Argument<Variable>& x : arguments)
    wide.push_back(x.is_scalar || !is_floating(x.handle.dtype()) ? x : Argument<Variable>(widened(x.handle)));
  return wide;
}

// A number among the arguments is an absent input of the graph, and the backward rule keeps its value.
Variable apply_formula(const Tape& tape, std::span<const Argument<Variable>> arguments) {
  SmallVector<Operand, 4> operands;
  SmallVector<const Variable*, 4> inputs;
  SmallVector<std::optional<Scalar>, 4> scalars;
  for (const auto& [variable, scalar, is_scalar] : arguments) {
    operands.push_back(is_scalar ? Operand(scalar) : variable.array());
    inputs.push_back(&variable);
    scalars.push_back(is_scalar ? std::optional(scalar) : std::nullopt);
  }
  const Array& first = first_floating(tape.name, operands);
  for (const Operand& operand : operands) {
    if (operand.array == nullptr || !is_floating(operand.array->dtype())) continue;
    if (autocast_mixes(first, *operand.array)) return apply_formula(tape, widened_arguments(arguments));
    check_alike(tape.name, "one argument", first, "another", *operand.array);
  }

  Operation operation(tape.name.c_str(), inputs);
  for (std::size_t i = 0; operation.is_observed() && i < arguments.size(); ++i) {
    if (arguments[i].is_scalar) operation.with_number(i, arguments[i].scalar);
  }
  return operation.as("formula", &tape)
      .record(map(tape, operands, first.dtype()), retain_inputs, [&tape, scalars](BackwardContext& c) {
        SmallVector<Argument<Variable>, 4> extended;
        for (int i = 0; i < scalars.size(); ++i) {
          extended.push_back(scalars[i] ? Argument<Variable>(*scalars[i]) : c.input(i));
        }
        extended.push_back(c.grad_output());
        for (int i = 0; i < scalars.size(); ++i) {
          if (!c.needs_grad(i)) continue;
          const Tape& gradient = tape.gradient(static_cast<std::size_t>(i));
          c.set_grad(i, unbroadcast(apply_formula(gradient, extended), c, i));
        }
      });
}

Array map_floating(Formula formula, const Variable& x) {
  check_floating(AnyFormula(formula).name(), "x", x.array());
  return map(formula, {x.array()});
}

// Replaces gy by `gradient(retained, gy)` if nothing else can see it, which saves an array and its memory traffic.
bool try_in_place(Formula gradient, const Array& retained, const Variable& gy) {
  if (!is_writable(gy) || gy.array().strides() != retained.strides()) return false;
  map_unchecked(gradient, {&gy.array()}, {retained, gy.array()});
  return true;
}

}  // namespace

Variable functions::apply_builtin(const Tape& tape, std::initializer_list<Argument<Variable>> arguments) {
  const Array& first = arguments.begin()->handle.array();
  check_floating(tape.name, arguments.size() == 1 ? "x" : "the first argument", first);
  for (const Argument<Variable>& other : arguments) {
    if (!other.is_scalar) check_combinable(tape.name, "the first argument", first, "another", other.handle.array());
  }
  return apply_formula(tape, arguments);
}

const Tape& functions::with_gradients(const Tape& tape, std::initializer_list<const Tape*> gradients) {
  for (std::size_t input = 0; const Tape* gradient : gradients) tape.gradients[input++] = gradient;
  return tape;  // NOLINT(bugprone-return-const-ref-from-parameter): a traced tape lives for ever
}

Variable functions::elementwise(Formula formula, const Variable& x, Formula gradient) {
  const Tape& tape = AnyFormula(formula).tape();
  return Operation(tape.name.c_str(), {&x})
      .as("formula", &tape)
      .record(map_floating(formula, x), retain_inputs, [&tape, gradient](BackwardContext& c) -> Variable {
        if (is_backprop_enabled()) return apply_builtin(tape.gradient(0), {c.input(0), c.grad_output()});
        const Variable input = c.input(0);
        if (try_in_place(gradient, input.array(), c.grad_output())) return c.grad_output();
        return map(gradient, {input.array(), c.grad_output().array()});
      });
}

Variable functions::elementwise(Formula formula, const Variable& x, Retain retain, GradientFunction gradient,
                                std::optional<Formula> in_place) {
  const char* label =
      AnyFormula(formula).name().data();  // NOLINT(bugprone-suspicious-stringview-data-usage): a literal
  return Operation(label, {&x})
      .record(map_floating(formula, x), retain,
              [gradient, in_place, from_output = retain.outputs != 0](BackwardContext& c) {
                const Variable retained = from_output ? c.output() : c.input(0);
                if (in_place && try_in_place(*in_place, retained.array(), c.grad_output())) return c.grad_output();
                return gradient(retained, c.grad_output());
              });
}

Variable ElementwiseFunction::run(std::initializer_list<Argument> arguments) const {
  check_arity(*tape_, arguments.size(), 1);
  return apply_formula(*tape_, arguments);
}

}  // namespace catena
