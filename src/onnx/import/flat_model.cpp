// Walks over a flat model, and cutting one.
#include "onnx/import/flat_model.hpp"

#include <algorithm>
#include <ranges>

#include "base/fail.hpp"
#include "base/text.hpp"

namespace catena::detail::importer {
namespace {

// The values with those names, as the file describes them.
std::vector<Value> values_named(const Graph& graph, const std::vector<std::string>& names, const char* option) {
  std::vector<Value> values;
  for (const std::string& name : names) {
    const auto makes = [&](const Node& node) { return std::ranges::count(node.outputs, name) > 0; };
    const auto is_among = [&](const std::vector<Value>& list) {
      return std::ranges::count(list, name, &Value::name) > 0;
    };
    if (name.empty() || is_among(values) || !(std::ranges::any_of(graph.nodes, makes) || is_among(graph.inputs))) {
      fail<ValueError>(
          "import_model: '{}' is twice among the {}, or is no value of the graph; `catena inspect --values` lists them",
          displayable(name), option);
    }
    values.emplace_back().name = name;
    for (const std::vector<Value>* list : {&graph.annotated, &graph.outputs, &graph.inputs}) {
      if (const auto found = std::ranges::find(*list, name, &Value::name); found != list->end()) values.back() = *found;
    }
  }
  return values;
}

}  // namespace

std::string FlatModel::unique_name(const std::string& wanted) {
  std::string name = wanted;
  while (!names_in_use.emplace(name, 0).second) name = format("{}_{}", wanted, ++names_in_use[wanted]);
  return name;
}

void for_each_subgraph(const Node& node, const std::function<void(Graph&)>& visit) {
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute)) visit(**graph);
  }
}

void for_each_node(Graph& graph, const std::function<void(Node&)>& visit) {
  for (Node& node : graph.nodes) {
    for_each_subgraph(node, [&](Graph& inner) { for_each_node(inner, visit); });
    visit(node);
  }
}

void for_each_use(Node& node, const std::function<void(std::string&)>& visit) {
  for (std::string& input : node.inputs) {
    if (!input.empty()) visit(input);
  }
  for_each_subgraph(node, [&](Graph& graph) {
    for (Node& inner : graph.nodes) for_each_use(inner, visit);
    for (Value& output : graph.outputs) visit(output.name);
  });
}

std::set<std::string> remove_unused(Graph& graph) {
  std::set<std::string> needed;
  for (const Value& output : graph.outputs) needed.insert(output.name);
  std::vector<Node> kept;
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.outputs, [&](const std::string& name) { return needed.contains(name); })) continue;
    for_each_use(node, [&](const std::string& name) { needed.insert(name); });
    kept.push_back(std::move(node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
  return needed;
}

void cut(FlatModel& model, const onnx::ImportOptions& options) {
  Graph& graph = model.graph;
  if (!options.outputs.empty()) graph.outputs = values_named(graph, options.outputs, "outputs");
  const std::vector<Value> given = values_named(graph, options.inputs, "inputs");
  for (Node& node : graph.nodes) {
    for (std::string& output : node.outputs) {
      if (std::ranges::count(options.inputs, output) > 0) output = model.unique_name(output);
    }
  }
  const std::set<std::string> needed = remove_unused(graph);
  if (!options.outputs.empty() || !given.empty())
    std::erase_if(graph.inputs, [&](const Value& input) { return !needed.contains(input.name); });
  for (const Value& input : graph.inputs) {
    if (!given.empty() && std::ranges::count(options.inputs, input.name) == 0)
      fail<ValueError>("import_model: the outputs also need the input '{}'", displayable(input.name));
  }
  if (!given.empty()) graph.inputs = given;

  model.places.clear();
  for (Stored& tensor : std::exchange(model.stored, {})) {
    if (needed.contains(tensor.name)) model.store(tensor.name, std::move(tensor.array), tensor.role);
  }
}

}  // namespace catena::detail::importer
