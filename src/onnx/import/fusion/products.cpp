#include <cmath>

#include "onnx/import/fusion/matcher.hpp"

namespace catena::detail::importer {

namespace {

// Returns the Softmax that makes `weights`. PyTorch may replace its NaNs, from a query that sees no key, by zeros.
const Node* softmax_behind(Matcher& m, const Name& weights) {
  const Node* const choice = m.made_by(weights, "Where");
  if (choice == nullptr) return m.made_by(weights, "Softmax");
  const Node* const test = m.made_by(choice->inputs[0], "IsNaN");
  const bool is_guard = test != nullptr && test->inputs[0] == choice->inputs[2] && m.number(choice->inputs[1]) == 0;
  return is_guard ? m.made_by(choice->inputs[2], "Softmax", 2) : nullptr;
}

// Returns the value that `value` is a positive multiple of, and multiplies `scale` by the factor.
Name unscaled(Matcher& m, const Name& value, double& scale) {
  const std::size_t before = m.relied_on.size();
  const Product product = m.product_of({value});
  if (product.factors.size() != 1 || !(product.coefficient > 0 && product.coefficient < HUGE_VAL)) {
    m.relied_on.resize(before);
    return value;
  }
  scale *= product.coefficient;
  return product.factors[0];
}

}  // namespace

Match match_affine(Matcher& m, const Node& node) {
  for (std::size_t i = 0; i < 2 && node.op == "Add"; ++i) {
    const Node* const product = m.made_by(node.inputs[i], "MatMul");
    const Stored* const bias = m.model.find(node.inputs[1 - i]);
    if (product != nullptr && bias != nullptr && bias->array.ndim() == 1 && bias->array.size() > 1)
      return fused_node("Affine", {product->inputs[0], product->inputs[1], bias->name});
  }
  return {};
}

// softmax(scale q k + mask) v
Match match_attention(Matcher& m, const Node& node) {
  const Node* const softmax = node.op == "MatMul" ? softmax_behind(m, node.inputs[0]) : nullptr;
  if (softmax == nullptr) return {};
  const auto axis = attribute_or<std::int64_t>(*softmax, "axis", softmax->opset < 13 ? 1 : -1);
  const Node* const sum = m.made_by(softmax->inputs[0], "Add");
  for (std::size_t i = 0; i < (sum != nullptr ? 2 : 1); ++i) {
    double scale = 1;
    const std::size_t before = m.relied_on.size();
    const Node* const scores =
        m.made_by(unscaled(m, sum != nullptr ? sum->inputs[i] : softmax->inputs[0], scale), "MatMul");
    if (scores == nullptr) {
      m.relied_on.resize(before);
      continue;
    }
    const Name query = unscaled(m, scores->inputs[0], scale);
    const Name key = unscaled(m, scores->inputs[1], scale);
    Node layer = fused_node("Attention", {query, key, node.inputs[1], sum != nullptr ? sum->inputs[1 - i] : ""},
                            {{"scale", scale}, {"axis", axis}});
    layer.opset = softmax->opset;
    return layer;
  }
  return {};
}

}  // namespace catena::detail::importer
