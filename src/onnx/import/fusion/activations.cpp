#include <cmath>
#include <numbers>

#include "onnx/import/fusion/matcher.hpp"

namespace catena::detail::importer {

Match match_without_dropout(Matcher& m, const Node& node) {
  const bool follows_mode = node.inputs.size() < 3 || node.inputs[2].empty() || m.model.find(node.inputs[2]) != nullptr;
  if (!m.for_evaluation || node.op != "Dropout" || !follows_mode || !m.has_one_used_output(node)) return {};
  return Node{"Identity", {node.inputs[0]}, {}};
}

// x (1 + erf(x / sqrt(2))) / 2, or its approximation with tanh.
Match match_gelu(Matcher& m, const Node& node) {
  const Product whole = node.op == "Mul" ? m.product_of(node.inputs) : Product();
  for (std::size_t i = 0; i < 2 && whole.factors.size() == 2 && whole.coefficient == 0.5; ++i) {
    const Name& x = whole.factors[i];
    const auto sum = m.beside_number(m.made_by(whole.factors[1 - i], "Add"));
    if (!sum || sum->second != 1) continue;
    if (const Node* erf = m.made_by(sum->first, "Erf");
        erf != nullptr && m.is_power(erf->inputs[0], 1 / std::numbers::sqrt2, x, 1))
      return Node{"Gelu", {x}, {}};
    const Node* const tanh = m.made_by(sum->first, "Tanh");
    const Product inner = tanh != nullptr ? m.product_of(tanh->inputs) : Product();
    const Node* const terms = inner.factors.size() == 1 ? m.made_by(inner.factors[0], "Add") : nullptr;
    if (terms != nullptr && is_about(inner.coefficient, std::sqrt(2 / std::numbers::pi)) && terms->inputs[0] == x &&
        m.is_power(terms->inputs[1], 0.044715, x, 3))
      return Node{"Gelu", {x}, {}, {{"approximate", "tanh"}}};
  }
  return {};
}

Match match_silu(Matcher& m, const Node& node) {
  for (std::size_t i = 0; i < 2 && node.op == "Mul"; ++i) {
    const Node* const gate = m.made_by(node.inputs[1 - i], "Sigmoid");
    if (gate != nullptr && gate->inputs[0] == node.inputs[i]) return Node{"Swish", {node.inputs[i]}, {}};
  }
  return {};
}

Match match_add_relu(Matcher& m, const Node& node) {
  const Node* const sum = node.op == "Relu" ? m.made_by(node.inputs[0], "Add") : nullptr;
  return sum != nullptr ? Match(fused_node("AddRelu", sum->inputs)) : std::nullopt;
}

// With s = x - max(x), exp(s) / sum(exp(s)) or s - log(sum(exp(s))).
Match match_softmax(Matcher& m, const Node& node) {
  const Node* const logarithm = node.op == "Sub" ? m.made_by(node.inputs[1], "Log") : nullptr;
  if (logarithm == nullptr && node.op != "Div") return {};
  const Node* const sum = m.made_by(logarithm != nullptr ? logarithm->inputs[0] : node.inputs[1], "ReduceSum");
  const Node* const power = sum != nullptr ? m.made_by(sum->inputs[0], "Exp", 2) : nullptr;
  const Node* const shifted = power != nullptr ? m.made_by(power->inputs[0], "Sub", 2) : nullptr;
  if (shifted == nullptr || node.inputs[0] != (logarithm != nullptr ? power : sum)->inputs[0]) return {};
  const Node* const largest = m.made_by(shifted->inputs[1], "ReduceMax");
  const std::optional<std::int64_t> axis = m.kept_axis(largest);
  if (!axis || m.kept_axis(sum) != axis || largest->inputs[0] != shifted->inputs[0]) return {};
  return Node{.op = logarithm != nullptr ? "LogSoftmax" : "Softmax",
              .inputs = {shifted->inputs[0]},
              .outputs = {},
              .attributes = {{"axis", *axis}},
              .opset = 13};
}

}  // namespace catena::detail::importer
