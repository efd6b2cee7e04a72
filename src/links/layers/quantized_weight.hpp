#pragma once

#include <catena/links/quantize.hpp>

namespace catena::links {

/// The hook that holds the quantized weight of a Linear or an EmbedID, and computes for it. Its methods are virtual, so
/// that a program which quantizes nothing does not link them. Their `stand_in` is the layer's empty W.
class QuantizedWeight : public LinkHook {
 public:
  static constexpr const char* name = "quantized";

  /// Returns the quantized weight of a layer whose parameter is `weight`, or null.
  static const QuantizedWeight* of(const Link& layer, const Parameter& weight) {
    if (!weight.defined() || weight.ndim() != 1) return nullptr;
    return dynamic_cast<const QuantizedWeight*>(layer.find_hook(name));
  }

  /// The shape that W had.
  virtual Shape shape() const = 0;
  virtual Variable linear(const Variable& x, const Variable& stand_in, const Variable& bias,
                          int n_batch_axes) const = 0;
  virtual Variable embed_id(const Variable& ids, const Variable& stand_in,
                            std::optional<std::int64_t> ignored) const = 0;
};

/// Like `quantize`, for a model that is about to be loaded. It neither reads the weights nor sets the integers.
void prepare_quantized_load(Link& model, const QuantizeOptions& options);

}  // namespace catena::links
