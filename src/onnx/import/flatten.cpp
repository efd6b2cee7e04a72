#include <catena/core/creation.hpp>
#include <queue>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "onnx/import/flat_model.hpp"

namespace catena::detail::importer {
namespace {

// The names that one graph defines, with their names in the flat model.
struct Scope {
  std::string resolve(const std::string& name) const {
    if (name.empty()) return name;
    if (const auto found = names.find(name); found != names.end()) return found->second;
    if (outer == nullptr) fail<FileError>("the value '{}' is used but never defined", displayable(name));
    return outer->resolve(name);
  }

  void define(const std::string& name, const std::string& flat_name) {
    if (name.empty()) fail<FileError>("an input or an initializer has no name");
    if (!names.emplace(name, flat_name).second) fail<FileError>("the value '{}' is defined twice", displayable(name));
  }

  const Scope* outer;
  const AttributeMap& arguments;  // of the function that the graph is in
  std::int64_t opset;
  int depth;
  std::unordered_map<std::string, std::string> names = {};
};

// Returns the tensor that a Constant node stands for.
Attribute value_of_constant(const Node& node) {
  if (node.attributes.size() != 1 || node.outputs.size() != 1)
    fail<FileError>("the Constant '{}' must have one attribute and one output", displayable(node.name));
  const Attribute& value = node.attributes.begin()->second;
  if (const auto* one = std::get_if<std::int64_t>(&value)) return full({}, *one, Dtype::int64);
  if (const auto* one = std::get_if<double>(&value)) return full({}, *one);
  if (const auto* list = std::get_if<std::vector<std::int64_t>>(&value)) return make_array(*list);
  if (const auto* list = std::get_if<std::vector<double>>(&value)) return make_array(*list).astype(Dtype::float32);
  const bool is_tensor = std::holds_alternative<Array>(value) || std::holds_alternative<Unsupported>(value);
  return is_tensor ? value : Unsupported{"the dtype string"};
}

// Kahn's algorithm. It keeps the order of the file where that is valid, since the exporter chose it to save memory.
void sort_nodes(std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) producers.emplace(output, i);
  }
  std::vector<std::vector<std::size_t>> readers(nodes.size());
  std::vector<std::int64_t> waits(nodes.size());
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for_each_use(nodes[i], [&](const std::string& name) {
      if (!producers.contains(name)) return;
      readers[producers.at(name)].push_back(i);
      ++waits[i];
    });
    if (waits[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const std::size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (waits[i] > 0) fail<FileError>("the graph has a cycle, at or before a {} node", displayable(nodes[i].op));
  }
  nodes = std::move(sorted);
}

class Flattener {
 public:
  explicit Flattener(const ModelFile& file) : file_(file) {}

  FlatModel run() && {
    model_.opset = file_.main.opset;
    model_.graph = flat_graph(file_.main.graph, {nullptr, file_.main.defaults, model_.opset, 0});
    model_.graph.annotated = file_.main.graph.annotated;
    return std::move(model_);
  }

 private:
  // Calls of functions multiply the size of a file, so the limits apply to what they expand to.
  void spend(std::int64_t nodes, std::size_t bytes) {
    constexpr std::size_t max_bytes = std::size_t{256} << 20U;
    nodes_ += nodes;
    bytes_ += bytes + sizeof(std::string);
    if (nodes_ > max_nodes) fail<FileError>("it has more than {} nodes and initializers", max_nodes);
    if (bytes_ > max_bytes) fail<FileError>("its names and attributes take more than 256 MB");
  }

  std::string define(Scope& scope, const std::string& name) {
    spend(0, name.size());
    scope.define(name, model_.unique_name(name));
    return scope.resolve(name);
  }

  void store(const std::string& name, const Attribute& tensor, bool is_member) {
    const auto* array = std::get_if<Array>(&tensor);
    if (array == nullptr) model_.problems[name] = std::get<Unsupported>(tensor);
    const Role role = array != nullptr && is_floating(array->dtype()) ? Role::parameter : Role::setting;
    model_.store(name, array != nullptr ? *array : Array(), is_member ? role : Role::constant);
  }

