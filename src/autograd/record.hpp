#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>
#include <utility>

#include "autograd/attributes.hpp"
#include "autograd/graph.hpp"
#include "autograd/observed_call.hpp"
#include "base/compiler.hpp"
#include "base/immovable.hpp"
#include "base/thread_context.hpp"

// How the built-in functions join the graph: each computes its result and hands it, with its backward rules, to an
// `Operation`.
namespace catena::detail {

struct Tape;

/// A function whose forward pass has already run.
class RecordedFunction : public FunctionNode {
 public:
  explicit RecordedFunction(const char* label) noexcept : label_(label) {}

  std::string label() const final { return label_; }
  Arrays forward(const Arrays& inputs) final;

 private:
  const char* label_;
};

/// The graph node of a built-in function. It stores the backward rules that were given to `Operation::record`.
template <class... Rules>
class FunctionWithRules final : public RecordedFunction {
 public:
  explicit FunctionWithRules(const char* label, Rules... rules)
      : RecordedFunction(label), rules_(std::move(rules)...) {}

  void backward(BackwardContext& context) override {
    // A built-in function has recorded the casts of an Autocast as nodes of their own.
    const ScopedValue already_cast(thread_context.modes.autocast, Dtype::float32);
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

/// Which inputs and outputs a function keeps for its backward rules.
inline constexpr Retain retain_nothing{};
inline constexpr Retain retain_output{.outputs = 1};
inline constexpr Retain retain_inputs{.inputs = ~std::uint64_t{0}};
constexpr Retain retain_input(int index, bool wanted = true) { return {.inputs = std::uint64_t{wanted} << index}; }
constexpr Retain operator|(Retain a, Retain b) { return {a.inputs | b.inputs, a.outputs | b.outputs}; }
/// Retains what a product needs: the gradient of each input reads only the other input.
inline Retain retain_crosswise(const Variable& a, const Variable& b) {
  return retain_input(0, requires_grad(b)) | retain_input(1, requires_grad(a));
}

/// One application of a built-in function. Hooks see it start when it is constructed. In `Operation(...).record(...)`
/// that is before the arguments of `record` are evaluated, so a timing hook measures the forward computation.
class Operation : Immovable {
 public:
  template <std::size_t Count>
  Operation(const char* label, const Variable* const (&inputs)[Count]) : label_(label) {
    static_assert(Count <= std::tuple_size_v<decltype(few_)>);
    std::copy_n(inputs, Count, few_.begin());
    inputs_ = {few_.data(), Count};
    if (has_active_hooks()) observe();
  }
  /// The list must outlive the operation.
  Operation(const char* label, std::span<const Variable* const> inputs) : label_(label), inputs_(inputs) {
    if (has_active_hooks()) observe();
  }
  ~Operation() = default;

  /// Whether a hook sees this call. If none does, `as`, `with` and `with_number` do nothing. They describe the call for
  /// the exporter, whose tables in src/onnx/export say which attributes each kind of operation needs.
  bool is_observed() const noexcept { return observed_ != nullptr; }
  /// Names the kind of operation, where that is not the label. The kind "formula" comes with its tape.
  Operation& as(const char* kind, const Tape* formula = nullptr) {
    if (observed_) [[unlikely]]
      describe_kind(kind, formula);
    return *this;
  }
  /// Gives the attributes, as in `with<attr::Split>(axis, sizes)`. The struct is built only if a hook will see it.
  template <class Struct, class... Fields>
  Operation& with(const Fields&... fields) {
    // The lambda keeps the code that copies the fields out of every caller.
    if (observed_) [[unlikely]]
      [&]() CATENA_NOINLINE_LAMBDA { describe(Struct{fields...}); }();
    return *this;
  }
  /// Says that the operand at position `place` of an elementwise function is a number.
  Operation& with_number(std::size_t place, Scalar number) {
    if (observed_) [[unlikely]]
      describe_number(place, number);
    return *this;
  }

  /// Makes the variable for the result `y`, and adds a node to the graph if a gradient is needed. The backward rules
  /// are lambdas that take a BackwardContext. Either there is one for each leading input, which returns that input's
  /// gradient and runs only if it is needed, or there is a single one that returns nothing and sets all gradients. A
  /// rule must not capture a Variable; it gets retained values from the context.
  template <class... Rules>
  Variable record(Array y, Retain retain, Rules... rules) {
    if (!needs_node()) return constant(std::move(y));
    return connect(new FunctionWithRules<Rules...>(label_, std::move(rules)...), std::move(y), retain);
  }
  /// Like `record`, for a function with several results.
  template <class... Rules>
  Variables record_all(const Arrays& ys, Retain retain, Rules... rules) {
    return connect_all(needs_node() ? new FunctionWithRules<Rules...>(label_, std::move(rules)...) : nullptr, ys,
                       retain);
  }
  /// Makes the variable for a result that has no gradient.
  Variable constant(Array y) {
    if (observed_) observed_->finish_forward({y}, nullptr);
    return {std::move(y)};
  }

 private:
  bool needs_node() const {
    return records_graph() && std::ranges::any_of(inputs_, [](const Variable* x) { return requires_grad(*x); });
  }
  void observe();
  void describe_kind(const char* kind, const Tape* formula);
  template <class Struct>
  void describe(const Struct& attributes);
  void describe_number(std::size_t place, Scalar number);
  Variable connect(FunctionNode* fresh, Array y, Retain retain);
  Variables connect_all(FunctionNode* fresh, const Arrays& ys, Retain retain);

  const char* label_;
  std::array<const Variable*, 5> few_;
  std::span<const Variable* const> inputs_;
  std::unique_ptr<ObservedCall> observed_;
};

inline SmallVector<const Variable*, 8> addresses_of(VariableSpan xs) {
  SmallVector<const Variable*, 8> addresses;
  for (const Variable& x : xs) addresses.push_back(&x);
  return addresses;
}

/// Sets all gradients in a backward rule by differentiating a recomputation. `inputs` stand for the function's inputs,
/// and `outputs` were computed again from them.
void differentiate_again(BackwardContext& context, VariableSpan inputs, VariableSpan outputs);

/// The array of an optional input, or an undefined one if it is absent.
inline Array optional_array(const Variable& x) { return handle_of(x) ? x.array() : Array(); }
inline Arrays optional_arrays(VariableSpan xs) {
  Arrays arrays;
  for (const Variable& x : xs) arrays.push_back(optional_array(x));
  return arrays;
}

}  // namespace catena::detail
