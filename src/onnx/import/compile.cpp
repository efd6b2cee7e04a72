// Turns nodes into steps. It decides for each value whether it lies on the host, and in which tier it is computed.
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "base/text.hpp"
#include "onnx/import/program.hpp"

namespace catena::detail::importer {
namespace {

enum class Tier : std::uint8_t { constants, weights, call };

struct Slot {
  int index;
  Tier tier;
  bool on_host;
};

// Brings a value of the host to the model's device and dtype. A mask of the lowest float32 must stay finite in 16 bits,
// since zero times an infinity is NaN.
Results placed(const Call& c) {
  Variable x = c[0];
  if (const Dtype dtype = c.dtype(x.dtype()); dtype != x.dtype()) {
    const DtypeTraits& traits = dtype_traits(dtype);
    const double largest = std::ldexp(2 - std::ldexp(2, -traits.digits), traits.max_exponent - 1);
    if (!holds_all_of(dtype, x.dtype())) x = F::where(F::absolute(x) == HUGE_VAL, x, F::clip(x, -largest, largest));
    x = F::cast(x, dtype);
  }
  return x.device() == c.device() ? x : F::copy(x, c.device());
}

// Lets each step free the slots that it is the last to need. A subgraph frees only what it computes itself.
void plan_frees(const std::vector<std::vector<Step>*>& tiers, const std::vector<int>& kept, bool owns_all) {
  std::unordered_set<int> own;
  for (const Step& step : *tiers.back()) own.insert(step.outputs.begin(), step.outputs.end());
  std::unordered_set<int> later(kept.begin(), kept.end());
  later.insert(no_slot);
  for (auto* tier : std::views::reverse(tiers)) {
    for (Step& step : std::views::reverse(*tier)) {
      for (const std::vector<int>* slots : {&step.inputs, &step.captured, &step.outputs}) {
        for (const int slot : *slots) {
          if (later.insert(slot).second && (owns_all || own.contains(slot))) step.freed.push_back(slot);
        }
      }
    }
  }
}

class Compiler {
 public:
  Compiler(FlatModel& model, std::set<std::string>& unsupported) : model_(model), unsupported_(unsupported) {
    for (const Stored& tensor : model.stored) {
      const bool is_weight = tensor.role == Role::parameter || tensor.role == Role::statistic;
      define(tensor.name, is_weight ? Tier::weights : Tier::constants, !is_weight);
    }
  }

  Program run(const Graph& graph) && {
    program_.body = compile_graph(graph, nullptr);
    plan_frees({&program_.of_constants, &program_.of_weights, &program_.body.steps}, program_.body.outputs, true);
    return std::move(program_);
  }

 private:
  // A graph that is being compiled. `owner` is the step that runs it, or null for the main graph.
  struct Target {
    Body& body;
    Step* owner;
    std::unordered_map<int, Slot> placed_copies = {};
  };

  Slot define(const std::string& name, Tier tier, bool on_host) {
    const Slot slot{static_cast<int>(program_.slot_count++), tier, on_host};
    if (!name.empty()) slots_.insert_or_assign(name, slot);
    return slot;
  }

  std::vector<Step>& steps_of(Tier tier, Target& target) {
    if (tier == Tier::call) return target.body.steps;
    return tier == Tier::constants ? program_.of_constants : program_.of_weights;
  }

  Slot slot_of(const std::string& name) {
    if (const auto problem = model_.problems.find(name); problem != model_.problems.end())
      unsupported_.insert(problem->second.what);
    return slots_.at(name);
  }

  // Returns the slot from which a step reads a value, as data on the device if `is_data`.
  Slot read(const std::string& name, bool is_data, Target& target) {
    Slot slot = slot_of(name);
    if (is_data && slot.on_host) {
      if (!target.placed_copies.contains(slot.index)) {
        const Slot copy = define("", slot.tier, false);
        steps_of(slot.tier, target).push_back({placed, {slot.index}, {copy.index}, false, displayable(name)});
        target.placed_copies.emplace(slot.index, copy);
      }
      if (target.owner != nullptr) target.owner->captured.push_back(slot.index);
      slot = target.placed_copies.at(slot.index);
    }
    if (target.owner != nullptr) target.owner->captured.push_back(slot.index);
    return slot;
  }

