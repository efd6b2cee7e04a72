// Published models at the sizes at which people train them on a GPU.
#include <catena/pretrained.hpp>

#include "models.hpp"
#include "support/tokens.hpp"

namespace bench {
namespace {

Workload with_adamw(const std::shared_ptr<Link>& model, const std::function<Variable()>& loss) {
  const auto step = [loss, optimizer = optimizers::Adam(*model, {.weight_decay = 0.01})]() mutable {
    return optimizer.update(loss);
  };
  return {model, step, {}, loss, step};
}

// GPT-2 124M without dropout, as it is usually pretrained today.
std::shared_ptr<pretrained::Gpt2> small_gpt2(const Device& device) {
  pretrained::Gpt2Config config;
  config.block.dropout = config.embedding_dropout = 0;
  auto model = std::make_shared<pretrained::Gpt2>(config);
  model->to(device);
  return model;
}

Workload train_gpt2(const Device& device) {
  const auto model = small_gpt2(device);
  const Array tokens = random::randint(0, model->config.vocabulary, {2, 8, 1024}, {.device = device});
  return with_adamw(model, [model, tokens] { return examples::next_token_loss((*model)(tokens[0]), tokens[1]); });
}

// One token, at a context of about 512.
Workload decode_gpt2(const Device& device) {
  constexpr std::int64_t context = 512;
  const auto model = small_gpt2(device);
  const auto caches = std::make_shared<std::vector<L::KeyValueCache>>();
  return {model, [model, caches, prompt = std::vector<L::KeyValueCache>(),
                  token = zeros({1, 1}, Dtype::int64, device)]() mutable {
            const EvalMode evaluating;
            const NoBackprop no_graph;
            if (prompt.empty()) (*model)(token.broadcast_to({1, context - 8}), {.caches = &prompt, .last_only = true});
            if (caches->empty() || caches->front().size() == context + 8) *caches = prompt;
            F::argmax((*model)(token, {.caches = caches.get()})).item<int>();
          }};
}

Workload train_resnet50(const Device& device) {
  const auto model = std::make_shared<pretrained::ResNet>(50);
  model->to(device);
  return with_adamw(model, [model, x = random::normal({128, 3, 224, 224}, {.device = device}),
                            t = random::randint(0, 1000, {128}, {.device = device})] {
    return F::softmax_cross_entropy((*model)(x), t);
  });
}

}  // namespace

std::vector<NamedWorkload> full_size_models() {
  return {{"gpt2", train_gpt2, true}, {"gpt2_decoding", decode_gpt2, true}, {"resnet50", train_resnet50, true}};
}

}  // namespace bench
