// The entry points, which take a file through the passes.
#include <fmt/format.h>

#include "base/text.hpp"
#include "onnx/import/program.hpp"

namespace catena::onnx {
namespace {

using namespace detail::importer;
using detail::fail;

FlatModel read_flat_model(const std::string& path) {
  try {
    return flatten(read_model_file(path));
  } catch (const FileError& error) {
    fail<FileError>("cannot import '{}': {}", path, error.message());
  }
}

// Returns what keeps the model from running. It changes the model as the programs need it.
std::set<std::string> prepare(FlatModel& model) {
  std::set<std::string> unsupported;
  for (const std::vector<Value>* values : {&model.graph.inputs, &model.graph.outputs}) {
    for (const Value& value : *values) {
      if (value.problem) unsupported.insert(value.problem->what);
    }
  }
  for_each_node(model.graph, [&](const Node& node) {
    if (node.op.starts_with(fused_prefix)) unsupported.insert("the operator " + detail::displayable(node.op));
  });
  assign_roles(model);
  compile(model.graph, model, unsupported);
  return unsupported;
}

// A member's key is a path, in which no part may be empty or mean another folder.
std::string key_for(std::string name) {
  name = detail::displayable(name);
  const std::string path = '/' + name + '/';
  const auto occurs = [&](std::string_view part) { return path.find(part) != std::string::npos; };
  if (!occurs("//") && !occurs("/./") && !occurs("/../") && !path.starts_with("/_catena")) return name;
  std::ranges::replace(name, '/', '_');
  return name.starts_with("_catena") || name.starts_with('.') ? '_' + name : name;
}

bool depends_on_mode(FlatModel& model) {
  return std::ranges::any_of(model.graph.nodes,
                             [](const Node& node) { return node.op == "BatchNormalization" || node.op == "Dropout"; });
}

}  // namespace

std::string to_string(const ValueInfo& value) {
  std::string text(value.dtype ? catena::to_string(*value.dtype) : "?");
  if (!value.shape) return text + " ?";
  text += " (";
  for (const Dimension& axis : *value.shape) {
    const std::string free = axis.name.empty() ? "?" : detail::displayable(axis.name);
    text += (text.ends_with('(') ? "" : ", ") + (axis.size ? std::to_string(*axis.size) : free);
  }
  return text + (value.shape->size() == 1 ? ",)" : ")");
}

ImportedModel import_model(const std::string& path, const ImportOptions& options) {
  FlatModel model = read_flat_model(path);
  cut(model, options);
  const auto network = std::make_shared<Network>();
  network->inputs.assign(model.graph.inputs.begin(), model.graph.inputs.end());
  network->outputs.assign(model.graph.outputs.begin(), model.graph.outputs.end());
  network->checks_shapes = options.check_shapes;
  if (network->outputs.empty()) fail<FileError>("cannot import '{}': its graph has no output", path);
  std::set<std::string> unsupported = prepare(model);
  if (!unsupported.empty())
    fail<FileError>("cannot import '{}': Catena does not support {}", path,
                    fmt::to_string(fmt::join(unsupported, "; ")));

  // Both graphs are fused before either is compiled, because a fusion may find that a parameter is a constant.
  const Graph training = fused(model, false);
  const std::optional<Graph> evaluation = depends_on_mode(model) ? std::optional(fused(model, true)) : std::nullopt;
  network->training = std::make_shared<Program>(compile(training, model, unsupported));
  network->evaluation =
      evaluation ? std::make_shared<Program>(compile(*evaluation, model, unsupported)) : network->training;

  std::vector<Array> members;
  for (Stored& tensor : model.stored) {
    const std::string key = key_for(tensor.name);
    network->keys.push_back(key == tensor.name ? key : model.unique_name(key));
    members.push_back(tensor.array);
    if (tensor.role != Role::constant) tensor.array = tensor.is_built_in ? tensor.array.copy() : Array();
  }
  network->stored = std::move(model.stored);
  return {network, members};
}

ModelSummary inspect_model(const std::string& path) {
  FlatModel model = read_flat_model(path);
  ModelSummary summary;
  summary.opset = model.opset;
  summary.inputs.assign(model.graph.inputs.begin(), model.graph.inputs.end());
  summary.outputs.assign(model.graph.outputs.begin(), model.graph.outputs.end());
  for (const Node& node : model.graph.nodes) {
    for (const std::string& output : node.outputs) {
      if (!output.empty()) summary.values.emplace_back(output, node.op);
    }
  }
  for_each_node(model.graph, [&](const Node& node) { ++summary.operators[node.op]; });
  cut(model, {});
  const std::set<std::string> unsupported = prepare(model);
  summary.unsupported.assign(unsupported.begin(), unsupported.end());
  return summary;
}

}  // namespace catena::onnx
