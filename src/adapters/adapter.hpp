#pragma once

#include <catena/links/linear.hpp>

namespace catena::lora {

/// The hook that adds a low-rank term to the output of a Linear.
class Adapter final : public LinkHook {
 public:
  static constexpr const char* name = "lora";

  /// Returns the adapter of a layer, or null.
  static Adapter* of(const Link& layer) { return dynamic_cast<Adapter*>(layer.find_hook(name)); }

  Variable transform_output(Link& link, const Variable& x, const Variable& y) override;
  void visit(Visitor& visitor) override;

  Parameter down;  // A
  Parameter up;    // B
  double scale = 1;
  double dropout = 0;
};

/// Returns the linear layers of a model with their paths.
std::vector<std::pair<std::string, L::Linear*>> linear_layers(const Link& model);
/// Attaches an adapter whose parameters are lazy, and will get the device and dtype of the layer's weight.
Adapter& attach_lazy(L::Linear& layer, double dropout);
/// Freezes every parameter except those of the adapters.
void train_only_adapters(const Link& model);

}  // namespace catena::lora
