#pragma once

#include <catena/links/link.hpp>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace catena {

namespace onnx {

/// An axis of the inputs, other than the batch, whose size the exported graph leaves free.
struct DynamicAxis {
  /// The name of the size. Axes with the same name always have the same size.
  std::string name;
  /// The axis. A negative one counts from the end.
  int axis = 1;
  /// The positions of the inputs that have it. The default is all.
  std::vector<int> inputs = {};
};

/// Options for `export_model`.
struct ExportOptions {
  ///@{
  /// The names of the graph's inputs and outputs. The defaults are "input" and "output", or "input_0", "input_1" and so
  /// on if there are several.
  std::vector<std::string> input_names = {};
  std::vector<std::string> output_names = {};
  ///@}
  /// Whether the graph accepts any batch size. If false, it accepts only the batch size of the examples.
  bool dynamic_batch = true;
  /// The batch axis of each input, or `std::nullopt` for an input without one. The default is axis 0 of every input.
  std::vector<std::optional<int>> batch_axes = {};
  /// Further free axes, as in `{{"length", 1}}` or `{{"height", 2}, {"width", 3}}`. The examples need a size of at
  /// least 2 along each.
  std::vector<DynamicAxis> dynamic_axes = {};
};

}  // namespace onnx

namespace detail {

using ExportedCall = std::function<Variables(const std::vector<Variable>&)>;
void export_onnx(const std::string& path, const ExportedCall& call, const Link* link,
                 const std::vector<Array>& examples, const onnx::ExportOptions& options);
[[noreturn]] void throw_wrong_input_count(std::size_t count);

template <class Model, class... Taken>
Variables call_for_export(Model& model, const std::vector<Variable>& inputs, const Taken&... taken) {
  if (sizeof...(Taken) == inputs.size()) {
    if constexpr (sizeof...(Taken) > 0 && std::is_invocable_v<Model&, const Taken&...>) {
      Variables outputs;
      collect_variables(outputs, model(taken...));
      return outputs;
    }
  } else if constexpr (sizeof...(Taken) < 8) {
    return call_for_export(model, inputs, taken..., inputs[sizeof...(Taken)]);
  }
  throw_wrong_input_count(inputs.size());
}

}  // namespace detail

namespace onnx {

/// Exports a link or any callable to an ONNX file (opset 17) by tracing it in evaluation mode. `examples` has one array
/// for each argument of the model, which may return a variable, or a pair, tuple or vector of them. The model runs
/// several times on variations of the examples, and its loops and branches are recorded as they ran. A link's recurrent
/// state is restored afterwards.
///
///     onnx::export_model("model.onnx", model, {zeros({1, 3, 224, 224})}, {.input_names = {"image"}});
template <class Model>
void export_model(const std::string& path, Model&& model, const std::vector<Array>& examples,
                  const ExportOptions& options = {}) {
  const Link* link = nullptr;
  if constexpr (std::derived_from<std::remove_cvref_t<Model>, Link>) link = &model;
  detail::export_onnx(
      path, [&](const std::vector<Variable>& inputs) { return detail::call_for_export(model, inputs); }, link, examples,
      options);
}

}  // namespace onnx

}  // namespace catena
