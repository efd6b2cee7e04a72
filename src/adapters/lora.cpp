#include <catena/adapters/lora.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/noise.hpp>
#include <cmath>

#include "adapters/adapter.hpp"
#include "functions/common.hpp"
#include "links/layers/layer_parts.hpp"
#include "links/layers/quantized_weight.hpp"
#include "links/model/parameter_uses.hpp"

namespace catena::lora {
namespace {

using detail::fail;

// The shape of a layer's weight, also if that is quantized.
Shape weight_shape(const L::Linear& layer) {
  const L::QuantizedWeight* quantized = L::QuantizedWeight::of(layer, layer.W);
  return quantized != nullptr ? quantized->shape() : layer.W.shape();
}

std::vector<L::Linear*> targets_in(const Link& model, const std::vector<std::string>& targets) {
  const auto layers = linear_layers(model);
  const auto matches = [](const std::string& path, const std::string& target) {
    return path.ends_with(target.starts_with('/') ? target : '/' + target);
  };
  for (const std::string& target : targets) {
    if (std::ranges::none_of(layers, [&](const auto& layer) { return matches(layer.first, target); }))
      fail<ValueError>("lora::add: the path of no linear layer ends in '{}'", target);
  }
  const detail::ParameterUses uses(model);
  std::vector<L::Linear*> chosen;
  for (const auto& [path, layer] : layers) {
    const bool is_named = std::ranges::any_of(targets, std::bind_front(matches, path));
    if (targets.empty() ? uses.count(layer->W) > 1 : !is_named) continue;
    if (!layer->W.is_initialized()) fail<ValueError>("lora::add: '{}' is lazy; call the model once first", path);
    if (Adapter::of(*layer) != nullptr)
      fail<ValueError>("lora::add: '{}' has an adapter; merge or remove it first", path);
    chosen.push_back(layer);
  }
  if (chosen.empty()) fail<ValueError>("lora::add: the model has no linear layer to adapt");
  return chosen;
}

}  // namespace

Variable Adapter::transform_output(Link& /*link*/, const Variable& x, const Variable& y) {
  const int batch_axes = y.ndim() - 1;
  const Variable narrow = F::linear(F::dropout(x, dropout), down, {}, batch_axes);
  return y + F::linear(narrow * scale, up, {}, batch_axes);
}

void Adapter::visit(Visitor& visitor) {
  visitor("lora_A", down);
  visitor("lora_B", up);
  visitor("lora_scale", scale);
}

std::vector<std::pair<std::string, L::Linear*>> linear_layers(const Link& model) {
  std::vector<std::pair<std::string, L::Linear*>> layers;
  for (const auto& [path, link] : const_cast<Link&>(model).namedlinks()) {
    if (auto* layer = dynamic_cast<L::Linear*>(link)) layers.emplace_back(path, layer);
  }
  return layers;
}

Adapter& attach_lazy(L::Linear& layer, double dropout) {
  Adapter adapter;
  const double bound = 1 / std::sqrt(static_cast<double>(weight_shape(layer)[1]));  // as in PEFT
  adapter.down = L::companion("lora_A", layer.W, initializers::Uniform(bound));
  adapter.up = L::companion("lora_B", layer.W, 0);
  const std::shared_ptr<void> same_rank = detail::new_shape_group();
  L::expect_shape(adapter.down, {Ints{detail::any_size, weight_shape(layer)[1]}, same_rank});
  L::expect_shape(adapter.up, {Ints{weight_shape(layer)[0], detail::any_size}, same_rank});
  adapter.dropout = dropout;
  return layer.add_hook(std::move(adapter), Adapter::name);
}

void train_only_adapters(const Link& model) {
  model.freeze();
  for (const auto& [path, layer] : linear_layers(model)) {
    if (const Adapter* adapter = Adapter::of(*layer)) {
      adapter->down.unfreeze();
      adapter->up.unfreeze();
    }
  }
}

void add(Link& model, const Options& options) {
  L::positive("lora::add", "the rank", options.rank);
  F::check_positive("lora::add", "alpha", options.alpha);
  F::check_dropout_ratio("lora::add", options.dropout);
  for (L::Linear* layer : targets_in(model, options.targets)) {
    Adapter& adapter = attach_lazy(*layer, options.dropout);
    adapter.down.init({options.rank, weight_shape(*layer)[1]});
    adapter.up.init({weight_shape(*layer)[0], options.rank});
    adapter.scale = options.alpha / static_cast<double>(options.rank);
  }
  train_only_adapters(model);
}

void merge(Link& model) {
  for (const auto& [path, layer] : linear_layers(model)) {
    if (Adapter::of(*layer) != nullptr && L::QuantizedWeight::of(*layer, layer->W) != nullptr)
      fail<ValueError>("lora::merge: '{}' is quantized; keep the adapters, or merge them before quantizing", path);
  }
  const NoBackprop no_graph;
  const detail::ParameterUses uses(model);
  for (const auto& [path, layer] : linear_layers(model)) {
    const Adapter* adapter = Adapter::of(*layer);
    if (adapter == nullptr) continue;
    const Variable sum =
        F::widened(layer->W) + F::exact_matmul(F::widened(adapter->up) * adapter->scale, F::widened(adapter->down));
    if (uses.count(layer->W) > 1) {
      const bool is_frozen = layer->W.is_frozen();
      layer->W = Parameter(layer->W.array().copy());
      if (is_frozen) layer->W.freeze();
    }
    layer->W.array().copy_from(sum.array());
    layer->remove_hook(Adapter::name);
  }
}

void remove(Link& model) {
  for (const auto& [path, layer] : linear_layers(model)) {
    if (Adapter::of(*layer) != nullptr) layer->remove_hook(Adapter::name);
  }
}

}  // namespace catena::lora
