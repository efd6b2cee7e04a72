// Recognizes the layers that exporters write in pieces. A rule replaces only the last node of its pattern. The pieces
// go afterwards, unless something else reads them.
#include <cmath>
#include <numbers>

#include "onnx/import/flat_model.hpp"
#include "onnx/import/operator.hpp"

namespace catena::detail::importer {
namespace {

using Name = std::string;

template <class T>
T attribute_or(const Node& node, std::string_view name, T otherwise) {
  const auto found = node.attributes.find(name);
  const T* value = found != node.attributes.end() ? std::get_if<T>(&found->second) : nullptr;
  return value != nullptr ? *value : otherwise;
}

// Exporters round their constants to float32, and some to fewer digits.
bool is_about(double value, double wanted) { return std::abs(value - wanted) <= 2e-7 * std::abs(wanted); }

// A number times some values.
struct Product {
  double coefficient = 1;
  std::vector<Name> factors = {};

  bool is(double wanted, const std::vector<Name>& values) const {
    return is_about(coefficient, wanted) && factors == values;
  }
};

class Fuser {
 public:
  Fuser(FlatModel& model, bool for_evaluation) : model_(model), for_evaluation_(for_evaluation), graph_(model.graph) {
    for (Node& node : graph_.nodes) for_each_use(node, [&](const Name& name) { ++uses_[name]; });
    for (const Value& output : graph_.outputs) ++uses_[output.name];
  }

  Graph run() && {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      for (const auto rule :
           {&Fuser::without_dropout, &Fuser::folded_batch_normalization, &Fuser::gelu, &Fuser::silu,
            &Fuser::standardization, &Fuser::scale_or_shift, &Fuser::affine, &Fuser::attention, &Fuser::add_relu}) {
        numbers_.clear();
        std::optional<Node> replacement = node.outputs.empty() ? std::nullopt : (this->*rule)(node);
        if (!replacement) continue;
        for (Stored* tensor : numbers_) {
          tensor->is_built_in = tensor->role != Role::constant;
          if (tensor->is_built_in) tensor->role = Role::setting;
        }
        node = {replacement->op,         replacement->inputs, {node.outputs[0]},
                replacement->attributes, node.name,           node.opset};
        break;
      }
      add(std::move(node));
    }
    remove_unused(graph_);
    return std::move(graph_);
  }

 private:
  using Match = std::optional<Node>;

  static Node fused_node(std::string_view op, std::vector<Name> inputs, AttributeMap attributes = {}) {
    return {format("{}{}", fused_prefix, op), std::move(inputs), {}, std::move(attributes)};
  }

  void add(Node node) {
    if (!node.outputs.empty()) producers_[node.outputs[0]] = graph_.nodes.size();
    graph_.nodes.push_back(std::move(node));
  }

  // Returns the node that makes a value, if it has that operator and at most `readers` nodes read it.
  const Node* made_by(const Name& value, std::string_view op, int readers = 1) const {
    const auto found = producers_.find(value);
    if (value.empty() || found == producers_.end() || (uses_.contains(value) && uses_.at(value) > readers))
      return nullptr;
    const Node& node = graph_.nodes[found->second];
    if (node.op == "Identity") return made_by(node.inputs[0], op, readers);
    return node.op == op ? &node : nullptr;
  }

  // Returns a stored number, which the present rule then relies on. A parameter counts only if it has no axis.
  std::optional<double> number(const Name& value) {
    Stored* const tensor = model_.find(value);
    if (tensor == nullptr || tensor->array.size() != 1 ||
        tensor->array.ndim() > (tensor->role == Role::constant ? 1 : 0))
      return {};
    numbers_.push_back(tensor);
    return tensor->array.item<double>();
  }

  // Of a node with two inputs, returns the one beside a stored number, and that number.
  std::optional<std::pair<Name, double>> beside_number(const Node* node) {
    for (std::size_t i = 0; node != nullptr && i < 2; ++i) {
      if (const std::optional<double> value = number(node->inputs[1 - i])) return std::pair(node->inputs[i], *value);
    }
    return {};
  }

