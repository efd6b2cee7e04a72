// The function runs with a graph, which shows the variables it reaches besides its arguments. One node with all those
// as inputs then takes that graph's place.
#include <catena/functions/forget.hpp>
#include <unordered_set>

#include "core/journal.hpp"
#include "core/storage.hpp"
#include "functions/common.hpp"

namespace catena::detail {
namespace {

// Collects the variables that require a gradient and come from outside its scope.
class Boundary final : public GraphWatcher {
 public:
  explicit Boundary(const Variables& known) : variables(known) {
    for (const Variable& x : known) {
      if (requires_grad(x)) seen_.insert(existing_node(*handle_of(x)));
    }
  }

  void note(const Variable& x) {
    if (!requires_grad(x)) return;
    const NodeBody* node = existing_node(*handle_of(x));
    if (!inside_.contains(node->creator.get()) && seen_.insert(node).second) variables.push_back(x);
  }

  Variables variables;

 private:
  void on_function(const FunctionNode& function, std::span<const Variable* const> inputs) override {
    for (const Variable* x : inputs) note(*x);
    inside_.insert(&function);
  }

  std::unordered_set<const FunctionNode*> inside_;
  std::unordered_set<const NodeBody*> seen_;
};

// Sets the thread up as it was in the forward pass.
class Recomputation {
 public:
  Recomputation(const Config& forward, const std::string* link_path)
      : config_(std::exchange(config, forward)), link_path_(std::exchange(recomputed_link_path, link_path)) {
    config.recomputing = true;
  }
  Recomputation(const Recomputation&) = delete;
  Recomputation& operator=(const Recomputation&) = delete;
  ~Recomputation() {
    config = config_;
    recomputed_link_path = link_path_;
  }

 private:
  Config config_;
  const std::string* link_path_;
};

class Forget final : public RecordedFunction {
 public:
  Forget(Recomputable function, int arguments)
      : RecordedFunction("forget"), function_(std::move(function)), arguments_(arguments) {}

  // Adds to `reached`, which starts with the arguments, whatever else the function reaches.
  std::vector<Variable> run(Variables& reached, bool replays) {
    const Journal::Scope journal(journal_, replays);
    Boundary boundary(reached);
    std::vector<Variable> ys = function_(Variables(reached.begin(), reached.begin() + arguments_));
    journal.finish();
    for (const Variable& y : ys) boundary.note(y);
    reached = std::move(boundary.variables);
    return ys;
  }

  void backward(BackwardContext& context) override {
    Variables inputs;
    std::vector<Variable> ys;
    {
      const Recomputation again(config_, Graph::link_path(*this));
      for (int i = 0; i < context.input_count(); ++i) inputs.push_back(context.input(i));
      Variables reached(inputs.begin(), inputs.begin() + arguments_);
      ys = run(reached, true);
      std::erase_if(ys, [](const Variable& y) { return !requires_grad(y); });
      if (!std::ranges::equal(reached, inputs, is_unchanged) || std::ssize(ys) != context.output_count()) {
        fail<GradientError>(
            "forget: the function uses other variables when it runs again; pass the state that it changes, "
            "such as a recurrent cell's, as arguments and results");
      }
    }
    differentiate_again(context, inputs, ys);
  }

 private:
  static bool is_unchanged(const Variable& now, const Variable& retained) {
    if (now.is(retained)) return true;
    return existing_node(*handle_of(now)) == existing_node(*handle_of(retained)) &&
           (now.array().shares_storage_with(retained.array()) || storage_of(now.array()).is_borrowed());
  }

  bool is_transparent() const noexcept override { return true; }

  Recomputable function_;
  int arguments_;
  Config config_ = config;
  Journal journal_;
};

}  // namespace

std::vector<Variable> forget_list(Recomputable function, const Variables& inputs) {
  if (!is_backprop_enabled()) return function(inputs);
  auto* const forget = new Forget(std::move(function), inputs.size());
  const auto node = Ref<FunctionNode>::adopt(forget);
  if (active_hooks != nullptr) Graph::link_path(*node) = running_link_path();
  Variables reached = inputs;
  std::vector<Variable> ys = forget->run(reached, false);
  if (std::ranges::none_of(ys, [](const Variable& y) { return requires_grad(y); })) return ys;

  Graph::connect_inputs(*node, addresses_of(reached), retain_inputs.inputs);
  for (Variable& y : ys) {
    if (requires_grad(y)) y = Graph::connect_output(node, y.array(), 0);
  }
  return ys;
}

}  // namespace catena::detail
