#include "gpt2/model.hpp"

#include <nlohmann/json.hpp>

#include "support/tokens.hpp"

namespace examples {
namespace {

// GPT-2 stores its matrices as (in, out), with query, key and value side by side.
std::map<std::string, Array> convert_entry(std::string key, const Array& array) {
  static const std::vector<std::pair<std::string, std::string>> new_names{
      {"transformer.", ""},      {"wte.", "tokens."},
      {"wpe.", "positions."},    {"ln_f.", "norm."},
      {"lm_head.", "out."},      {"ln_1.", "attention_norm."},
      {"ln_2.", "linear_norm."}, {"attn.c_proj.", "attention.out."},
      {"mlp.c_fc.", "linear1."}, {"mlp.c_proj.", "linear2."}};
  if (key.ends_with(".attn.bias") || key.ends_with(".masked_bias")) return {};  // the causal mask
  const Array value = key.find(".c_") != std::string::npos ? array.transpose() : array;
  for (const auto& [theirs, ours] : new_names) {
    if (const std::size_t at = key.find(theirs); at != std::string::npos) key.replace(at, theirs.size(), ours);
  }
  if (key.starts_with("h.")) key = "blocks" + key.substr(1);
  const std::size_t joined = key.find("attn.c_attn");
  if (joined == std::string::npos) return {{key, value}};
  std::map<std::string, Array> parts;
  const std::int64_t size = value.shape()[0] / 3;
  for (std::int64_t start = 0; const char* part : {"attention.query", "attention.key", "attention.value"}) {
    parts[key.substr(0, joined) + part + key.substr(key.rfind('.'))] = value[Slice{start, start + size}];
    start += size;
  }
  return parts;
}

DecoderSizes read_sizes(const std::string& path) {
  try {
    const auto config = nlohmann::json::parse(datasets::read_text(path));
    return {config.at("vocab_size"), config.at("n_positions"), config.at("n_embd"),
            config.at("n_head"),     config.at("n_layer"),     config.value("resid_pdrop", 0.0)};
  } catch (const nlohmann::json::exception& error) {
    throw FileError("'" + path + "' does not describe a GPT-2 model: " + error.what());
  }
}

}  // namespace

Decoder load_gpt2(const std::string& folder) {
  Decoder model(read_sizes(folder + "/config.json"));
  load(folder + "/model.safetensors", model, {.naming = Naming::pytorch, .convert = convert_entry});
  return model;
}

std::vector<std::int32_t> generate(Decoder& model, std::vector<std::int32_t> text, int count, double temperature,
                                   bool with_cache) {
  if (text.empty()) throw ValueError("the prompt is empty");
  const EvalMode evaluating;
  const NoBackprop no_graph;
  Decoder::Caches caches;
  for (int i = 0; i < count; ++i) {
    if (!with_cache) caches.clear();
    text.push_back(sample_token(model.next_scores(text, caches.empty() ? std::ssize(text) : 1, caches), temperature));
  }
  return text;
}

}  // namespace examples
