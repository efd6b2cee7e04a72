#pragma once

#include <algorithm>
#include <initializer_list>
#include <tuple>
#include <utility>

#include "autograd/graph.hpp"

// How the built-in functions join the graph.
namespace catena::detail {

/// A function whose forward pass has already run.
class RecordedFunction : public FunctionNode {
 public:
  explicit RecordedFunction(const char* label) noexcept : label_(label) {}

  std::string label() const final { return label_; }
  Arrays forward(const Arrays& inputs) final;

 private:
  const char* label_;
};

template <class... Rules>
class FunctionWithRules final : public RecordedFunction {
 public:
  explicit FunctionWithRules(const char* label, Rules... rules)
      : RecordedFunction(label), rules_(std::move(rules)...) {}

  void backward(BackwardContext& context) override {
    int input = 0;
    std::apply([&](Rules&... rules) { (run(rules, context, input++), ...); }, rules_);
  }

 private:
  template <class Rule>
  static void run(Rule& rule, BackwardContext& context, int input) {
    if constexpr (std::is_void_v<decltype(rule(context))>) {
      rule(context);
    } else if (context.needs_grad(input)) {
      context.set_grad(input, rule(context));
    }
  }

  std::tuple<Rules...> rules_;
};

struct Inputs : std::span<const Variable* const> {
  Inputs(std::initializer_list<const Variable*> list) noexcept : span(list.begin(), list.size()) {}
  explicit Inputs(std::span<const Variable* const> list) noexcept : span(list) {}
};

inline constexpr Retain retain_nothing{};
inline constexpr Retain retain_output{.outputs = 1};
inline constexpr Retain retain_inputs{.inputs = ~std::uint64_t{0}};
constexpr Retain retain_input(int index, bool wanted = true) { return {.inputs = std::uint64_t{wanted} << index}; }
constexpr Retain operator|(Retain a, Retain b) { return {a.inputs | b.inputs, a.outputs | b.outputs}; }
/// For a function of two inputs where the gradient of each needs only the other.
inline Retain retain_crosswise(const Variable& a, const Variable& b) {
  return retain_input(0, requires_grad(b)) | retain_input(1, requires_grad(a));
}

Variable connect(FunctionNode* fresh, Inputs inputs, Array y, Retain retain);

/// Makes the variable for `y`, which was computed from `inputs`. The rules are lambdas of a BackwardContext: either
/// one for each leading input, which returns its gradient and runs only if that is needed, or a single one that
/// returns nothing and sets them all. They must not capture a Variable.
template <class... Rules>
Variable record(const char* label, Inputs inputs, Array y, Retain retain, Rules... rules) {
  if (!is_backprop_enabled() || std::ranges::none_of(inputs, [](const Variable* x) { return requires_grad(*x); })) {
    return {std::move(y)};
  }
  return connect(new FunctionWithRules<Rules...>(label, std::move(rules)...), inputs, std::move(y), retain);
}

/// The array of an optional input, or an undefined one if it is absent.
inline Array optional_array(const Variable& x) { return x.handle() ? x.array() : Array(); }

}  // namespace catena::detail
