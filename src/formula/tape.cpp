// Turns expression trees into tapes, and keeps one tape for each distinct formula.
#include "formula/tape.hpp"

#include <bit>
#include <map>
#include <memory>

#include "base/fail.hpp"
#include "base/registry_lock.hpp"
#include "formula/schedule.hpp"

namespace catena::detail {
namespace {

// The content of a step or a tape as numbers, for finding equal ones.
using Signature = std::vector<std::uint64_t>;

// Appends the nodes of expression trees to a tape, each after its arguments. Equal subexpressions become one step.
class Linearizer {
 public:
  explicit Linearizer(Tape& tape) : tape_(tape) {}

  std::size_t value_of(const Expr& expr) {
    const ExprNode* node = expr.node().get();
    if (node == nullptr) fail<ValueError>("{}: the formula uses an Expr that was moved from", tape_.name);
    if (node->input >= tape_.inputs) fail<ValueError>("{}: the formula uses an input of another one", tape_.name);
    if (node->input) return *node->input;
    if (const auto known = by_node_.find(node); known != by_node_.end()) return known->second;

    Tape::Step step{node->primitive, {}, node->constant};
    for (const Expr& argument : node->arguments) step.arguments.push_back(value_of(argument));
    Signature content{step.arguments.size(), step.primitive ? static_cast<std::uint64_t>(*step.primitive)
                                                            : std::bit_cast<std::uint64_t>(step.constant)};
    for (const std::size_t argument : step.arguments) content.push_back(argument);
    const auto [entry, is_new] = by_content_.try_emplace(content, tape_.inputs + tape_.steps.size());
    if (is_new) {
      tape_.steps.push_back(std::move(step));
      for (const std::uint64_t word : content) signature_.push_back(word);
    }
    return by_node_[node] = entry->second;
  }

  Signature signature() const {
    Signature all = signature_;
    for (const std::size_t result : tape_.results) all.push_back(result);
    all.push_back(tape_.results.size());
    all.push_back(tape_.inputs);
    return all;
  }

 private:
  Tape& tape_;
  std::map<const ExprNode*, std::size_t> by_node_;
  std::map<Signature, std::size_t> by_content_;
  Signature signature_;
};

// The first result of a tape for these arguments.
Expr substituted(const Tape& tape, std::vector<Expr> values) {
  for (const Tape::Step& step : tape.steps) {
    ExprNode node{.primitive = step.primitive, .constant = step.constant};
    for (const std::size_t argument : step.arguments) node.arguments.push_back(values[argument]);
    values.emplace_back(std::make_shared<ExprNode>(std::move(node)));
  }
  return values[tape.results[0]];
}

std::int64_t total_cost(const Tape& tape) {
  std::int64_t quarters = 4;
  for (const Tape::Step& step : tape.steps) quarters += step.primitive ? cost_of(*step.primitive) : 0;
  return quarters / 4;
}

}  // namespace

int cost_of(Formula primitive) {
  enum Cost : std::uint8_t { cheap = 1, medium = 4, slow = 16 };
  static constexpr Cost costs[] = {
#define CATENA_PRIMITIVE(name, arity, cost, ...) cost,
#include "formula/primitives.inc"
  };
  return costs[static_cast<std::size_t>(primitive)];
}

Expr formula_input(std::size_t index) { return Expr(std::make_shared<ExprNode>(ExprNode{.input = index})); }

const Tape& record_formula(std::string name, std::size_t inputs, const std::vector<Expr>& results) {
  if (results.empty() || inputs + results.size() > max_operands) {
    fail<ValueError>("{}: the formula has {} inputs and {} results, but needs a result, and can have {} of both", name,
                     inputs, results.size(), max_operands);
  }
  auto tape = std::make_unique<Tape>();
  tape->name = std::move(name);
  tape->inputs = inputs;
  Linearizer linearizer(*tape);
  for (const Expr& result : results) tape->results.push_back(linearizer.value_of(result));
  tape->cost = total_cost(*tape);

  static auto* const tapes = new std::map<std::pair<std::string, Signature>, std::unique_ptr<Tape>>;
  const auto lock = lock_registries();
  std::unique_ptr<Tape>& shared = (*tapes)[{tape->name, linearizer.signature()}];
  if (!shared) shared = std::move(tape);
  return *shared;
}

Composition::Composition(std::size_t inputs) : inputs_(inputs) {
  for (std::size_t i = 0; i < inputs; ++i) values_.push_back({formula_input(i), formula_input(i)});
}

std::size_t Composition::call(AnyFormula formula, std::span<const std::size_t> arguments) {
  std::vector<Expr> in_primitives;
  std::vector<Expr> in_calls;
  for (const std::size_t argument : arguments) {
    in_primitives.push_back(values_[argument].in_primitives);
    in_calls.push_back(values_[argument].in_calls);
  }
  const Tape& tape = formula.tape();
  const auto is_one_of = [&](const auto... some) {
    return formula.is_builtin() && ((formula.builtin() == some) || ...);
  };
  const bool is_one_call = formula.is_builtin() && !is_one_of(Formula::identity);
  values_.push_back({substituted(tape, in_primitives),
                     is_one_call ? Expr(std::make_shared<ExprNode>(ExprNode{formula.builtin(), in_calls}))
                                 : substituted(tape, in_calls),
                     is_one_of(Formula::less, Formula::less_equal, Formula::equal, Formula::not_equal)});
  names_.push_back(formula.name());
  return values_.size() - 1;
}

std::size_t Composition::as_condition(std::size_t value) {
  const Value given = values_[value];
  if (given.is_condition) return value;
  const auto test = [](const Expr& x) { return apply_primitive(Formula::not_equal, {x, Expr(0.0)}); };
  values_.push_back({test(given.in_primitives), test(given.in_calls), true});
  return values_.size() - 1;
}

const Tape& Composition::finish(std::span<const std::size_t> results) const {
  constexpr std::size_t most_names = 6;
  std::string name(names_[0]);
  for (std::size_t i = 1; i < std::min(names_.size(), most_names); ++i) name += format(" + {}", names_[i]);
  if (names_.size() > most_names) name += format(" + {} more", names_.size() - most_names);
  Tape calls;
  calls.inputs = inputs_;
  Linearizer linearizer(calls);
  std::vector<Expr> expressions;
  for (const std::size_t result : results) {
    expressions.push_back(values_[result].in_primitives);
    calls.results.push_back(linearizer.value_of(values_[result].in_calls));
  }
  const Tape& whole = record_formula(std::move(name), inputs_, expressions);
  schedule_as(whole, calls);
  return whole;
}

void check_arity(const Tape& tape, std::size_t arguments, std::size_t targets) {
  if (arguments != tape.inputs) {
    fail<ValueError>("{}: the formula takes {} arguments but got {}", tape.name, tape.inputs, arguments);
  }
  if (targets != tape.results.size()) {
    fail<ValueError>(
        "{}: the formula has {} results but the call takes {}; ElementwiseKernel::into needs a target for "
        "each",
        tape.name, tape.results.size(), targets);
  }
}

}  // namespace catena::detail
