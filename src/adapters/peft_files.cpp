// Reads and writes adapters in the folders of Hugging Face's PEFT. There a module has its name in the model's twin.
#include <catena/adapters/lora.hpp>
#include <catena/core/creation.hpp>
#include <catena/serializers/files.hpp>
#include <cmath>

#include "adapters/adapter.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "data/json/settings.hpp"
#include "platform/whole_file.hpp"
#include "serializers/formats/formats.hpp"

namespace catena::lora {
namespace {

using namespace detail;

constexpr std::string_view peft_prefix = "base_model.model.";

// Looks a module up in "alpha_pattern". PEFT takes the keys there as regular expressions for the end of a module's
// name.
std::optional<double> special_alpha(const Settings& config, const std::string& module) {
  if (!config.has("alpha_pattern")) return std::nullopt;
  const Settings pattern = config.child("alpha_pattern");
  std::optional<double> alpha;
  for (const std::string& key : pattern.keys()) {
    if (key.find_first_of("\\^$*+?|()[]{}") != std::string::npos)
      pattern.refuse(key, "must be the plain name of a module");
    if (!('.' + module).ends_with('.' + key)) continue;
    if (alpha) pattern.refuse(key, "names a module that another key names too");
    alpha = pattern.get<double>(key);
  }
  return alpha;
}

// Checks that the adapters are plain LoRA. The weights show which modules have one, and of what rank.
void check_config(const Settings& config) {
  config.expect("peft_type", "LORA");
  config.expect("bias", "none");
  // The other ways to initialize an adapter change the model's own weights.
  if (config.has("init_lora_weights") && !config.at("init_lora_weights").is_boolean())
    config.expect("init_lora_weights", "gaussian");
  config.ignore({"r", "rank_pattern", "lora_alpha", "alpha_pattern", "lora_dropout", "use_rslora", "target_modules",
                 "exclude_modules", "layers_to_transform", "layers_pattern", "fan_in_fan_out", "task_type",
                 "base_model_name_or_path", "revision", "inference_mode", "auto_mapping", "peft_version",
                 "megatron_core", "qalora_group_size"});
  config.check_all_known();
}

// Strips PEFT's prefix and suffix from a key, and adds the entry for a module's scale.
std::map<std::string, Array> from_peft(const Settings& config, std::string key, const Array& array) {
  if (key.starts_with(peft_prefix)) key.erase(0, peft_prefix.size());
  const bool is_down = key.ends_with("lora_A.weight");
  if (!is_down && !key.ends_with("lora_B.weight")) fail<FileError>("it is not a matrix of LoRA for a linear layer");
  key.erase(key.rfind('.'));
  if (!is_down || array.ndim() != 2) return {{key, array}};
  const std::string module = key.substr(0, key.rfind('.') + 1);
  const double alpha =
      special_alpha(config, module.substr(0, module.size() - 1)).value_or(config.get("lora_alpha", 8.0));
  const auto rank = static_cast<double>(array.shape()[0]);
  const double scale = alpha / (config.get("use_rslora", false) ? std::sqrt(rank) : rank);
  return {{key, array}, {module + "lora_scale", full({}, scale, Dtype::float64)}};
}

// Loads the file into the lazy adapters of all layers, and removes those for which it has nothing.
void fill_adapters(const std::string& path, const Settings& config, Link& model) {
  const LoadReport report = catena::load(
      path, model,
      {.strict = false, .naming = Naming::pytorch, .convert = std::bind_front(from_peft, std::cref(config))});
  if (!report.extra.empty() || !report.skipped.empty()) {
    fail<FileError>("cannot load '{}': {} fit no linear layer of the model", path,
                    quoted_list(report.extra.empty() ? report.skipped : report.extra, 5));
  }
  for (const auto& [name, layer] : linear_layers(model)) {
    const Adapter* adapter = Adapter::of(*layer);
    if (adapter == nullptr) continue;
    if (adapter->down.is_initialized() != adapter->up.is_initialized())
      fail<FileError>("cannot load '{}': it has only one of the two matrices for '{}'", path, name);
    if (!adapter->down.is_initialized()) layer->remove_hook(Adapter::name);
  }
}

}  // namespace

void load(const std::string& folder, Link& model) {
  const Settings config = Settings::read(folder + "/adapter_config.json");
  check_config(config);
  const double dropout = config.get("lora_dropout", 0.0);
  if (!(dropout >= 0 && dropout < 1)) config.refuse_value("lora_dropout");
  const auto layers = linear_layers(model);
  for (const auto& [path, layer] : layers) {
    if (Adapter::of(*layer) != nullptr)
      fail<ValueError>("lora::load: '{}' has an adapter; merge or remove it first", path);
  }
  const std::string older = folder + "/adapter_model.bin";
  const std::string newer = folder + "/adapter_model.safetensors";
  try {
    for (const auto& [path, layer] : layers) {
      if (layer->W.is_initialized()) attach_lazy(*layer, dropout);
    }
    fill_adapters(!detail::path_exists(newer) && detail::path_exists(older) ? older : newer, config, model);
  } catch (...) {
    remove(model);
    throw;
  }
  train_only_adapters(model);
}

void save(const std::string& folder, const Link& model) {
  const auto layers = linear_layers(model);
  const auto first =
      std::ranges::find_if(layers, [](const auto& layer) { return Adapter::of(*layer.second) != nullptr; });
  if (first == layers.end()) fail<ValueError>("lora::save: the model has no adapter");
  const auto only_adapters = [](const std::string& key, const Array& array) {
    using Kept = std::map<std::string, Array>;
    return key.substr(key.rfind('.') + 1).starts_with("lora_") ? Kept{{key, array}} : Kept();
  };
  Contents contents = contents_of([&](Serializer& serializer) { const_cast<Link&>(model).serialize(serializer); },
                                  {.convert = only_adapters, .twin_layout = true});
  const Entries adapters = std::exchange(contents.entries, {});
  Json config{{"peft_type", "LORA"}, {"lora_dropout", Adapter::of(*first->second)->dropout}};
  for (const auto& [key, entry] : adapters) {
    if (!key.ends_with("lora_A")) continue;
    const std::string module = key.substr(0, key.rfind('.') + 1);
    const std::string name = module.substr(0, module.size() - 1);
    const std::int64_t rank = std::get<Array>(entry).shape()[0];
    const double alpha = std::get<Array>(adapters.at(module + "lora_scale")).item<double>() * static_cast<double>(rank);
    config["target_modules"].push_back(name);
    if (*config.emplace("r", rank).first != rank) config["rank_pattern"][name] = rank;
    if (*config.emplace("lora_alpha", alpha).first != alpha) config["alpha_pattern"][name] = alpha;
    for (const char* matrix : {"lora_A", "lora_B"})
      contents.entries[format("{}{}{}.weight", peft_prefix, module, matrix)] = adapters.at(module + matrix);
  }
  const std::string text = config.dump(2) + '\n';
  write_file(folder + "/adapter_model.safetensors", FileFormat::safetensors, std::move(contents));
  write_whole_file(folder + "/adapter_config.json", text);
}

}  // namespace catena::lora