  Body compile_graph(const Graph& graph, Step* owner) {
    Body body{.inputs = {}, .steps = {}, .outputs = {}, .declared = graph.outputs};
    Target target{body, owner};
    for (const Value& input : graph.inputs) body.inputs.push_back(define(input.name, Tier::call, false).index);
    for (const Node& node : graph.nodes) add_step(node, target);
    for (const Value& output : graph.outputs) {
      Slot slot = read(output.name, true, target);
      // The caller may write to a result, so it must not be one that is cached.
      if (owner == nullptr && slot.tier != Tier::call) {
        const Slot copy = define("", Tier::call, false);
        body.steps.push_back({[](const Call& c) { return F::copy(c[0], c[0].device()); }, {slot.index}, {copy.index}});
        slot = copy;
      }
      body.outputs.push_back(slot.index);
    }
    if (owner != nullptr) plan_frees({&body.steps}, body.outputs, false);
    return body;
  }

  Kernel build(const Node& node, const Operator& row, Step& step) {
    const Attributes::Surroundings around{
        [&](const std::string& value) { return model_.find(value) != nullptr; },
        [&](const Graph& graph) { return std::make_shared<const Body>(compile_graph(graph, &step)); }, unsupported_};
    Attributes attributes(node, around);
    Kernel kernel = row.plain != nullptr ? Kernel(row.plain) : row.builder(attributes);
    attributes.refuse_unread();
    return kernel;
  }

  const Operator* checked_row(const Node& node) {
    const Operator* const row = find_operator(node.op);
    if (row != nullptr && row->fits(node)) {
      if (node.opset < oldest_opset || node.opset > newest_opset)
        unsupported_.insert(format("opset {} (Catena reads {} to {})", node.opset, oldest_opset, newest_opset));
      return row;
    }
    unsupported_.insert(
        row == nullptr ? "the operator " + displayable(node.op)
                       : format("{} with {} inputs and {} outputs", node.op, node.inputs.size(), node.outputs.size()));
    return nullptr;
  }

  void add_step(const Node& node, Target& target) {
    const Operator* const row = checked_row(node);
    const bool is_pure = row != nullptr && row->is_pure;
    Step step{.kernel = {}, .inputs = {}, .outputs = {}, .on_host = is_pure};
    // A subgraph may never run, so none of its steps runs ahead of it.
    Tier tier = is_pure && target.owner == nullptr ? Tier::constants : Tier::call;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.inputs[i].empty()) continue;
      const Slot slot = slot_of(node.inputs[i]);
      tier = std::max(tier, slot.tier);
      step.on_host = step.on_host && (slot.on_host || row->use_of(i) == Use::shape);
    }
    for (std::size_t i = 0; row != nullptr && i < node.inputs.size(); ++i) {
      const bool is_data = !step.on_host && row->use_of(i) != Use::setting;
      step.inputs.push_back(node.inputs[i].empty() ? no_slot : read(node.inputs[i], is_data, target).index);
    }
    if (row != nullptr) step.kernel = build(node, *row, step);
    if (target.owner != nullptr)
      target.owner->captured.insert(target.owner->captured.end(), step.captured.begin(), step.captured.end());
    for (const std::string& output : node.outputs)
      step.outputs.push_back(output.empty() ? no_slot : define(output, tier, step.on_host).index);
    step.label = displayable(
        format("{} '{}'", node.op, node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name));
    steps_of(tier, target).push_back(std::move(step));
  }

  FlatModel& model_;
  std::set<std::string>& unsupported_;
  Program program_;
  std::unordered_map<std::string, Slot> slots_;
};

}  // namespace

Program compile(const Graph& graph, FlatModel& model, std::set<std::string>& unsupported) {
  return Compiler(model, unsupported).run(graph);
}

}  // namespace catena::detail::importer
