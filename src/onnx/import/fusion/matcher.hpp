// Fusion recognizes the layers that exporters write in pieces. A rule looks back from a node, and returns what replaces
// that last node of its pattern. The pieces go afterwards, unless something else reads them.
#pragma once

#include "onnx/import/flat_model.hpp"
#include "onnx/import/operator.hpp"

namespace catena::detail::importer {

using Name = std::string;
using Match = std::optional<Node>;

template <class T>
T attribute_or(const Node& node, std::string_view name, const T& otherwise) {
  const auto found = node.attributes.find(name);
  const T* value = found != node.attributes.end() ? std::get_if<T>(&found->second) : nullptr;
  return value != nullptr ? *value : otherwise;
}

/// A node with one of the operators of operators/fused.cpp.
inline Node fused_node(std::string_view op, std::vector<Name> inputs, AttributeMap attributes = {}) {
  return {format("{}{}", fused_prefix, op), std::move(inputs), {}, std::move(attributes)};
}

/// Compares numbers as exporters write them, which is rounded to float32.
bool is_about(double value, double wanted);

/// A number times some values.
struct Product {
  double coefficient = 1;
  std::vector<Name> factors = {};
};

/// The graph as far as it is fused, and the questions that rules ask of it.
class Matcher {
 public:
  Matcher(FlatModel& flat, bool evaluates);

  /// Appends a node to the fused graph.
  void add(Node node);
  Graph finish() &&;

  /// Returns the node that makes a value, if it has that operator and at most `readers` nodes read the value.
  const Node* made_by(const Name& value, std::string_view op, int readers = 1) const;
  bool has_one_used_output(const Node& node) const;
  /// Returns a stored number, on which the rule then relies. A parameter counts only if it has no axis.
  std::optional<double> number(const Name& value);
  /// Of a node with two inputs, returns the one beside a stored number, and that number.
  std::optional<std::pair<Name, double>> beside_number(const Node* node);
  /// The product of some values, with their own products and quotients by numbers multiplied out.
  Product product_of(const std::vector<Name>& values);
  /// Whether `value` is `coefficient` times x to that power.
  bool is_power(const Name& value, double coefficient, const Name& x, int exponent);
  /// The axis of a reduction over one axis that keeps it.
  std::optional<std::int64_t> kept_axis(const Node* reduction);

  FlatModel& model;
  bool for_evaluation;
  /// The stored tensors whose values the present rule has read. They become settings if it matches.
  std::vector<Stored*> relied_on;

 private:
  void multiply(Product& product, const Name& value, int depth);

  std::vector<Node> nodes_;
  std::unordered_map<Name, int> uses_;
  std::unordered_map<Name, std::size_t> producers_;  // positions in `nodes_`
};

// The rules, from activations.cpp, normalization.cpp and products.cpp.
Match match_without_dropout(Matcher& m, const Node& node);
Match match_gelu(Matcher& m, const Node& node);
Match match_silu(Matcher& m, const Node& node);
Match match_add_relu(Matcher& m, const Node& node);
Match match_softmax(Matcher& m, const Node& node);
Match match_folded_batch_normalization(Matcher& m, const Node& node);
Match match_standardization(Matcher& m, const Node& node);
Match match_scale_or_shift(Matcher& m, const Node& node);
Match match_affine(Matcher& m, const Node& node);
Match match_attention(Matcher& m, const Node& node);

}  // namespace catena::detail::importer
