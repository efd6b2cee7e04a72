#include "onnx/export/trace.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "array/storage.hpp"
#include "base/thread_context.hpp"
#include "onnx/export/operations.hpp"

namespace catena::detail::exporter {
namespace {

// Records each function call as a step. It identifies a value by the address of its array, and keeps every array alive
// so that no address is reused.
class Tracer final : public FunctionHook {
 public:
  explicit Tracer(const std::vector<Array>& inputs) {
    trace_.input_count = inputs.size();
    for (const Array& input : inputs) add(input, true);
  }

  void forward_postprocess(const FunctionCall& seen) override {
    const auto& call = static_cast<const DetailedCall&>(seen);
    TracedStep step{call.label, std::string(call.link_path), call.details};
    bool depends_on_input = false;
    for (int i = 0; i < call.given.size(); ++i) {
      step.inputs.push_back(call.given[i].defined() ? find(call.given[i]) : absent_value);
      if (step.inputs.back() == absent_value) continue;
      TracedValue& value = trace_.values[step.inputs.back()];
      depends_on_input = depends_on_input || value.depends_on_input;
      const std::string& name = call.input_names[static_cast<std::size_t>(i)];
      if (value.name.empty() && !name.empty())
        value.name = (step.link_path.size() > 1 ? step.link_path.substr(1) + '/' : "") + name;
    }
    // A step that has no ONNX mapping and does not depend on the input is left out. Its results become constants.
    if (!depends_on_input && find_converter(step.details.kind) == nullptr) return;
    for (const Array& result : call.results) step.outputs.push_back(add(result, depends_on_input));
    trace_.steps.push_back(std::move(step));
  }

  Trace finish(const Variables& outputs) && {
    for (const Variable& output : outputs) {
      if (output.defined()) trace_.outputs.push_back(find(output.array()));
    }
    for (ValueId id = 0; id < arrays_.size(); ++id) {
      if (trace_.values[id].constant.defined()) check_unchanged(id);
    }
    return std::move(trace_);
  }

 private:
  ValueId add(const Array& array, bool depends_on_input) {
    trace_.values.push_back({array.shape(), array.dtype(), depends_on_input});
    arrays_.emplace_back(array, storage_of(array).version());
    if (depends_on_input) input_dependent_.insert(&storage_of(array));
    return ids_[&detail::body_of(array)] = trace_.values.size() - 1;
  }

  void check_unchanged(ValueId id) {
    if (storage_of(arrays_[id].first).version() != arrays_[id].second) trace_.values[id].fault = "was written in place";
  }

  ValueId find(const Array& array) {
    if (const auto known = ids_.find(&detail::body_of(array)); known != ids_.end()) {
      check_unchanged(known->second);
      return known->second;
    }
    const ValueId id = add(array, false);
    trace_.values[id].constant = array;
    trace_.values[id].version = arrays_[id].second;
    if (input_dependent_.contains(&storage_of(array))) {
      trace_.values[id].fault = "was taken from a variable's array()";
      trace_.values[id].depends_on_input = true;
    }
    return id;
  }

  Trace trace_;
  std::vector<std::pair<Array, std::uint64_t>> arrays_;  // with their storage's version
  std::unordered_map<const ArrayBody*, ValueId> ids_;
  std::unordered_set<const Storage*> input_dependent_;
};

std::vector<const TracedStep*> needed_steps(const Trace& trace) {
  std::unordered_set<ValueId> needed(trace.outputs.begin(), trace.outputs.end());
  std::vector<const TracedStep*> steps;
  for (std::size_t i = trace.steps.size(); i-- > 0;) {
    const TracedStep& step = trace.steps[i];
    if (std::ranges::none_of(step.outputs, [&](ValueId id) { return needed.contains(id); })) continue;
    needed.insert(step.inputs.begin(), step.inputs.end());
    steps.push_back(&step);
  }
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

Trace record_trace(const ExportedCall& call, const std::vector<Array>& inputs) {
  const EvalMode evaluating;
  const NoBackprop no_graph;
  const ScopedValue by_parts(thread_context.modes.fuses_layers, false);
  Tracer tracer(inputs);
  const FunctionHookScope scope(tracer);
  const Variables outputs = call({inputs.begin(), inputs.end()});
  return std::move(tracer).finish(outputs);
}

Trace pruned(const Trace& trace) {
  Trace kept{.input_count = trace.input_count, .free_sizes = trace.free_sizes};
  std::unordered_map<ValueId, ValueId> new_ids{{absent_value, absent_value}};
  const auto renumbered = [&](ValueId id) {
    const auto [entry, is_new] = new_ids.try_emplace(id, kept.values.size());
    if (is_new) kept.values.push_back(trace.values[id]);
    return entry->second;
  };
  constexpr const char* remedy = "only functions of variables can be exported";
  for (ValueId input = 0; input < trace.input_count; ++input) renumbered(input);
  for (const TracedStep* original : needed_steps(trace)) {
    TracedStep& step = kept.steps.emplace_back(*original);
    if (find_converter(step.details.kind) == nullptr) step.refuse("has no ONNX mapping");
    for (ValueId& id : step.inputs) {
      if (id != absent_value && trace.values[id].fault != nullptr)
        step.refuse("uses an array that {}; {}", trace.values[id].fault, remedy);
      id = renumbered(id);
    }
    for (ValueId& id : step.outputs) id = renumbered(id);
  }
  for (const ValueId id : trace.outputs) {
    if (trace.values[id].fault != nullptr)
      fail<ValueError>("export_model: an output {}; {}", trace.values[id].fault, remedy);
    kept.outputs.push_back(renumbered(id));
  }
  return kept;
}

}  // namespace catena::detail::exporter
