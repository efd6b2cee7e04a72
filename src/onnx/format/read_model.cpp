#include <cstring>

#include "base/text.hpp"
#include "onnx/format/graph.hpp"
#include "onnx/format/message.hpp"
#include "platform/file.hpp"

namespace catena::detail::importer {
namespace {

using namespace onnx_fields;

bool is_own_domain(std::string_view domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(std::string_view domain, std::string_view name, std::string_view overload) {
  return format("{}{}{}{}{}", is_own_domain(domain) ? "" : domain, is_own_domain(domain) ? "" : ".", name,
                overload.empty() ? "" : ":", overload);
}

void read_opset(std::string_view message, std::int64_t& opset) {
  std::string_view domain;
  std::int64_t version = 0;
  for (Fields field(message); field.next();) {
    if (field.is(model_field::opset_domain)) domain = field.bytes();
    if (field.is(model_field::opset_version)) version = field.integer();
  }
  if (is_own_domain(domain)) opset = version;
}

std::vector<onnx::Dimension> read_shape(std::string_view message) {
  std::vector<onnx::Dimension> shape;
  for (Fields axis(message); axis.next();) {
    if (!axis.is(value_field::dim)) continue;
    onnx::Dimension& dimension = shape.emplace_back();
    for (Fields field(axis.bytes()); field.next();) {
      if (field.is(value_field::dim_value)) dimension.size = field.integer();
      if (field.is(value_field::dim_param)) dimension.name = field.bytes();
    }
    if (dimension.size < 0) dimension.size.reset();  // some exporters write -1 for a free size
  }
  return shape;
}

void read_type(std::string_view message, Value& value) {
  for (Fields kind(message); kind.next();) {
    if (!kind.is(value_field::tensor_type)) {
      if (!kind.is(value_field::denotation)) value.problem = {"a value that is not a dense tensor"};
      continue;
    }
    for (Fields field(kind.bytes()); field.next();) {
      if (field.is(value_field::shape)) value.shape = read_shape(field.bytes());
      const std::int64_t code = field.is(value_field::elem_type) ? field.integer() : 0;
      if (code == 0) continue;
      const auto dtype = dtype_with_code(code);
      if (const auto* known = std::get_if<Dtype>(&dtype)) value.dtype = *known;
      if (const auto* problem = std::get_if<Unsupported>(&dtype)) value.problem = *problem;
    }
  }
}

Value read_value(std::string_view message) {
  Value value;
  for (Fields field(message); field.next();) {
    if (field.is(value_field::name)) value.name = field.bytes();
    if (field.is(value_field::type)) read_type(field.bytes(), value);
  }
  return value;
}

std::vector<double> floats_in(const std::string& bytes) {
  std::vector<float> floats(bytes.size() / sizeof(float));
  if (!floats.empty()) std::memcpy(floats.data(), bytes.data(), bytes.size());
  return {floats.begin(), floats.end()};
}

// The value of an attribute whose message holds none, which protobuf does for a zero and for an empty list.
Attribute default_of(std::int64_t type) {
  switch (type) {
    case attribute_field::float_type:
      return 0.0;
    case attribute_field::int_type:
      return std::int64_t{0};
    case attribute_field::string_type:
      return std::string();
    case attribute_field::floats_type:
      return std::vector<double>();
    case attribute_field::ints_type:
      return std::vector<std::int64_t>();
    case attribute_field::strings_type:
      return std::vector<std::string>();
    default:
      return Unsupported{format("an attribute of type {}", type)};
  }
}

class ModelReader {
 public:
  explicit ModelReader(const std::string& path) : path_(path) {}

  ModelFile read_model(std::string_view message) {
    ModelFile file;
    bool has_graph = false;
    for (Fields field(message); field.next();) {
      if (field.is(model_field::opset_import)) read_opset(field.bytes(), file.main.opset);
      if (field.is(model_field::functions)) read_function(field.bytes(), file);
      if (!field.is(model_field::graph)) continue;
      file.main.graph = read_graph(field.bytes(), 0);
      has_graph = true;
    }
    if (!has_graph) fail<FileError>("it holds no graph, so it is not an ONNX model or is cut short");
    return file;
  }

 private:
  void count_one() {
    if (++count_ > 4 * max_nodes) fail<FileError>("it has more than {} nodes, values and attributes", 4 * max_nodes);
  }

  Graph read_graph(std::string_view message, int depth) {
    if (depth > max_depth) fail<FileError>("its subgraphs nest more than {} deep", max_depth);
    Graph graph;
    for (Fields field(message); field.next(); count_one()) {
      if (field.is(graph_field::node)) graph.nodes.push_back(read_node(field.bytes(), depth));
      if (field.is(graph_field::initializer)) graph.initializers.push_back(read_tensor(field.bytes(), path_));
      if (field.is(graph_field::input)) graph.inputs.push_back(read_value(field.bytes()));
      if (field.is(graph_field::output)) graph.outputs.push_back(read_value(field.bytes()));
      if (field.is(graph_field::value_info)) graph.annotated.push_back(read_value(field.bytes()));
      for (Fields part(field.is(graph_field::sparse_initializer) ? field.bytes() : ""); part.next();) {
        if (part.is(graph_field::sparse_values))
          graph.initializers.push_back({read_tensor(part.bytes(), path_).name, Unsupported{"a sparse tensor"}});
      }
    }
    return graph;
  }

  Node read_node(std::string_view message, int depth) {
    Node node;
    std::string_view domain;
    std::string_view overload;
    for (Fields field(message); field.next();) {
      if (field.is(node_field::input)) node.inputs.emplace_back(field.bytes());
      if (field.is(node_field::output)) node.outputs.emplace_back(field.bytes());
      if (field.is(node_field::name)) node.name = field.bytes();
      if (field.is(node_field::op_type)) node.op = field.bytes();
      if (field.is(node_field::domain)) domain = field.bytes();
      if (field.is(node_field::overload)) overload = field.bytes();
      if (field.is(node_field::attribute)) read_attribute(field.bytes(), depth, node.attributes);
    }
    node.op = qualified(domain, node.op, overload);
    return node;
  }

  void read_attribute(std::string_view message, int depth, AttributeMap& attributes) {
    count_one();
    std::string name;
    std::int64_t type = 0;
    std::optional<Attribute> value;
    std::string floats;
    std::vector<std::int64_t> integers;
    std::vector<std::string> texts;
    for (Fields field(message); field.next();) {
      if (field.is(attribute_field::name)) name = field.bytes();
      if (field.is(attribute_field::type)) type = field.integer();
      if (field.is(attribute_field::f)) value = double{field.real()};
      if (field.is(attribute_field::i)) value = field.integer();
      if (field.is(attribute_field::s)) value = std::string(field.bytes());
      if (field.is(attribute_field::t)) value = read_tensor(field.bytes(), path_).value;
      if (field.is(attribute_field::g)) value = std::make_shared<Graph>(read_graph(field.bytes(), depth + 1));
      if (field.is(attribute_field::floats)) field.append_to(floats, sizeof(float));
      if (field.is(attribute_field::ints)) field.append_to(integers);
      if (field.is(attribute_field::strings)) texts.emplace_back(field.bytes());
      const std::string_view reference = field.is(attribute_field::ref_attr_name) ? field.bytes() : "";
      if (!reference.empty()) value = AttributeReference{std::string(reference)};
    }
    if (!floats.empty()) value = floats_in(floats);
    if (!integers.empty()) value = std::move(integers);
    if (!texts.empty()) value = std::move(texts);
    if (!attributes.emplace(name, value ? std::move(*value) : default_of(type)).second)
      fail<FileError>("a node has the attribute '{}' twice", displayable(name));
  }

  void read_function(std::string_view message, ModelFile& file) {
    Definition function;
    std::string_view domain;
    std::string_view name;
    std::string_view overload;
    for (Fields field(message); field.next(); count_one()) {
      if (field.is(function_field::name)) name = field.bytes();
      if (field.is(function_field::domain)) domain = field.bytes();
      if (field.is(function_field::overload)) overload = field.bytes();
      if (field.is(function_field::input)) function.graph.inputs.emplace_back().name = field.bytes();
      if (field.is(function_field::output)) function.graph.outputs.emplace_back().name = field.bytes();
      if (field.is(function_field::node)) function.graph.nodes.push_back(read_node(field.bytes(), 0));
      if (field.is(function_field::opset_import)) read_opset(field.bytes(), function.opset);
      if (field.is(function_field::attribute_proto)) read_attribute(field.bytes(), 0, function.defaults);
    }
    if (!file.functions.emplace(qualified(domain, name, overload), std::move(function)).second)
      fail<FileError>("it defines the function '{}' twice", displayable(name));
  }

  const std::string& path_;
  std::int64_t count_ = 0;
};

}  // namespace

ModelFile read_model_file(const std::string& path) {
  const InputFile file(path);
  if (file.size() > INT32_MAX) fail<FileError>("it has {} bytes, but an ONNX file holds less than 2 GiB", file.size());
  const std::string bytes = file.text(0, file.size());
  if (bytes.starts_with("version https://git-lfs"))
    fail<FileError>("it is a pointer of Git LFS and not the model; run `git lfs pull`");
  try {
    return ModelReader(path).read_model(bytes);
  } catch (const protozero::exception&) {
    fail<FileError>("it is not an ONNX model, or it is damaged or cut short");
  }
}

}  // namespace catena::detail::importer
