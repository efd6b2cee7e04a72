#include <catena/pretrained/llama.hpp>

#include "pretrained/model_folder.hpp"

namespace catena::pretrained {
namespace {

// Before transformers 5, the base stood alone and the rest was called "rope_scaling".
F::RotaryOptions read_rotary(const Settings& config) {
  F::RotaryOptions rotary{.base = config.get("rope_theta", 10000.0)};
  config.expect("partial_rotary_factor", 1);
  const char* const key = config.has("rope_parameters") ? "rope_parameters" : "rope_scaling";
  if (!config.has(key)) return rotary;
  const Settings rope = config.child(key);
  rotary.base = rope.get("rope_theta", rotary.base);
  rope.expect("partial_rotary_factor", 1);
  const std::string type = rope.get("rope_type", rope.get<std::string>("type", "default"));
  if (type == "llama3") {
    rotary.ramp = {rope.size("original_max_position_embeddings"), rope.get<double>("low_freq_factor"),
                   rope.get<double>("high_freq_factor")};
  } else if (type != "default" && type != "linear") {
    rope.refuse_value(rope.has("rope_type") ? "rope_type" : "type");
  }
  if (type != "default") rotary.slowdown = rope.get<double>("factor");
  rope.check_all_known();
  return rotary;
}

// Mistral attends within a sliding window, unless its config sets "sliding_window" to null. Qwen can use a window in
// only some of its layers, which Catena does not implement.
std::optional<std::int64_t> read_window(const Settings& config, const std::string& type, std::int64_t layers) {
  if (type.starts_with("qwen")) {
    config.expect("use_sliding_window", false);
    config.expect("layer_types", std::vector<std::string>(static_cast<std::size_t>(layers), "full_attention"));
    config.ignore({"sliding_window", "max_window_layers"});
  }
  const bool is_null = !config.has("sliding_window") && std::ranges::count(config.keys(), "sliding_window") > 0;
  return type == "mistral" && !is_null ? std::optional(config.size("sliding_window", 4096)) : std::nullopt;
}

}  // namespace

Llama::Llama(const LlamaConfig& given)
    : config(given),
      tokens(config.vocabulary, config.width, {.initialW = config.block.initialW}),
      blocks(make_blocks(config.layers, config.width, config.heads, config.block)),
      norm(config.width, {.eps = config.block.eps}),
      out(config.vocabulary, {.nobias = true, .initialW = config.block.initialW}) {
  if (config.tied_output) {
    out.W = tokens.W;
  } else {
    out.W.init(tokens.W.shape());
  }
  for (L::TransformerBlock& block : blocks) {
    L::MultiHeadAttention& attention = block.attention;
    for (L::Linear* projection : {&attention.query, &attention.key, &attention.value}) {
      if (config.qkv_bias) projection->b = Parameter(0, {projection->W.shape()[0]});
    }
    for (auto* head_norm : {&attention.query_norm, &attention.key_norm}) {
      if (config.qk_norm)
        head_norm->emplace(attention.query.W.shape()[0] / config.heads, L::RMSNormalizationOptions{config.block.eps});
    }
  }
}

Llama Llama::load(const std::string& folder, const FolderOptions& options) {
  const ModelFolder files(folder, options);
  const Settings& json = files.config;
  const std::string type = files.type({"llama", "mistral", "qwen2", "qwen3"});
  files.task({"ForCausalLM"});
  LlamaConfig config{json.size("vocab_size"), json.size("hidden_size"), files.layers("num_hidden_layers"),
                     json.size("num_attention_heads")};
  config.positions = json.size("max_position_embeddings", config.positions);
  config.tied_output = json.get("tie_word_embeddings", false);
  config.qkv_bias = type == "qwen2";
  config.qk_norm = type == "qwen3";
  L::TransformerBlockOptions& block = config.block;
  block.hidden_size = json.size("intermediate_size");
  block.activation = files.activation("hidden_act", "silu");
  block.eps = json.get("rms_norm_eps", block.eps);
  block.nobias = !json.get("attention_bias", false);
  block.initialW = left_unset();
  block.n_kv_heads = json.size("num_key_value_heads", config.heads);
  block.head_size = json.size("head_dim", config.qk_norm ? 128 : config.width / config.heads);
  block.rotary = read_rotary(json);
  block.window = read_window(json, type, config.layers);
  block.attention_dropout = json.get("attention_dropout", 0.0);
  if (json.get("mlp_bias", false) == block.nobias)
    json.refuse("mlp_bias", "differs from attention_bias, which Catena does not implement");
  json.ignore({"pretraining_tp", "is_llama_config"});
  return files.load<Llama>(config);
}

Variable Llama::forward(const Variable& x, const LanguageInputs& inputs) {
  const Variable places = positions_of(x, inputs);
  return out(norm(run_decoder(blocks, tokens(x), inputs, places)), 2);
}

void Llama::visit(Visitor& visitor) {
  if (TwinLayout* twin = TwinLayout::of(visitor)) {
    twin->rename("model.embed_tokens", "tokens");
    twin->rename("model.norm", "norm");
    twin->rename("lm_head", "out");
    rename_blocks(*twin, "model.layers.", blocks.size(),
                  {{"input_layernorm", "attention_norm"},
                   {"self_attn.q_proj", "attention/query"},
                   {"self_attn.k_proj", "attention/key"},
                   {"self_attn.v_proj", "attention/value"},
                   {"self_attn.o_proj", "attention/out"},
                   {"self_attn.q_norm", "attention/query_norm"},
                   {"self_attn.k_norm", "attention/key_norm"},
                   {"post_attention_layernorm", "linear_norm"},
                   {"mlp.gate_proj", "gate"},
                   {"mlp.up_proj", "linear1"},
                   {"mlp.down_proj", "linear2"}});
    for (std::size_t i = 0; i < blocks.size(); ++i)
      twin->drop(format("model.layers.{}.self_attn.rotary_emb.inv_freq", i));
  }
  detail::visit_members(visitor, "tokens, blocks, norm, out", tokens, blocks, norm, out);
}

}  // namespace catena::pretrained
