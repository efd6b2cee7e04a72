// The passes between the file and the program. ARCHITECTURE.md gives their order.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>

#include "onnx/format/graph.hpp"

namespace catena::detail::importer {

enum class Role : std::uint8_t {
  constant,   // the value of a Constant node, which is no member of the link
  parameter,  // a floating-point initializer that is trained
  statistic,  // a running statistic of batch normalization
  setting,    // any other initializer
};

struct Stored {
  std::string name;
  Array array;  // undefined if the tensor is not supported
  Role role;
  /// Whether a fusion has relied on its value, which then must not change.
  bool is_built_in = false;
};

/// A model whose values all have different names, even across subgraphs. It has no functions, Constant nodes or
/// initializers in its graphs, and each node comes after those that it reads.
struct FlatModel {
  /// Returns the stored tensor of that name, or null.
  Stored* find(const std::string& name) {
    const auto found = places.find(name);
    return found != places.end() ? &stored[found->second] : nullptr;
  }
  void store(const std::string& name, Array array, Role role) {
    places[name] = stored.size();
    stored.push_back({name, std::move(array), role});
  }
  /// Reserves and returns `wanted`, with a number appended if that name is taken.
  std::string unique_name(const std::string& wanted);

  Graph graph;
  std::int64_t opset = 0;
  std::vector<Stored> stored;
  std::unordered_map<std::string, std::size_t> places;         // in `stored`
  std::unordered_map<std::string, Unsupported> problems;       // of the stored tensors and the inputs of subgraphs
  std::unordered_map<std::string, std::int64_t> names_in_use;  // with the last number appended to each
};

/// Calls `visit` for each graph among a node's attributes.
void for_each_subgraph(const Node& node, const std::function<void(Graph&)>& visit);
/// Calls `visit` for each node of a graph and of its subgraphs, in order.
void for_each_node(Graph& graph, const std::function<void(Node&)>& visit);
/// Calls `visit` for the name of each value that a node or one of its subgraphs reads.
void for_each_use(Node& node, const std::function<void(std::string&)>& visit);
/// Removes the nodes that no output needs, and returns the names of all values that are read.
std::set<std::string> remove_unused(Graph& graph);

/// Inlines the functions and sorts the nodes. Throws a FileError for a cycle, or a name that is undefined or repeated.
FlatModel flatten(const ModelFile& file);
/// Gives the graph the inputs and outputs of `options`, and drops what they do not need.
void cut(FlatModel& model, const onnx::ImportOptions& options);
/// Removes Identity nodes, and decides which initializers are not parameters.
void assign_roles(FlatModel& model);
/// Returns the graph with the layers that exporters write in pieces as single nodes. For evaluation, it also drops
/// dropout and folds batch normalization into convolutions.
Graph fused(FlatModel& model, bool for_evaluation);

}  // namespace catena::detail::importer
