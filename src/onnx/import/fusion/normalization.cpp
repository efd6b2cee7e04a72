#include "onnx/import/fusion/matcher.hpp"

namespace catena::detail::importer {

// The new weights are the result of a node, so they are cached, and gradients still reach the old ones.
Match match_folded_batch_normalization(Matcher& m, const Node& node) {
  const Node* const layer =
      m.for_evaluation && node.op == "BatchNormalization" ? m.made_by(node.inputs[0], "Conv") : nullptr;
  const auto is_vector = [&](const Name& name) {
    return m.model.find(name) != nullptr && m.model.find(name)->array.ndim() == 1;
  };
  if (layer == nullptr || !m.has_one_used_output(node) || m.model.find(layer->inputs[1]) == nullptr ||
      !std::all_of(node.inputs.begin() + 1, node.inputs.end(), is_vector))
    return {};
  Node convolution = *layer;
  convolution.inputs.resize(3);
  Node folding = fused_node(
      "FoldBatchNormalization",
      {convolution.inputs[1], node.inputs[1], node.inputs[2], node.inputs[3], node.inputs[4], convolution.inputs[2]},
      {{"epsilon", attribute_or(node, "epsilon", 1e-5)}});
  folding.opset = node.opset;
  folding.name = node.name;
  folding.outputs = {m.model.unique_name("folded weight"), m.model.unique_name("folded bias")};
  std::ranges::copy(folding.outputs, convolution.inputs.begin() + 1);
  m.add(std::move(folding));
  return convolution;
}

// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps)
Match match_standardization(Matcher& m, const Node& node) {
  if (node.op != "Div") return {};
  const Node* const centered = m.made_by(node.inputs[0], "Sub", 3);
  const Node* const root = m.made_by(node.inputs[1], "Sqrt");
  const auto sum = root != nullptr ? m.beside_number(m.made_by(root->inputs[0], "Add")) : std::nullopt;
  if (centered == nullptr || !sum || !(sum->second >= 0)) return {};
  const Node* const mean = m.made_by(centered->inputs[1], "ReduceMean");
  const Node* const variance = m.made_by(sum->first, "ReduceMean");
  const std::optional<std::int64_t> axis = m.kept_axis(mean);
  if (!axis || m.kept_axis(variance) != axis || mean->inputs[0] != centered->inputs[0] ||
      !m.is_power(variance->inputs[0], 1, node.inputs[0], 2))
    return {};
  return fused_node("Standardize", {centered->inputs[0]}, {{"axis", *axis}, {"epsilon", sum->second}});
}

// The product with gamma and the sum with beta that follow a standardization.
Match match_scale_or_shift(Matcher& m, const Node& node) {
  for (std::size_t i = 0; i < 2 && (node.op == "Mul" || node.op == "Add"); ++i) {
    const Node* const layer = m.made_by(node.inputs[i], format("{}Standardize", fused_prefix));
    if (layer == nullptr || layer->inputs.size() != (node.op == "Mul" ? 1 : 2) ||
        m.model.find(node.inputs[1 - i]) == nullptr)
      continue;
    Node extended = *layer;
    extended.inputs.push_back(node.inputs[1 - i]);
    return extended;
  }
  return {};
}

}  // namespace catena::detail::importer
