// An ONNX file as plain values. The reader checks the encoding, and knows nothing of what the graph means.
#pragma once

#include <catena/onnx/import.hpp>
#include <variant>

namespace catena::detail::importer {

/// How deeply subgraphs and calls of functions may nest.
inline constexpr int max_depth = 32;
/// The most nodes and initializers of a model, once its functions are inlined.
inline constexpr std::int64_t max_nodes = 250'000;

struct Graph;

/// A valid value that Catena cannot hold, such as "the dtype uint32". It is an error only if it is needed.
struct Unsupported {
  std::string what;
};

/// In the body of a function, the caller's attribute of that name.
struct AttributeReference {
  std::string name;
};

using Attribute =
    std::variant<std::int64_t, double, std::string, std::vector<std::int64_t>, std::vector<double>,
                 std::vector<std::string>, Array, std::shared_ptr<Graph>, AttributeReference, Unsupported>;
using AttributeMap = std::map<std::string, Attribute, std::less<>>;

struct Node {
  /// The operator. Outside ONNX's own domain it is "domain.name", with ":overload" if it has one.
  std::string op;
  /// The names of values. An empty one stands for an optional value that is left out.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  AttributeMap attributes = {};
  std::string name = {};
  std::int64_t opset = 0;
};

struct Value : onnx::ValueInfo {
  std::optional<Unsupported> problem = {};
};

struct Tensor {
  std::string name;
  /// An Array or Unsupported.
  Attribute value;
  /// Whether Catena's exporter has marked it as no parameter.
  bool is_constant = false;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::vector<Value> annotated;
  std::vector<Tensor> initializers;
};

/// The main graph or a function, with the version of ONNX's own operators that its nodes use.
struct Definition {
  Graph graph;
  std::int64_t opset = 0;
  AttributeMap defaults;
};

struct ModelFile {
  Definition main;
  std::map<std::string, Definition> functions;  // by the `Node::op` that calls them
};

/// Throws a FileError, without the path, if the file is damaged or exceeds a limit.
ModelFile read_model_file(const std::string& path);

/// Decodes a TensorProto. `model_path` locates external data.
Tensor read_tensor(std::string_view message, const std::string& model_path);

/// The dtype with that code in TensorProto.DataType.
std::variant<Dtype, Unsupported> dtype_with_code(std::int64_t code);

}  // namespace catena::detail::importer
