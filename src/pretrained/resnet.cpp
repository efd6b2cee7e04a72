#include <array>
#include <catena/functions/activation.hpp>
#include <catena/functions/pooling.hpp>
#include <catena/pretrained/resnet.hpp>

#include "functions/common.hpp"
#include "pretrained/model_folder.hpp"

namespace catena::pretrained {
namespace {

struct ResNetPlan {
  std::int64_t channels(std::size_t stage) const { return (is_bottleneck ? 256 : 64) << stage; }

  int depth;
  bool is_bottleneck;
  std::array<std::size_t, 4> blocks;
};

constexpr ResNetPlan resnet_plans[] = {{18, false, {2, 2, 2, 2}},
                                       {34, false, {3, 4, 6, 3}},
                                       {50, true, {3, 4, 6, 3}},
                                       {101, true, {3, 4, 23, 3}},
                                       {152, true, {3, 8, 36, 3}}};

const ResNetPlan& plan_of(int depth) {
  const auto* const plan = std::ranges::find(resnet_plans, depth, &ResNetPlan::depth);
  if (plan == std::end(resnet_plans))
    fail<ValueError>("ResNet: the depth is {} but must be 18, 34, 50, 101 or 152", depth);
  return *plan;
}

L::Convolution2D plain_convolution(std::int64_t in, std::int64_t out, std::int64_t ksize, std::int64_t stride = 1) {
  return {in,
          out,
          {.ksize = ksize, .stride = stride, .pad = ksize / 2, .nobias = true, .initialW = initializers::HeNormal()}};
}

L::BatchNormalization batch_norm(std::int64_t channels) { return L::BatchNormalization(channels, {.eps = 1e-5}); }

int depth_in_timm(const Settings& json) {
  json.expect("global_pool", "avg");
  json.ignore({"num_features", "pretrained_cfg", "label_names", "label_descriptions"});
  for (const ResNetPlan& plan : resnet_plans) {
    if (json.get<std::string>("architecture") == format("resnet{}", plan.depth)) return plan.depth;
  }
  json.refuse_value("architecture");
}

int depth_in_transformers(const Settings& json) {
  json.expect("embedding_size", 64);
  json.expect("hidden_act", "relu");
  json.expect("num_channels", 3);
  json.ignore({"out_features", "out_indices", "stage_names"});
  for (const ResNetPlan& plan : resnet_plans) {
    if (json.at("layer_type") != (plan.is_bottleneck ? "bottleneck" : "basic") ||
        json.at("depths") != detail::Json(plan.blocks))
      continue;
    json.expect("hidden_sizes", {plan.channels(0), plan.channels(1), plan.channels(2), plan.channels(3)});
    return plan.depth;
  }
  json.refuse_value("depths");
}

// transformers calls a convolution with its normalization a layer.
void alias_layer(TwinLayout& twin, const std::string& theirs, const std::string& convolution, const std::string& norm) {
  twin.alias(theirs + ".convolution", convolution);
  twin.alias(theirs + ".normalization", norm);
}

}  // namespace

ResidualBlock::ResidualBlock(std::int64_t in_channels, std::int64_t out_channels, std::int64_t stride,
                             bool is_bottleneck) {
  const std::int64_t inner = is_bottleneck ? out_channels / 4 : out_channels;
  if (is_bottleneck) convolutions.push_back(plain_convolution(in_channels, inner, 1));
  convolutions.push_back(plain_convolution(is_bottleneck ? inner : in_channels, inner, 3, stride));
  convolutions.push_back(plain_convolution(inner, out_channels, is_bottleneck ? 1 : 3));
  for (const L::Convolution2D& convolution : convolutions) norms.push_back(batch_norm(convolution.W.shape()[0]));
  if (in_channels == out_channels && stride == 1) return;
  shortcut.emplace(plain_convolution(in_channels, out_channels, 1, stride));
  shortcut_norm.emplace(batch_norm(out_channels));
}

Variable ResidualBlock::forward(const Variable& x) {
  Variable h = x;
  for (std::size_t i = 0; i + 1 < convolutions.size(); ++i) h = norms[i].rectified(convolutions[i](h));
  h = convolutions.back()(h);
  return norms.back().rectified(h, shortcut && shortcut_norm ? (*shortcut_norm)((*shortcut)(x)) : x);
}

void ResidualBlock::visit(Visitor& visitor) {
  TwinLayout* const twin = TwinLayout::of(visitor);
  for (std::size_t i = 0; i < convolutions.size(); ++i) {
    const std::string number = std::to_string(i + 1);
    if (twin != nullptr) alias_layer(*twin, format("layer.{}", i), "conv" + number, "bn" + number);
    visitor("conv" + number, convolutions[i]);
    visitor("bn" + number, norms[i]);
  }
  if (twin != nullptr) alias_layer(*twin, "shortcut", "downsample.0", "downsample.1");
  visitor("downsample/0", shortcut);
  visitor("downsample/1", shortcut_norm);
}

ResNet::ResNet(int depth, std::int64_t classes)
    : conv1(plain_convolution(3, 64, 7, 2)), bn1(batch_norm(64)), stages(4), fc(plan_of(depth).channels(3), classes) {
  const ResNetPlan& plan = plan_of(depth);
  std::int64_t channels = 64;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    for (std::size_t i = 0; i < plan.blocks[stage]; ++i, channels = plan.channels(stage))
      stages[stage].emplace_back(channels, plan.channels(stage), stage > 0 && i == 0 ? 2 : 1, plan.is_bottleneck);
  }
}

ResNet ResNet::load(const std::string& folder, const FolderOptions& options) {
  const ModelFolder files(folder, options);
  if (files.config.has("architecture"))
    return files.load<ResNet>(depth_in_timm(files.config), files.config.size("num_classes", 1000));
  files.type({"resnet"});
  files.task({"ForImageClassification"});
  return files.load<ResNet>(depth_in_transformers(files.config), std::ssize(files.labels()));
}

Variable ResNet::encode(const Variable& x) {
  Variable h = F::max_pooling_2d(bn1.rectified(conv1(x)), {.ksize = 3, .stride = 2, .pad = 1, .cover_all = false});
  for (std::vector<ResidualBlock>& stage : stages) {
    for (ResidualBlock& block : stage) h = block(h);
  }
  return h;
}

Variable ResNet::forward(const Variable& x) { return fc(F::mean(encode(x), {.axis = {2, 3}})); }

void ResNet::visit(Visitor& visitor) {
  TwinLayout* const twin = TwinLayout::of(visitor);
  if (twin != nullptr) {
    alias_layer(*twin, "resnet.embedder.embedder", "conv1", "bn1");
    twin->alias("classifier.1", "fc");
  }
  visitor("conv1", conv1);
  visitor("bn1", bn1);
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const std::string name = format("layer{}", i + 1);
    if (twin != nullptr) twin->alias(format("resnet.encoder.stages.{}.layers", i), name);
    visitor(name, stages[i]);
  }
  visitor("fc", fc);
}

}  // namespace catena::pretrained
