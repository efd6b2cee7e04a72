#pragma once

#include <catena/links/link.hpp>
#include <string>
#include <vector>

/// Low-rank adaptation (LoRA) fine-tunes a model with few parameters. A linear layer keeps its weight, and its output
/// gains `scale * x A^T B^T`, where A is (rank, in_size) and B is (out_size, rank). catena.hpp does not include this
/// header.
///
///     lora::add(model, {.rank = 8, .targets = {"query", "value"}});
///     optimizers::Adam optimizer(model);  // it trains only the adapters
///     ...
///     lora::save("adapter", model);
namespace catena::lora {

/// Options for `add`.
struct Options {
  /// The rank of each adapter.
  std::int64_t rank = 8;
  /// The scale is `alpha / rank`.
  double alpha = 16;
  /// The dropout ratio of an adapter's input.
  double dropout = 0;
  /// The linear layers to adapt, by the ends of their paths, such as "query" or "3/attention/out". If the list is
  /// empty, it stands for all whose weight is not tied to another link's.
  std::vector<std::string> targets = {};
};

/// Attaches an adapter to each target, and freezes all other parameters. B starts at zero, so the model computes what
/// it did before. The adapters are moved, cloned and saved with the model, as `lora_A`, `lora_B` and `lora_scale` of
/// their layers. A target that matches nothing, is lazy or has an adapter is a ValueError, and then nothing has
/// changed.
void add(Link& model, const Options& options = {});

/// Adds each adapter's product to its layer's weight, and removes the adapter. A tied weight is copied first. The
/// parameters stay frozen. A quantized layer with an adapter is a ValueError.
void merge(Link& model);
/// Removes the adapters and leaves the weights as they are.
void remove(Link& model);

/// Writes the adapters as PEFT does: `adapter_config.json` and `adapter_model.safetensors` in `folder`.
void save(const std::string& folder, const Link& model);
/// Attaches the adapters of a PEFT folder, and freezes all other parameters. Throws a FileError if they do not fit the
/// model or use a setting that Catena does not implement, and then nothing has changed.
void load(const std::string& folder, Link& model);

}  // namespace catena::lora
