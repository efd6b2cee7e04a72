#include "onnx/import/fusion/matcher.hpp"

#include <cmath>

namespace catena::detail::importer {

bool is_about(double value, double wanted) { return std::abs(value - wanted) <= 2e-7 * std::abs(wanted); }

Matcher::Matcher(FlatModel& flat, bool evaluates) : model(flat), for_evaluation(evaluates) {
  for (Node& node : model.graph.nodes) for_each_use(node, [&](const Name& name) { ++uses_[name]; });
  for (const Value& output : model.graph.outputs) ++uses_[output.name];
}

Graph Matcher::finish() && {
  Graph graph{std::move(nodes_), model.graph.inputs, model.graph.outputs, {}, {}};
  remove_unused(graph);
  return graph;
}

void Matcher::add(Node node) {
  if (!node.outputs.empty()) producers_[node.outputs[0]] = nodes_.size();
  nodes_.push_back(std::move(node));
}

const Node* Matcher::made_by(const Name& value, std::string_view op, int readers) const {
  const auto found = producers_.find(value);
  if (value.empty() || found == producers_.end() || (uses_.contains(value) && uses_.at(value) > readers))
    return nullptr;
  const Node& node = nodes_[found->second];
  if (node.op == "Identity") return made_by(node.inputs[0], op, readers);
  return node.op == op ? &node : nullptr;
}

bool Matcher::has_one_used_output(const Node& node) const {
  return std::none_of(node.outputs.begin() + 1, node.outputs.end(),
                      [&](const Name& name) { return uses_.contains(name); });
}

std::optional<double> Matcher::number(const Name& value) {
  Stored* const tensor = model.find(value);
  if (tensor == nullptr || tensor->array.size() != 1 || tensor->array.ndim() > (tensor->role == Role::constant ? 1 : 0))
    return {};
  relied_on.push_back(tensor);
  return tensor->array.item<double>();
}

std::optional<std::pair<Name, double>> Matcher::beside_number(const Node* node) {
  for (std::size_t i = 0; node != nullptr && i < 2; ++i) {
    if (const std::optional<double> value = number(node->inputs[1 - i])) return std::pair(node->inputs[i], *value);
  }
  return {};
}

void Matcher::multiply(Product& product, const Name& value, int depth) {
  const Node* const times = depth < 3 ? made_by(value, "Mul") : nullptr;
  const Node* const over = depth < 3 ? made_by(value, "Div") : nullptr;
  if (const std::optional<double> factor = number(value)) {
    product.coefficient *= *factor;
  } else if (times != nullptr) {
    for (const Name& input : times->inputs) multiply(product, input, depth + 1);
  } else if (const std::optional<double> divisor = over != nullptr ? number(over->inputs[1]) : std::nullopt) {
    product.coefficient /= *divisor;
    multiply(product, over->inputs[0], depth + 1);
  } else {
    product.factors.push_back(value);
  }
}

Product Matcher::product_of(const std::vector<Name>& values) {
  Product product;
  for (const Name& value : values) multiply(product, value, 0);
  return product;
}

bool Matcher::is_power(const Name& value, double coefficient, const Name& x, int exponent) {
  const Product product = product_of({value});
  if (is_about(product.coefficient, coefficient) &&
      product.factors == std::vector(static_cast<std::size_t>(exponent), x))
    return true;
  const Node* const power = product.factors.size() == 1 ? made_by(product.factors[0], "Pow") : nullptr;
  return power != nullptr && is_about(product.coefficient, coefficient) && power->inputs[0] == x &&
         number(power->inputs[1]) == exponent;
}

std::optional<std::int64_t> Matcher::kept_axis(const Node* reduction) {
  if (reduction == nullptr || attribute_or<std::int64_t>(*reduction, "keepdims", 1) == 0) return {};
  if (Stored* axes = reduction->inputs.size() > 1 ? model.find(reduction->inputs[1]) : nullptr;
      axes != nullptr && axes->array.size() == 1) {
    relied_on.push_back(axes);
    return axes->array.item<std::int64_t>();
  }
  const auto axes = attribute_or(*reduction, "axes", std::vector<std::int64_t>());
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

Graph fused(FlatModel& model, bool for_evaluation) {
  Matcher matcher(model, for_evaluation);
  for (Node node : model.graph.nodes) {
    for (const auto rule :
         {match_without_dropout, match_folded_batch_normalization, match_gelu, match_silu, match_softmax,
          match_standardization, match_scale_or_shift, match_affine, match_attention, match_add_relu}) {
      matcher.relied_on.clear();
      const Match match = node.outputs.empty() ? std::nullopt : rule(matcher, node);
      if (!match) continue;
      for (Stored* tensor : matcher.relied_on) {
        tensor->is_built_in = tensor->role != Role::constant;
        if (tensor->is_built_in) tensor->role = Role::setting;
      }
      node = {match->op,         match->inputs, {node.outputs[0]},
              match->attributes, node.name,     match->opset != 0 ? match->opset : node.opset};
      break;
    }
    matcher.add(std::move(node));
  }
  return std::move(matcher).finish();
}

}  // namespace catena::detail::importer
