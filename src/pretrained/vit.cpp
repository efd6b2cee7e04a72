#include <catena/functions/indexing.hpp>
#include <catena/functions/noise.hpp>
#include <catena/pretrained/vit.hpp>

#include "functions/common.hpp"
#include "pretrained/model_folder.hpp"

namespace catena::pretrained {

ViT::ViT(const ViTConfig& given)
    : config(given),
      patches(config.channels, config.width,
              {.ksize = config.patch_size, .stride = config.patch_size, .initialW = config.block.initialW}),
      class_token(config.block.initialW, {1, 1, config.width}),
      positions(config.block.initialW),
      blocks(make_blocks(config.layers, config.width, config.heads, config.block)),
      norm(config.width, {.eps = config.block.eps}) {
  const std::int64_t side = config.image_size / config.patch_size;
  positions.init({1, 1 + Shape{side, side}.total_size(), config.width});
  for (L::TransformerBlock& block : blocks) {
    if (!config.qkv_bias) block.attention.query.b = block.attention.key.b = block.attention.value.b = Parameter::none();
  }
  if (!config.labels.empty()) classifier.emplace(config.width, std::ssize(config.labels));
}

ViT ViT::load(const std::string& folder, const FolderOptions& options) {
  const ModelFolder files(folder, options);
  const Settings& json = files.config;
  files.type({"vit"});
  ViTConfig config{json.size("image_size", 224), json.size("patch_size", 16),       json.size("num_channels", 3),
                   json.size("hidden_size"),     files.layers("num_hidden_layers"), json.size("num_attention_heads")};
  config.qkv_bias = json.get("qkv_bias", true);
  if (files.task({"Model", "ForImageClassification"}) != "Model") config.labels = files.labels();
  files.read_encoder_block(config.block, 0.0);
  json.ignore({"encoder_stride", "pooler_*"});  // of heads that this model leaves out
  return files.load<ViT>(config);
}

Variable ViT::encode(const Variable& x) {
  detail::check_ndim("ViT", "x", x.array(), 4);
  const std::int64_t batch = x.shape()[0];
  detail::check_shape("ViT", "x", x.array(), {batch, config.channels, config.image_size, config.image_size});
  const Variable pieces =
      F::reshape(F::transpose(patches(x), {0, 2, 3, 1}), {batch, positions.shape()[1] - 1, config.width});
  Variable h = F::concat({F::broadcast_to(class_token, {batch, 1, config.width}), pieces}, 1) + positions;
  h = F::dropout(h, config.block.dropout);
  for (L::TransformerBlock& block : blocks) h = block(h);
  return norm(h);
}

Variable ViT::forward(const Variable& x) {
  const Variable summary = encode(x)[{Slice{}, 0}];
  return classifier ? (*classifier)(summary) : summary;
}

void ViT::visit(Visitor& visitor) {
  if (TwinLayout* twin = TwinLayout::of(visitor)) {
    const std::string base = classifier ? "vit." : "";
    for (const std::string part : {"embeddings", "encoder", "layernorm", "pooler"})
      twin->alias(classifier ? part : "vit." + part, base + part);
    twin->rename(base + "embeddings.patch_embeddings.projection", "patches");
    twin->rename(base + "embeddings.cls_token", "class_token");
    twin->rename(base + "embeddings.position_embeddings", "positions");
    twin->rename(base + "layernorm", "norm");
    twin->drop(base + "pooler");
    rename_blocks(*twin, base + "encoder.layer.", blocks.size(),
                  {{"layernorm_before", "attention_norm"},
                   {"attention.attention.query", "attention/query"},
                   {"attention.attention.key", "attention/key"},
                   {"attention.attention.value", "attention/value"},
                   {"attention.output.dense", "attention/out"},
                   {"layernorm_after", "linear_norm"},
                   {"intermediate.dense", "linear1"},
                   {"output.dense", "linear2"}});
  }
  detail::visit_members(visitor, "patches, class_token, positions, blocks, norm, classifier", patches, class_token,
                        positions, blocks, norm, classifier);
}

}  // namespace catena::pretrained
