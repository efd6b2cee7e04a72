#pragma once

#include <catena/links/link.hpp>
#include <catena/links/named_variables.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace catena {

namespace detail::importer {
struct Network;
class FoldCache;
}  // namespace detail::importer

namespace onnx {

/// The size of one axis, as a file declares it.
struct Dimension {
  /// The size, if it is fixed.
  std::optional<std::int64_t> size = {};
  /// Otherwise its symbolic name, such as "batch", which may be empty.
  std::string name = {};
};

/// An input or an output of a graph. A file need not declare its dtype or its shape.
struct ValueInfo {
  /// The name in the graph.
  std::string name;
  /// The dtype before any cast of the model.
  std::optional<Dtype> dtype = {};
  /// A size for each axis.
  std::optional<std::vector<Dimension>> shape = {};
};

/// The dtype and the shape as text, such as "float32 (batch, 3, 224, 224)". What is unknown is a "?".
std::string to_string(const ValueInfo& value);

/// Options for `import_model`.
struct ImportOptions {
  /// The values that the model returns in the place of the graph's outputs. Whatever they do not need is left out,
  /// with its weights and inputs, and need not be supported.
  std::vector<std::string> outputs = {};
  /// The values that the model takes in the place of the graph's inputs.
  std::vector<std::string> inputs = {};
  /// Whether an input must have the sizes that the file declares. Turn it off to try a model that was exported for a
  /// batch of one on larger ones. That is right only if no size is built into the graph.
  bool check_shapes = true;
};

/// An ONNX graph as a link, which `import_model` makes. Its floating-point initializers are its parameters. Running
/// statistics, integers, quantization scales and operators' settings are persistent arrays. Batch normalization and
/// dropout follow the train mode, so run it under `EvalMode` for the results of an inference runtime.
class ImportedModel : public Link {
 public:
  /// As for any link, a copy is made by `clone`.
  ImportedModel(const ImportedModel& other);
  ImportedModel(ImportedModel&& other) noexcept;
  ImportedModel& operator=(ImportedModel&& other) noexcept;
  ~ImportedModel() override;

  ///@{
  /// What the model takes and returns, in order.
  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;
  ///@}

  /// Runs a model that has one output, on one argument for each input. An integer input may have any integer dtype that
  /// the declared one holds.
  template <std::convertible_to<Variable>... More>
  Variable forward(const Variable& first, const More&... more) {
    return only_output(forward(std::vector<Variable>{first, Variable(more)...}));
  }
  /// Takes all inputs in order, and returns all outputs.
  std::vector<Variable> forward(const std::vector<Variable>& inputs);
  /// Takes the inputs by name, and returns the outputs by name.
  NamedVariables forward(const NamedVariables& inputs);

  void visit(Visitor& visitor) override;
  CATENA_DETAIL_LINK()

 private:
  friend ImportedModel import_model(const std::string& path, const ImportOptions& options);

  ImportedModel(std::shared_ptr<const detail::importer::Network> network, const std::vector<Array>& members);
  Variable only_output(const std::vector<Variable>& outputs) const;
  void on_move() override;

  std::shared_ptr<const detail::importer::Network> network_;
  // These have an entry for each member, which is in one of the two.
  std::vector<Parameter> parameters_;
  std::vector<Array> persistents_;
  std::shared_ptr<detail::importer::FoldCache> cache_;  // never shared; a unique_ptr takes longer to compile
};

/// Reads an ONNX file of opset 7 to 29, with its external data. A damaged file is a FileError. So is a model that needs
/// operators, attributes or dtypes that Catena lacks, and the message lists them all.
///
///     onnx::ImportedModel features = onnx::import_model("resnet.onnx", {.outputs = {"pooled"}});
///     Sequential model(std::move(features), L::Linear(10));
ImportedModel import_model(const std::string& path, const ImportOptions& options = {});

/// What `inspect_model` finds in a file.
struct ModelSummary {
  /// The version of ONNX's own operator set.
  std::int64_t opset = 0;
  ///@{
  /// The graph's inputs and outputs.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  ///@}
  /// The name of each value that a node of the main graph computes, in order, with its operator. `ImportOptions` can
  /// cut the graph at any of them.
  std::vector<std::pair<std::string, std::string>> values;
  /// How often each operator occurs, with subgraphs and the bodies of functions counted in.
  std::map<std::string, std::int64_t> operators;
  /// What keeps `import_model` from reading the model. It is empty if nothing does.
  std::vector<std::string> unsupported;
};

/// Describes an ONNX file, even one that cannot be imported. A damaged file is a FileError.
ModelSummary inspect_model(const std::string& path);

}  // namespace onnx

}  // namespace catena