  void multiply(Product& product, const Name& value, int depth) {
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

  Product product_of(const std::vector<Name>& values) {
    Product product;
    for (const Name& value : values) multiply(product, value, 0);
    return product;
  }

  // Whether `value` is `coefficient` times x to that power.
  bool is_power(const Name& value, double coefficient, const Name& x, int exponent) {
    const Product product = product_of({value});
    if (product.is(coefficient, std::vector(static_cast<std::size_t>(exponent), x))) return true;
    const Node* const power = product.factors.size() == 1 ? made_by(product.factors[0], "Pow") : nullptr;
    return power != nullptr && is_about(product.coefficient, coefficient) && power->inputs[0] == x &&
           number(power->inputs[1]) == exponent;
  }

  // x (1 + erf(x / sqrt(2))) / 2, or its approximation with tanh.
  Match gelu(const Node& node) {
    const Product whole = node.op == "Mul" ? product_of(node.inputs) : Product();
    for (std::size_t i = 0; i < 2 && whole.factors.size() == 2 && whole.coefficient == 0.5; ++i) {
      const Name& x = whole.factors[i];
      const auto sum = beside_number(made_by(whole.factors[1 - i], "Add"));
      if (!sum || sum->second != 1) continue;
      if (const Node* erf = made_by(sum->first, "Erf");
          erf != nullptr && is_power(erf->inputs[0], 1 / std::numbers::sqrt2, x, 1))
        return Node{"Gelu", {x}, {}};
      const Node* const tanh = made_by(sum->first, "Tanh");
      const Product inner = tanh != nullptr ? product_of(tanh->inputs) : Product();
      const Node* const terms = inner.factors.size() == 1 ? made_by(inner.factors[0], "Add") : nullptr;
      if (terms != nullptr && is_about(inner.coefficient, std::sqrt(2 / std::numbers::pi)) && terms->inputs[0] == x &&
          is_power(terms->inputs[1], 0.044715, x, 3))
        return Node{"Gelu", {x}, {}, {{"approximate", "tanh"}}};
    }
    return {};
  }

  Match silu(const Node& node) {
    for (std::size_t i = 0; i < 2 && node.op == "Mul"; ++i) {
      const Node* const gate = made_by(node.inputs[1 - i], "Sigmoid");
      if (gate != nullptr && gate->inputs[0] == node.inputs[i]) return Node{"Swish", {node.inputs[i]}, {}};
    }
    return {};
  }

  // The one axis over which a node takes a mean that it keeps.
  std::optional<std::int64_t> axis_of_mean(const Node* mean) {
    if (mean == nullptr || attribute_or<std::int64_t>(*mean, "keepdims", 1) == 0) return {};
    if (Stored* axes = mean->inputs.size() > 1 ? model_.find(mean->inputs[1]) : nullptr;
        axes != nullptr && axes->array.size() == 1) {
      numbers_.push_back(axes);
      return axes->array.item<std::int64_t>();
    }
    const auto axes = attribute_or(*mean, "axes", std::vector<std::int64_t>());
    return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
  }

  // (x - mean(x)) / sqrt(mean((x - mean(x))^2) + eps)
  Match standardization(const Node& node) {
    if (node.op != "Div") return {};
    const Node* const centered = made_by(node.inputs[0], "Sub", 3);
    const Node* const root = made_by(node.inputs[1], "Sqrt");
    const auto sum = root != nullptr ? beside_number(made_by(root->inputs[0], "Add")) : std::nullopt;
    if (centered == nullptr || !sum || !(sum->second >= 0)) return {};
    const Node* const mean = made_by(centered->inputs[1], "ReduceMean");
    const Node* const variance = made_by(sum->first, "ReduceMean");
    const std::optional<std::int64_t> axis = axis_of_mean(mean);
    if (!axis || axis_of_mean(variance) != axis || mean->inputs[0] != centered->inputs[0] ||
        !is_power(variance->inputs[0], 1, node.inputs[0], 2))
      return {};
    return fused_node("Standardize", {centered->inputs[0]}, {{"axis", *axis}, {"epsilon", sum->second}});
  }

  // The product with gamma and the sum with beta that follow a standardization.
  Match scale_or_shift(const Node& node) {
    for (std::size_t i = 0; i < 2 && (node.op == "Mul" || node.op == "Add"); ++i) {
      const Node* const layer = made_by(node.inputs[i], format("{}Standardize", fused_prefix));
      if (layer == nullptr || layer->inputs.size() != (node.op == "Mul" ? 1 : 2) ||
          model_.find(node.inputs[1 - i]) == nullptr)
        continue;
      Node extended = *layer;
      extended.inputs.push_back(node.inputs[1 - i]);
      return extended;
    }
    return {};
  }

  Match affine(const Node& node) {
    for (std::size_t i = 0; i < 2 && node.op == "Add"; ++i) {
      const Node* const product = made_by(node.inputs[i], "MatMul");
      const Stored* const bias = model_.find(node.inputs[1 - i]);
      if (product != nullptr && bias != nullptr && bias->array.ndim() == 1 && bias->array.size() > 1)
        return fused_node("Affine", {product->inputs[0], product->inputs[1], bias->name});
    }
    return {};
  }

  Match add_relu(const Node& node) {
    const Node* const sum = node.op == "Relu" ? made_by(node.inputs[0], "Add") : nullptr;
    return sum != nullptr ? Match(fused_node("AddRelu", sum->inputs)) : std::nullopt;
  }

  // Returns the Softmax that makes `weights`. PyTorch may replace its NaNs, from a query that sees no key, by zeros.
  const Node* softmax_behind(const Name& weights) {
    const Node* const choice = made_by(weights, "Where");
    if (choice == nullptr) return made_by(weights, "Softmax");
    const Node* const test = made_by(choice->inputs[0], "IsNaN");
    const bool is_guard = test != nullptr && test->inputs[0] == choice->inputs[2] && number(choice->inputs[1]) == 0;
    return is_guard ? made_by(choice->inputs[2], "Softmax", 2) : nullptr;
  }

  // Returns the value that `value` is a positive multiple of, and multiplies `scale` by the factor.
  Name unscaled(const Name& value, double& scale) {
    const std::size_t relied_on = numbers_.size();
    const Product product = product_of({value});
    if (product.factors.size() != 1 || !(product.coefficient > 0 && product.coefficient < HUGE_VAL)) {
      numbers_.resize(relied_on);
      return value;
    }
    scale *= product.coefficient;
    return product.factors[0];
  }

  // softmax(scale q k + mask) v
  Match attention(const Node& node) {
    const Node* const softmax = node.op == "MatMul" ? softmax_behind(node.inputs[0]) : nullptr;
    if (softmax == nullptr) return {};
    const std::int64_t axis = attribute_or<std::int64_t>(*softmax, "axis", softmax->opset < 13 ? 1 : -1);
    const Node* const sum = made_by(softmax->inputs[0], "Add");
    for (std::size_t i = 0; i < (sum != nullptr ? 2 : 1); ++i) {
      double scale = 1;
      const std::size_t relied_on = numbers_.size();
      const Node* const scores =
          made_by(unscaled(sum != nullptr ? sum->inputs[i] : softmax->inputs[0], scale), "MatMul");
      if (scores == nullptr) {
        numbers_.resize(relied_on);
        continue;
      }
      const Name query = unscaled(scores->inputs[0], scale);
      const Name key = unscaled(scores->inputs[1], scale);
      return fused_node("Attention", {query, key, node.inputs[1], sum != nullptr ? sum->inputs[1 - i] : ""},
                        {{"scale", scale}, {"axis", axis}});
    }
    return {};
  }

  bool has_one_used_output(const Node& node) const {
    return std::none_of(node.outputs.begin() + 1, node.outputs.end(),
                        [&](const Name& name) { return uses_.contains(name); });
  }

  Match without_dropout(const Node& node) {
    const bool follows_mode =
        node.inputs.size() < 3 || node.inputs[2].empty() || model_.find(node.inputs[2]) != nullptr;
    if (!for_evaluation_ || node.op != "Dropout" || !follows_mode || !has_one_used_output(node)) return {};
    return Node{"Identity", {node.inputs[0]}, {}};
  }

  // The new weights are the result of a node, so they are cached, and gradients still reach the old ones.
  Match folded_batch_normalization(const Node& node) {
    const Node* const layer =
        for_evaluation_ && node.op == "BatchNormalization" ? made_by(node.inputs[0], "Conv") : nullptr;
    const auto is_vector = [&](const Name& name) {
      return model_.find(name) != nullptr && model_.find(name)->array.ndim() == 1;
    };
    if (layer == nullptr || !has_one_used_output(node) || model_.find(layer->inputs[1]) == nullptr ||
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
    folding.outputs = {model_.unique_name("folded weight"), model_.unique_name("folded bias")};
    std::ranges::copy(folding.outputs, convolution.inputs.begin() + 1);
    add(std::move(folding));
    return convolution;
  }

  FlatModel& model_;
  bool for_evaluation_;
  Graph graph_;
  std::unordered_map<Name, int> uses_;
  std::unordered_map<Name, std::size_t> producers_;  // of the nodes that are done
  std::vector<Stored*> numbers_;
};

}  // namespace

Graph fused(FlatModel& model, bool for_evaluation) { return Fuser(model, for_evaluation).run(); }

}  // namespace catena::detail::importer
