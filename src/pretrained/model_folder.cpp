#include "pretrained/model_folder.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/pretrained/gpt2.hpp>
#include <catena/pretrained/llama.hpp>

#include "base/path.hpp"
#include "base/text.hpp"
#include "functions/common.hpp"
#include "links/layers/quantized_weight.hpp"
#include "links/model/parameter_body.hpp"
#include "serializers/formats/formats.hpp"

namespace catena::pretrained {
namespace {

std::string weights_in(const std::string& folder) {
  for (const char* name :
       {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"}) {
    if (const std::string path = folder + '/' + name; detail::path_exists(path)) return path;
  }
  fail<FileError>("'{}' has no model.safetensors, no pytorch_model.bin, and no index of their shards", folder);
}

}  // namespace

ModelFolder::ModelFolder(const std::string& path, const FolderOptions& options)
    : config(Settings::read(path + "/config.json")),
      options_(options),
      weights_(weights_in(path)),
      keys_(detail::in_context(format("cannot load '{}'", weights_),
                               [&] { return detail::open_file(weights_)->keys(); })) {
  config.ignore(options.ignored_settings);
}

std::string ModelFolder::type(const std::vector<std::string>& known) const {
  auto name = config.get("model_type", known[0]);
  if (std::ranges::count(known, name) == 0)
    config.refuse("model_type",
                  format("is '{}', but this model reads {}", detail::displayable(name), detail::quoted_list(known)));
  return name;
}

std::string ModelFolder::task(const std::vector<std::string>& known) const {
  const auto classes = config.get("architectures", std::vector<std::string>());
  const auto found =
      std::ranges::find_if(known, [&](const auto& end) { return classes.empty() || classes[0].ends_with(end); });
  if (found == known.end()) config.refuse_value("architectures");
  return *found;
}

std::function<Variable(const Variable&)> ModelFolder::activation(const std::string& key,
                                                                 const std::string& fallback) const {
  const std::string name = config.get(key, fallback);
  if (name == "gelu") return F::gelu;
  if (name == "gelu_new" || name == "gelu_pytorch_tanh" || name == "gelu_fast") return F::gelu_tanh;
  if (name == "silu" || name == "swish") return F::silu;
  if (name != "relu") config.refuse_value(key);
  return F::relu;
}

void ModelFolder::read_encoder_block(L::TransformerBlockOptions& block, double default_dropout) const {
  block.hidden_size = config.size("intermediate_size");
  block.activation = activation("hidden_act", "gelu");
  block.eps = config.get("layer_norm_eps", 1e-12);
  block.dropout = config.get("hidden_dropout_prob", default_dropout);
  block.attention_dropout = config.get("attention_probs_dropout_prob", default_dropout);
  block.initialW = left_unset();
}

std::vector<std::string> ModelFolder::labels() const {
  std::vector<std::string> names;
  if (config.has("id2label")) {
    const Settings table = config.child("id2label");
    for (std::size_t count = table.keys().size(); names.size() < count;)
      names.push_back(table.get<std::string>(std::to_string(names.size())));
  } else {
    for (const std::int64_t count = config.size("num_labels", 2); std::ssize(names) < count;)
      names.push_back(format("LABEL_{}", names.size()));
  }
  return names;
}

std::int64_t ModelFolder::layers(const std::string& key) const {
  const std::int64_t count = config.size(key);
  if (count > std::ssize(keys_))
    config.refuse(key, format("is {}, but there are only {} weights", count, keys_.size()));
  return count;
}

bool ModelFolder::has_weight(std::string_view part) const {
  return std::ranges::any_of(keys_, [&](const std::string& key) { return key.find(part) != std::string::npos; });
}

void ModelFolder::check_settings() const {
  // These say where a model came from, or how transformers trains it, returns results and generates text.
  config.ignore({"_*",
                 "architectures",
                 "model_type",
                 "transformers*",
                 "torch_dtype",
                 "dtype",
                 "unsloth_*",
                 "tokenizer_class",
                 "initializer_range",
                 "gradient_checkpointing",
                 "finetuning_task",
                 "problem_type",
                 "task_specific_params",
                 "id2label",
                 "label2id",
                 "num_labels",
                 "use_cache",
                 "return_dict*",
                 "output_*",
                 "chunk_size_feed_forward",
                 "bos_token_id",
                 "eos_token_id*",
                 "pad_token_id",
                 "sep_token_id",
                 "max_length",
                 "min_length",
                 "do_sample",
                 "temperature",
                 "top_k",
                 "top_p",
                 "typical_p",
                 "num_beam*",
                 "num_return_sequences",
                 "length_penalty",
                 "repetition_penalty",
                 "diversity_penalty",
                 "no_repeat_ngram_size",
                 "encoder_no_repeat_ngram_size"});
  config.check_all_known("; if it does not affect the results, list it in {.ignored_settings}");
}

void ModelFolder::fill(Link& model) const {
  // The weights are not set yet, so they are replaced and not converted.
  if (options_.quantize) L::prepare_quantized_load(model, *options_.quantize);
  if (options_.dtype != Dtype::float32) {
    for (const Parameter& parameter : model.params()) parameter.set_array(empty(parameter.shape(), options_.dtype));
    model.to(options_.dtype);
  }
  detail::load_object(
      weights_, [&](Serializer& serializer) { model.serialize(serializer); }, {.naming = Naming::pytorch},
      detail::LoadTarget::new_model);
  // A clone with `CloneMode::init` runs the initializers again.
  for (const Parameter& parameter : model.params()) {
    std::optional<Initializer>& rule = detail::body_of(parameter).initializer;
    if (rule && detail::InitializerAccess::leaves_unset(*rule)) rule = usual_weights();
  }
}

Initializer left_unset() { return detail::LeaveUnset(); }

std::vector<L::TransformerBlock> make_blocks(std::int64_t count, std::int64_t width, std::int64_t heads,
                                             const L::TransformerBlockOptions& options) {
  if (count < 1) fail<ValueError>("a model needs at least one layer, and not {}", count);
  std::vector<L::TransformerBlock> blocks;
  while (std::ssize(blocks) < count) blocks.emplace_back(width, heads, options);
  return blocks;
}

Variable attention_mask(const Variable& padding) {
  if (!padding.defined()) return {};
  return F::reshape(padding != 0, {padding.shape()[0], 1, 1, padding.shape()[1]});
}

Variable run_decoder(std::vector<L::TransformerBlock>& blocks, Variable h, const LanguageInputs& inputs,
                     const Variable& rotary_positions) {
  std::vector<L::KeyValueCache> caches(blocks.size());
  if (inputs.caches != nullptr && !inputs.caches->empty()) caches = *inputs.caches;
  if (caches.size() != blocks.size())
    fail<ValueError>("the model has {} layers, but got {} caches", blocks.size(), caches.size());
  const Variable mask = attention_mask(inputs.mask);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    h = blocks[i](h, {.mask = mask,
                      .cache = inputs.caches != nullptr ? &caches[i] : nullptr,
                      .positions = rotary_positions,
                      .last_only = inputs.last_only && i + 1 == blocks.size()});
  }
  if (inputs.caches != nullptr) *inputs.caches = std::move(caches);
  return h;
}

void rename_blocks(TwinLayout& twin, const std::string& theirs, std::size_t count,
                   std::initializer_list<std::pair<const char*, const char*>> names) {
  twin.cover("blocks");
  for (std::size_t i = 0; i < count; ++i) {
    for (const auto& [their_name, our_name] : names)
      twin.rename(format("{}{}.{}", theirs, i, their_name), format("blocks/{}/{}", i, our_name));
  }
}

std::unique_ptr<LanguageModel> load_language_model(const std::string& folder, const FolderOptions& options) {
  if (Settings::read(folder + "/config.json").get<std::string>("model_type") == "gpt2")
    return std::make_unique<Gpt2>(Gpt2::load(folder, options));
  return std::make_unique<Llama>(Llama::load(folder, options));
}

TokenIds stop_tokens(const std::string& folder) {
  for (const std::string& path : {folder + "/generation_config.json", folder + "/config.json"}) {
    if (!detail::path_exists(path)) continue;
    if (const Settings file = Settings::read(path); file.has("eos_token_id"))
      return file.at("eos_token_id").is_array() ? file.get<TokenIds>("eos_token_id")
                                                : TokenIds{file.get<std::int32_t>("eos_token_id")};
  }
  fail<FileError>("'{}' has no config.json or generation_config.json with an eos_token_id", folder);
}

}  // namespace catena::pretrained