  Graph flat_graph(const Graph& graph, Scope scope) {
    Graph flat;
    for (const Tensor& tensor : graph.initializers) {
      spend(1, 0);
      store(define(scope, tensor.name), tensor.value, !tensor.is_constant);
    }
    for (Value input : graph.inputs) {
      // Old files list their initializers among the inputs.
      if (scope.names.contains(input.name) && model_.find(scope.resolve(input.name)) != nullptr) continue;
      input.name = define(scope, input.name);
      if (input.problem) model_.problems[input.name] = *input.problem;
      flat.inputs.push_back(std::move(input));
    }
    add_nodes(graph, scope, flat.nodes);
    for (Value output : graph.outputs) {
      if (output.name.empty()) fail<FileError>("an output of a graph has no name");
      output.name = scope.resolve(output.name);
      spend(0, output.name.size());
      flat.outputs.push_back(std::move(output));
    }
    sort_nodes(flat.nodes);
    return flat;
  }

  // The outputs are defined first, so that the nodes may come in any order, and the main graph keeps its names.
  void add_nodes(const Graph& graph, Scope& scope, std::vector<Node>& flat) {
    if (scope.depth > max_depth) fail<FileError>("its functions call themselves, or nest more than {} deep", max_depth);
    for (const Node& node : graph.nodes) {
      for (const std::string& output : node.outputs) {
        if (!output.empty()) define(scope, output);
      }
    }
    for (const Node& given : graph.nodes) {
      Node node = resolved(given, scope);
      if (const auto function = file_.functions.find(node.op); function != file_.functions.end()) {
        add_call(node, function->second, scope.depth + 1, flat);
      } else if (node.op == "Constant") {
        const Attribute tensor = value_of_constant(node);
        store(node.outputs[0], tensor, false);
      } else {
        flat.push_back(std::move(node));
      }
    }
  }

  static std::size_t bytes_in(const Attribute& attribute) {
    return std::visit(
        []<class T>(const T& value) {
          std::size_t bytes = sizeof attribute;
          if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            for (const std::string& text : value) bytes += sizeof(std::string) + text.size();
          } else if constexpr (requires { value.data(); }) {
            bytes += value.size() * sizeof(typename T::value_type);
          }
          return bytes;
        },
        attribute);
  }

  Node resolved(const Node& given, const Scope& scope) {
    spend(1, given.op.size() + given.name.size());
    Node node{
        .op = given.op, .inputs = given.inputs, .outputs = given.outputs, .name = given.name, .opset = scope.opset};
    for (std::vector<std::string>* names : {&node.inputs, &node.outputs}) {
      for (std::string& name : *names) spend(0, (name = scope.resolve(name)).size());
    }
    for (const auto& [name, attribute] : given.attributes) {
      Attribute value = attribute;
      if (const auto* graph = std::get_if<std::shared_ptr<Graph>>(&attribute)) {
        value = std::make_shared<Graph>(flat_graph(**graph, {&scope, scope.arguments, scope.opset, scope.depth + 1}));
      } else if (const auto* reference = std::get_if<AttributeReference>(&attribute)) {
        const auto argument = scope.arguments.find(reference->name);
        if (argument == scope.arguments.end()) continue;
        const bool is_graph = std::holds_alternative<std::shared_ptr<Graph>>(argument->second);
        value = is_graph ? Unsupported{"a graph as the argument of a function"} : argument->second;
      }
      spend(0, name.size() + bytes_in(value));
      node.attributes.emplace(name, std::move(value));
    }
    return node;
  }

  void add_call(Node& call, const Definition& function, int depth, std::vector<Node>& flat) {
    const Graph& body = function.graph;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size())
      fail<FileError>("a call of the function '{}' has too many inputs or outputs", displayable(call.op));
    for (const auto& [name, value] : function.defaults) {
      spend(0, name.size() + bytes_in(value));
      call.attributes.emplace(name, value);
    }
    Scope scope{nullptr, call.attributes, function.opset != 0 ? function.opset : model_.opset, depth};
    call.inputs.resize(body.inputs.size());
    for (std::size_t i = 0; i < body.inputs.size(); ++i) {
      spend(0, body.inputs[i].name.size());
      scope.define(body.inputs[i].name, call.inputs[i]);
    }
    add_nodes(body, scope, flat);
    for (std::size_t i = 0; i < call.outputs.size(); ++i)
      flat.push_back({.op = "Identity",
                      .inputs = {scope.resolve(body.outputs[i].name)},
                      .outputs = {call.outputs[i]},
                      .opset = scope.opset});
  }

  const ModelFile& file_;
  FlatModel model_;
  std::int64_t nodes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

FlatModel flatten(const ModelFile& file) { return Flattener(file).run(); }

}  // namespace catena::detail::importer
