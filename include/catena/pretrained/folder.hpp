#pragma once

#include <catena/links/quantize.hpp>
#include <catena/text/generate.hpp>
#include <memory>
#include <string>
#include <vector>

/// Published models. Each loads from a folder with Hugging Face's `config.json` and weights, which are safetensors or
/// PyTorch's files, whole or in shards. The result is an ordinary link on the CPU. A setting that the model
/// does not implement is a FileError, and so is a weight that is missing or left over.
namespace catena::pretrained {

/// Options for loading a model from its folder.
struct FolderOptions {
  /// Settings of `config.json` that Catena does not know, and that you know not to affect the model's results.
  std::vector<std::string> ignored_settings = {};
  /// The dtype of the model.
  Dtype dtype = Dtype::float32;
  /// If it is given, each weight is quantized as it is read, so that the whole model never exists in floating point.
  std::optional<QuantizeOptions> quantize = {};
};

/// Loads a Llama or a Gpt2, whichever the folder has.
std::unique_ptr<LanguageModel> load_language_model(const std::string& folder, const FolderOptions& options = {});

/// Returns the tokens with which a language model ends a text, from `generation_config.json` or else `config.json`.
TokenIds stop_tokens(const std::string& folder);

}  // namespace catena::pretrained
