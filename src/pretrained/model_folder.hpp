// What the models share in reading their folders and in running their blocks.
#pragma once

#include <catena/links/transformer_block.hpp>
#include <catena/pretrained/folder.hpp>

#include "data/json/settings.hpp"
#include "links/model/twin_layout.hpp"

namespace catena::pretrained {

using detail::fail;
using detail::format;
using detail::Settings;
using detail::TwinLayout;

/// The initializer that a loaded model has for any later use.
inline Initializer usual_weights() { return initializers::Normal(0.02); }

class ModelFolder {
 public:
  ModelFolder(const std::string& path, const FolderOptions& options);

  /// Returns "model_type", which must be one of `known`.
  std::string type(const std::vector<std::string>& known) const;
  /// Returns what the class in "architectures" has after its model's name, such as "ForMaskedLM". It must be in
  /// `known`, whose first element is the default.
  std::string task(const std::vector<std::string>& known) const;
  std::function<Variable(const Variable&)> activation(const std::string& key, const std::string& fallback) const;
  /// Reads the settings of a block that BERT and ViT store under the same keys.
  void read_encoder_block(L::TransformerBlockOptions& block, double default_dropout) const;
  std::vector<std::string> labels() const;
  /// Returns the number of layers. It checks that the weights could hold that many, before they are made.
  std::int64_t layers(const std::string& key) const;
  /// Whether the key of any weight contains `part`.
  bool has_weight(std::string_view part) const;

  /// Checks that all settings were used, makes the model, and loads its weights.
  template <class Model, class... Args>
  Model load(const Args&... args) const {
    check_settings();
    Model model(args...);
    fill(model);
    if constexpr (requires { model.config.block; }) model.config.block.initialW = usual_weights();
    return model;
  }

  Settings config;

 private:
  void check_settings() const;
  void fill(Link& model) const;

  FolderOptions options_;
  std::string weights_;
  std::vector<std::string> keys_;
};

/// An initializer for weights that are about to be loaded. It does not touch their memory.
Initializer left_unset();

std::vector<L::TransformerBlock> make_blocks(std::int64_t count, std::int64_t width, std::int64_t heads,
                                             const L::TransformerBlockOptions& options);
/// Turns a mask of padding (batch, length), if there is one, into a mask for attention.
Variable attention_mask(const Variable& padding);
/// Runs the blocks of a language model. The caches advance only if all blocks succeed.
Variable run_decoder(std::vector<L::TransformerBlock>& blocks, Variable h, const LanguageInputs& inputs,
                     const Variable& rotary_positions = {});

/// Renames the modules of each block: `theirs` + index + "." + a pair's first becomes "blocks/" + index + "/" + its
/// second.
void rename_blocks(TwinLayout& twin, const std::string& theirs, std::size_t count,
                   std::initializer_list<std::pair<const char*, const char*>> names);

}  // namespace catena::pretrained
