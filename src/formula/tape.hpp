#pragma once

#include <array>
#include <atomic>
#include <catena/core/expr.hpp>
#include <optional>
#include <string>
#include <vector>

#include "formula/formula.hpp"

// A tape is a formula as data. It is what the CPU interprets, and what GPU source, derivatives and ONNX nodes are made
// from.
namespace catena::detail {

/// A node of an expression tree: a row of primitives.inc applied to arguments, an input, or else a constant.
struct ExprNode {
  std::optional<Formula> primitive = {};
  std::vector<Expr> arguments = {};
  std::optional<std::size_t> input = {};
  double constant = 0;
};

/// Makes the node for a primitive applied to arguments.
Expr apply_primitive(Formula primitive, std::vector<Expr> arguments);

struct Schedule;

/// A formula as a list of steps. Its values are numbered: first the inputs, then the result of each step.
/// Equal formulas share one tape, which lives as long as the process, so its address identifies it.
struct Tape {
  struct Step {
    std::optional<Formula> primitive;  // none for a constant
    std::vector<std::size_t> arguments;
    double constant;
  };

  /// The derived formula for the gradient of one input. It takes (inputs..., gy), and returns gy times the derivative
  /// of the only result with respect to that input.
  const Tape& gradient(std::size_t input) const;
  /// The instructions that an interpreter runs for this formula. schedule.hpp describes them.
  const Schedule& schedule() const;

  std::string name;
  std::size_t inputs = 0;
  std::vector<Step> steps;
  std::vector<std::size_t> results;
  /// The rough time per element, as a multiple of that of an addition.
  std::int64_t cost = 1;
  /// The results of `gradient`, each made on first use.
  mutable std::array<std::atomic<const Tape*>, max_operands> gradients = {};
  /// The result of `schedule`, made on first use.
  mutable std::atomic<const Schedule*> scheduled = nullptr;
};

/// Joins calls of formulas into one formula. Its values are numbered: first the inputs, then one for each call.
class Composition {
 public:
  explicit Composition(std::size_t inputs);

  /// Returns the number of the result. The formula must have only one.
  std::size_t call(AnyFormula formula, std::span<const std::size_t> arguments);
  /// Returns the number of what an array of bools would hold for this value.
  std::size_t as_condition(std::size_t value);
  /// Returns the whole formula. Its schedule keeps each built-in formula as one instruction.
  const Tape& finish(std::span<const std::size_t> results) const;

 private:
  struct Value {
    Expr in_primitives;
    Expr in_calls;  // a node of it may be any built-in formula
    bool is_condition = false;
  };

  std::size_t inputs_;
  std::vector<Value> values_;
  std::vector<std::string_view> names_;
};

/// The rough time of a primitive per element, in quarters of a whole pass over the arrays. A cheap one takes 1.
int cost_of(Formula primitive);

/// Throws unless a call with this many arguments and targets fits the formula.
void check_arity(const Tape& tape, std::size_t arguments, std::size_t targets);

}  // namespace catena::detail
