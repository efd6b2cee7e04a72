#include <catena/core/arithmetic.hpp>
#include <catena/core/creation.hpp>
#include <catena/functions/arithmetic.hpp>
#include <catena/functions/noise.hpp>
#include <catena/pretrained/gpt2.hpp>

#include "pretrained/model_folder.hpp"

namespace catena::pretrained {
namespace {

using List = std::vector<Array>;

// GPT-2 stores its matrices as (in, out).
void transposed_weights(TwinLayout& twin, const std::string& theirs, const std::vector<std::string>& ours) {
  twin.add({{theirs},
            ours,
            [count = ours.size()](const List& x) { return detail::equal_parts(x[0].transpose(), count); },
            [](const List& x) { return List{detail::joined_parts(x).transpose()}; }});
}

// An adapter of the joint projection serves the queries, the keys and the values with one A.
List split_adapter(const List& joint) {
  List parts;
  for (const Array& up : detail::equal_parts(joint[1], 3)) parts.insert(parts.end(), {joint[0], up, joint[2]});
  return parts;
}

// Up to three adapters, each as A, B and the scale, become one whose rank is the sum of theirs.
List joined_adapters(const List& parts) {
  List downs;
  for (std::size_t i = 0; i < parts.size(); i += 3) {
    if (parts[i].defined()) downs.push_back(parts[i]);
  }
  const Array down = detail::joined_parts(downs);
  const Array up = zeros({3 * down.shape()[1], down.shape()[0]}, down.dtype(), down.device());
  const List rows = detail::equal_parts(up, 3);
  for (std::int64_t column = 0, i = 0; i < 3; ++i) {
    const auto adapter = parts.begin() + 3 * i;
    if (!adapter->defined()) continue;
    const std::int64_t first = std::exchange(column, column + adapter[0].shape()[0]);
    rows[static_cast<std::size_t>(i)].slice(1, {first, column}) = adapter[1] * adapter[2].item<double>();
  }
  return {down, up, ones({}, Dtype::float64)};
}

void translate_block(TwinLayout& twin, const std::string& theirs, const std::string& ours) {
  const auto projections = [&](const std::vector<std::string>& entries) {
    std::vector<std::string> keys;
    for (const char* name : {"query", "key", "value"}) {
      for (const std::string& entry : entries) keys.push_back(format("{}attention/{}/{}", ours, name, entry));
    }
    return keys;
  };
  const std::string joint = theirs + "attn.c_attn.";
  transposed_weights(twin, joint + "weight", projections({"W"}));
  twin.split(joint + "bias", projections({"b"}));
  twin.add({{joint + "lora_A", joint + "lora_B", joint + "lora_scale"},
            projections({"lora_A", "lora_B", "lora_scale"}),
            split_adapter,
            joined_adapters,
            3});
  for (const auto& [their_name, our_name] :
       {std::pair("attn.c_proj", "attention/out"), {"mlp.c_fc", "linear1"}, {"mlp.c_proj", "linear2"}}) {
    transposed_weights(twin, theirs + their_name + ".weight", {ours + our_name + "/W"});
    for (const char* entry : {".bias", ".lora_A", ".lora_B", ".lora_scale"})
      twin.rename(theirs + their_name + entry, ours + our_name + entry);
  }
  twin.rename(theirs + "ln_1", ours + "attention_norm");
  twin.rename(theirs + "ln_2", ours + "linear_norm");
  twin.drop(theirs + "attn.bias");  // the causal mask
  twin.drop(theirs + "attn.masked_bias");
}

}  // namespace

Gpt2::Gpt2(const Gpt2Config& given)
    : config(given),
      tokens(config.vocabulary, config.width, {.initialW = config.block.initialW}),
      positions(config.positions, config.width, {.initialW = config.block.initialW}),
      blocks(make_blocks(config.layers, config.width, config.heads, config.block)),
      norm(config.width, {.eps = config.block.eps}),
      out(config.vocabulary, {.nobias = true, .initialW = config.block.initialW}) {
  if (config.tied_output) {
    out.W = tokens.W;
  } else {
    out.W.init(tokens.W.shape());
  }
}

Gpt2 Gpt2::load(const std::string& folder, const FolderOptions& options) {
  const ModelFolder files(folder, options);
  const Settings& json = files.config;
  files.type({"gpt2"});
  files.task({"Model"});
  Gpt2Config config{json.size("vocab_size"), json.size("n_embd"), files.layers("n_layer"), json.size("n_head")};
  config.positions = json.size("n_positions", config.positions);
  config.tied_output = json.get("tie_word_embeddings", true);
  config.embedding_dropout = json.get("embd_pdrop", 0.1);
  config.block.hidden_size = json.size("n_inner", 4 * config.width);
  config.block.activation = files.activation("activation_function", "gelu_new");
  config.block.eps = json.get("layer_norm_epsilon", 1e-5);
  config.block.dropout = json.get("resid_pdrop", 0.1);
  config.block.attention_dropout = json.get("attn_pdrop", 0.1);
  config.block.initialW = left_unset();
  json.expect("scale_attn_weights", true);
  json.ignore({"n_ctx", "summary_*", "reorder_and_upcast_attn"});
  return files.load<Gpt2>(config);
}

Variable Gpt2::forward(const Variable& x, const LanguageInputs& inputs) {
  const Variable h = positions(positions_of(x, inputs)) + tokens(x);
  return out(norm(run_decoder(blocks, F::dropout(h, config.embedding_dropout), inputs)), 2);
}

void Gpt2::visit(Visitor& visitor) {
  if (TwinLayout* twin = TwinLayout::of(visitor)) {
    for (const std::string name : {"wte", "wpe", "h", "ln_f"}) twin->alias(name, "transformer." + name);
    twin->rename("transformer.wte", "tokens");
    twin->rename("transformer.wpe", "positions");
    twin->rename("transformer.ln_f", "norm");
    twin->rename("lm_head", "out");
    twin->cover("blocks");
    for (std::size_t i = 0; i < blocks.size(); ++i)
      translate_block(*twin, format("transformer.h.{}.", i), format("blocks/{}/", i));
  }
  detail::visit_members(visitor, "tokens, positions, blocks, norm, out", tokens, positions, blocks, norm, out);
}

}  // namespace catena::pretrained
