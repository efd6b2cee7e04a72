// Decides which initializers are trained. A file does not say, so it follows from how each is used.
#include <ranges>
#include <unordered_set>

#include "onnx/import/flat_model.hpp"
#include "onnx/import/operator.hpp"

namespace catena::detail::importer {
namespace {

using Names = std::unordered_set<std::string>;

bool is_identity(const Node& node) {
  return node.op == "Identity" && node.inputs.size() == 1 && node.outputs.size() == 1 && !node.inputs[0].empty();
}

// Makes the readers of each Identity read its input. PyTorch stores initializers that happen to be equal only once, and
// names the others by such nodes. Those become initializers again, so that training can set them apart.
void remove_identities(FlatModel& model, Graph& graph, std::unordered_map<std::string, std::string>& aliases,
                       const Names& used_directly) {
  const auto resolve = [&](std::string& name) {
    if (const auto found = aliases.find(name); found != aliases.end()) name = found->second;
  };
  for (Node& node : graph.nodes) {
    for (std::string& input : node.inputs) resolve(input);
    for_each_subgraph(node, [&](Graph& inner) { remove_identities(model, inner, aliases, used_directly); });
    if (!is_identity(node) || node.outputs[0].empty()) continue;
    const Stored* source = model.find(node.inputs[0]);
    if (source != nullptr && source->role == Role::parameter && used_directly.contains(source->name)) {
      model.store(node.outputs[0], source->array.copy(), Role::parameter);
    } else {
      aliases[node.outputs[0]] = node.inputs[0];
    }
  }
  std::erase_if(graph.nodes, is_identity);
  for (Value& output : graph.outputs) resolve(output.name);
}

// Each layer updates its statistics in place, so it needs its own.
void mark_statistic(FlatModel& model, std::string& input) {
  Stored* const tensor = model.find(input);
  if (tensor == nullptr || !tensor->array.defined() || !is_floating(tensor->array.dtype())) return;
  if (tensor->role == Role::parameter) {
    tensor->role = Role::statistic;
  } else {
    input = model.unique_name(input);
    model.store(input, tensor->array.copy(), Role::statistic);
  }
}

// Returns the values that operators take as settings.
Names find_settings(FlatModel& model) {
  Names settings;
  Names dynamic_scales;
  for_each_node(model.graph, [&](Node& node) {
    const Operator* const row = find_operator(node.op);
    for (std::size_t i = 0; row != nullptr && i < node.inputs.size(); ++i) {
      const Stored* tensor = model.find(node.inputs[i]);
      const bool is_number = tensor != nullptr && tensor->array.defined() && tensor->array.size() == 1;
      const Use use = row->use_of(i);
      if (use == Use::setting || use == Use::fixed || (use == Use::bound && is_number)) settings.insert(node.inputs[i]);
      if (use == Use::statistic) mark_statistic(model, node.inputs[i]);
    }
    // A dynamically quantized layer multiplies the scale of its input by that of its weights.
    if (node.op == "DynamicQuantizeLinear" && node.outputs.size() > 1) dynamic_scales.insert(node.outputs[1]);
    if (node.op == "Mul" && std::ranges::any_of(node.inputs, [&](const auto& x) { return dynamic_scales.contains(x); }))
      settings.insert(node.inputs.begin(), node.inputs.end());
  });
  return settings;
}

// Adds what the settings are computed from, as long as that does not involve the elements of an input.
void add_sources(FlatModel& model, Names& settings) {
  Names independent;
  for (const Stored& tensor : model.stored) independent.insert(tensor.name);
  std::vector<const Node*> computing;
  for_each_node(model.graph, [&](const Node& node) {
    const Operator* const row = find_operator(node.op);
    if (row == nullptr || !row->is_pure) return;
    const auto is_independent = [&](const std::string& name) { return name.empty() || independent.contains(name); };
    const bool reads_shape = row->use_of(0) == Use::shape;
    if (reads_shape || std::ranges::all_of(node.inputs, is_independent)) {
      independent.insert(node.outputs.begin(), node.outputs.end());
      if (!reads_shape) computing.push_back(&node);
    }
  });
  for (const Node* node : std::views::reverse(computing)) {
    const auto is_setting = [&](const std::string& name) { return !name.empty() && settings.contains(name); };
    if (std::ranges::any_of(node->outputs, is_setting)) settings.insert(node->inputs.begin(), node->inputs.end());
  }
}

}  // namespace

void assign_roles(FlatModel& model) {
  Names used_directly;
  for_each_node(model.graph, [&](const Node& node) {
    if (!is_identity(node)) used_directly.insert(node.inputs.begin(), node.inputs.end());
  });
  std::unordered_map<std::string, std::string> aliases;
  remove_identities(model, model.graph, aliases, used_directly);
  Names settings = find_settings(model);
  add_sources(model, settings);
  for (Stored& tensor : model.stored) {
    if (tensor.role == Role::parameter && settings.contains(tensor.name)) tensor.role = Role::setting;
  }
}

}  // namespace catena::detail::importer
