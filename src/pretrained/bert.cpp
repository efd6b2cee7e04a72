#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/noise.hpp>
#include <catena/pretrained/bert.hpp>

#include "functions/fused.hpp"
#include "pretrained/model_folder.hpp"

namespace catena::pretrained {
namespace {

BertHead read_head(const ModelFolder& files) {
  const std::string task =
      files.task({"Model", "ForSequenceClassification", "ForTokenClassification", "ForMaskedLM", "ForPreTraining"});
  if (task == "Model") return BertHead::none;
  if (task == "ForSequenceClassification") return BertHead::sequence;
  return task == "ForTokenClassification" ? BertHead::token : BertHead::masked_tokens;
}

// A model with a head has its encoder under a prefix. Files of either kind load into both.
void translate_encoder(TwinLayout& twin, const Bert& model) {
  const std::string family = model.config.roberta_padding ? "roberta." : "bert.";
  const std::string base = model.config.head == BertHead::none ? "" : family;
  for (const std::string part : {"embeddings", "encoder"}) twin.alias(base.empty() ? family + part : part, base + part);
  twin.rename(base + "embeddings.word_embeddings", "tokens");
  twin.rename(base + "embeddings.position_embeddings", "positions");
  twin.rename(base + "embeddings.token_type_embeddings", "types");
  twin.rename(base + "embeddings.LayerNorm", "norm");
  twin.drop(base + "embeddings.position_ids");
  rename_blocks(twin, base + "encoder.layer.", model.blocks.size(),
                {{"attention.self.query", "attention/query"},
                 {"attention.self.key", "attention/key"},
                 {"attention.self.value", "attention/value"},
                 {"attention.output.dense", "attention/out"},
                 {"attention.output.LayerNorm", "attention_norm"},
                 {"intermediate.dense", "linear1"},
                 {"output.dense", "linear2"},
                 {"output.LayerNorm", "linear_norm"}});
  if (model.config.roberta_padding && model.config.head == BertHead::sequence) {
    twin.drop(base + "pooler");  // RoBERTa's classifier has one of its own
  } else if (base.empty()) {
    twin.alias(family + "pooler", "pooler");
  } else {
    twin.rename(base + "pooler", "pooler");
  }
}

void translate_head(TwinLayout& twin, const BertConfig& config) {
  const bool is_roberta = config.roberta_padding.has_value();
  const std::string masked = is_roberta ? "lm_head" : "cls.predictions";
  if (config.head == BertHead::masked_tokens) {
    twin.rename(masked + (is_roberta ? ".dense" : ".transform.dense"), "transform");
    twin.rename(masked + (is_roberta ? ".layer_norm" : ".transform.LayerNorm"), "transform_norm");
    twin.rename(masked + ".decoder.weight", "out/W");
    twin.rename(masked + ".bias", "out/b");
    twin.alias(masked + ".decoder.bias", "out/b");
    twin.drop(masked + ".decoder.bias");  // if it is a second copy
  } else if (config.head == BertHead::sequence && is_roberta) {
    twin.rename("classifier.dense", "pooler/dense");
    twin.rename("classifier.out_proj", "out");
  } else {
    twin.rename("classifier", "out");
  }
  if (config.head != BertHead::masked_tokens) twin.drop(masked);
  twin.drop("cls.seq_relationship");
}

// Runs the blocks on the tokens that are no padding, as one packed sequence.
Variable run_unpadded(std::vector<L::TransformerBlock>& blocks, const Variable& padded, const Variable& mask) {
  const Variable is_token = mask != 0;
  const L::TransformerInputs inputs{
      .lengths = F::sum(F::cast(is_token, Dtype::int64), {.axis = {1}}).array().to_vector<std::int64_t>()};
  Variable h = F::expand_dims(padded[is_token], 0);
  for (L::TransformerBlock& block : blocks) h = block(h, inputs);
  const Variable places = F::cumsum(F::cast(F::flatten(is_token), Dtype::int64), 0) - 1;
  return F::embed_id(F::where(is_token, F::reshape(places, mask.shape()), -1), h[0], -1);
}

}  // namespace

Bert::Bert(const BertConfig& given)
    : config(given),
      tokens(config.vocabulary, config.width, {.initialW = config.block.initialW}),
      positions(config.positions, config.width, {.initialW = config.block.initialW}),
      types(config.types, config.width, {.initialW = config.block.initialW}),
      norm(config.width, {.eps = config.block.eps}),
      blocks(make_blocks(config.layers, config.width, config.heads, config.block)) {
  if (config.has_pooler) pooler.emplace(config.width, config.width);
  if (config.head == BertHead::sequence || config.head == BertHead::token) set_classifier(config.head, given.labels);
  if (config.head != BertHead::masked_tokens) return;
  transform.emplace(config.width, config.width);
  transform_norm.emplace(config.width, L::LayerNormalizationOptions{.eps = config.block.eps});
  out.emplace(config.vocabulary).W = tokens.W;
}

void Bert::set_classifier(BertHead head, const std::vector<std::string>& labels) {
  if ((head != BertHead::sequence && head != BertHead::token) || labels.empty())
    fail<ValueError>("Bert: a classifier is one of texts or of tokens, and needs labels");
  const L::LinearOptions small{.initialW = initializers::Normal(0.02)};
  if (head == BertHead::sequence && !pooler) pooler.emplace(config.width, config.width, small).to(tokens.W.array());
  out.emplace(config.width, std::ssize(labels), small).to(tokens.W.array());
  transform.reset();
  transform_norm.reset();
  config.head = head;
  config.labels = labels;
}

Bert Bert::load(const std::string& folder, const FolderOptions& options) {
  const ModelFolder files(folder, options);
  const Settings& json = files.config;
  const bool is_roberta = files.type({"bert", "roberta", "xlm-roberta"}) != "bert";
  BertConfig config{json.size("vocab_size"), json.size("hidden_size"), files.layers("num_hidden_layers"),
                    json.size("num_attention_heads")};
  config.positions = json.size("max_position_embeddings", config.positions);
  config.types = json.size("type_vocab_size", config.types);
  if (is_roberta) config.roberta_padding = json.get<std::int32_t>("pad_token_id", 1);
  config.head = read_head(files);
  if (config.head == BertHead::sequence || config.head == BertHead::token) config.labels = files.labels();
  config.has_pooler = files.has_weight("pooler.dense");
  files.read_encoder_block(config.block, 0.1);
  config.head_dropout = json.get("classifier_dropout", config.block.dropout);
  json.expect("position_embedding_type", "absolute");
  json.expect("tie_word_embeddings", true);
  json.ignore({"directionality", "pooler_*", "sbert_*", "sentence_transformers"});
  return files.load<Bert>(config);
}

Variable Bert::encode(const Variable& x, const BertInputs& inputs) {
  detail::check_ndim("Bert", "x", x.array(), 2);
  if (inputs.mask.defined()) detail::check_shape("Bert", "the mask", inputs.mask.array(), x.shape());
  if (inputs.type_ids.defined()) detail::check_shape("Bert", "type_ids", inputs.type_ids.array(), x.shape());
  Variable places = arange(x.shape()[1], {}, x.device());
  if (const std::optional<std::int64_t> padding = config.roberta_padding) {
    const Variable counts = F::cast(x != *padding, Dtype::int64);
    places = F::cumsum(counts, 1) * counts + *padding;
  }
  const Variable kinds = inputs.type_ids.defined() ? inputs.type_ids : Variable(zeros({}, Dtype::int32, x.device()));
  Variable h = F::dropout(norm(tokens(x) + (types(kinds) + positions(places))), config.block.dropout);
  const bool skips = inputs.skip_padding && inputs.mask.defined();
  if (skips && x.device().is_host() && x.size() > 0 && F::may_fuse_layers())
    return run_unpadded(blocks, h, inputs.mask);
  const Variable mask = attention_mask(inputs.mask);
  for (L::TransformerBlock& block : blocks) h = block(h, {.mask = mask});
  return skips ? F::where(F::expand_dims(inputs.mask != 0, 2), h, 0) : h;
}

Variable Bert::embed(const Variable& x, const BertInputs& inputs) {
  const Variable h = encode(x, {inputs.mask, inputs.type_ids, true});
  const Variable total = F::sum(h, {.axis = {1}});
  const Variable squares = F::sum(F::square(F::widened(total)), {.axis = {1}, .keepdims = true});
  return F::as_dtype(F::widened(total) / F::sqrt(F::maximum(squares, 1e-24)), h.dtype());
}

Variable Bert::forward(const Variable& x, const BertInputs& inputs) {
  Variable h = encode(x, inputs);
  const double ratio = config.head_dropout.value_or(config.block.dropout);
  switch (config.head) {
    case BertHead::none:
      return h;
    case BertHead::token:
      return out.value()(F::dropout(h, ratio), 2);
    case BertHead::sequence:
      h = F::dropout(h[{Slice{}, 0}], config.roberta_padding ? ratio : 0);
      return out.value()(F::dropout(F::tanh(pooler.value()(h)), ratio));
    default:
      h = transform.value()(h, 2);
      return out.value()(transform_norm.value()(config.roberta_padding ? F::gelu(h) : config.block.activation(h)), 2);
  }
}

Variable Bert::operator()(const Variable& x, const BertInputs& inputs) {
  return detail::call_link(*this, [&] { return forward(x, inputs); }, x);
}

void Bert::visit(Visitor& visitor) {
  if (TwinLayout* twin = TwinLayout::of(visitor)) {
    translate_encoder(*twin, *this);
    translate_head(*twin, config);
  }
  detail::visit_members(visitor, "tokens, positions, types, norm, blocks", tokens, positions, types, norm, blocks);
  visitor("pooler/dense", pooler);
  detail::visit_members(visitor, "transform, transform_norm, out", transform, transform_norm, out);
}

}  // namespace catena::pretrained
