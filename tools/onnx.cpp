#include <catena/core/config.hpp>
#include <catena/onnx/import.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/fail.hpp"
#include "commands.hpp"

namespace catena::tool {
namespace {

using Json = nlohmann::ordered_json;

Json describe_values(const std::vector<onnx::ValueInfo>& values) {
  Json rows = Json::array();
  for (const onnx::ValueInfo& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const onnx::Dimension& axis : value.shape.value_or(std::vector<onnx::Dimension>()))
      shape.push_back(axis.size ? Json(*axis.size) : Json(axis.name));
    rows.push_back(
        {{"name", value.name}, {"dtype", value.dtype ? Json(to_string(*value.dtype)) : Json()}, {"shape", shape}});
  }
  return rows;
}

}  // namespace

void inspect_onnx(const std::string& path, bool as_json, bool lists_values) {
  const onnx::ModelSummary model = onnx::inspect_model(path);
  if (as_json) {
    Json report{{"format", "ONNX"},
                {"opset", model.opset},
                {"inputs", describe_values(model.inputs)},
                {"outputs", describe_values(model.outputs)},
                {"operators", model.operators},
                {"unsupported", model.unsupported}};
    if (lists_values) report["values"] = model.values;
    std::cout << report.dump(-1, ' ', false, Json::error_handler_t::replace) << '\n';
    return;
  }
  const auto print = [](std::string_view kind, const std::string& name, const std::string& detail) {
    std::cout << shown(detail::format("{:<12}{}{}{}", kind, name, detail.empty() ? "" : "  ", detail)) << '\n';
  };
  print("ONNX", detail::format("opset {}", model.opset), "");
  for (const onnx::ValueInfo& input : model.inputs) print("input", input.name, to_string(input));
  for (const onnx::ValueInfo& output : model.outputs) print("output", output.name, to_string(output));
  for (const auto& [name, count] : model.operators) print("operator", name, std::to_string(count));
  for (std::size_t i = 0; lists_values && i < model.values.size(); ++i)
    print("value", model.values[i].first, model.values[i].second);
  for (const std::string& what : model.unsupported) print("unsupported", what, "");
}

void run(const Run& job) {
  onnx::ImportedModel model = onnx::import_model(job.model);
  const Device device = get_device(job.device);
  model.to(device);
  NamedVariables inputs;
  for (const auto& [key, array] :
       job.inputs.empty() ? std::map<std::string, Array>() : load_arrays(job.inputs, {.void_dtype = job.void_dtype})) {
    // The one array of an NPY file has no name.
    const bool is_unnamed = model.inputs().size() == 1 && detail::format_by_content(job.inputs) == FileFormat::npy;
    inputs[is_unnamed ? model.inputs()[0].name : key] = array.to(device);
  }
  const EvalMode evaluating;
  const NoBackprop no_graph;
  std::map<std::string, Array> outputs;
  for (const auto& [name, y] : model(inputs)) outputs[name] = y.array();
  save_arrays(job.outputs, outputs);
}

}  // namespace catena::tool
