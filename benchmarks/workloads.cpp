#include "workloads.hpp"

#include <catena/catena.hpp>
#include <catena/pretrained/resnet.hpp>

#include "models/mnist.hpp"
#include "models/models.hpp"
#include "models/resnet.hpp"
#include "support/tokens.hpp"

namespace bench {
namespace {

using namespace catena;

struct Recurrence : Link {
  Parameter w{random::uniform({16})};
  CATENA_MEMBERS(w)

  Variable forward() {
    Variable h = w;
    for (int i = 0; i < 333; ++i) h = F::tanh(h * w + w);
    return F::sum(h);
  }
};

struct Tree : Chain {
  L::EmbedID embed{1000, 32};
  L::Linear join{64, 32};
  L::Linear out{32, 5};
  std::vector<Array> words = std::vector<Array>(32);
  Array label = random::randint(0, 5, {1});
  CATENA_MEMBERS(embed, join, out, words, label)

  Tree() {
    for (Array& word : words) word = random::randint(0, 1000, {1});
  }

  Variable forward() {
    Variable total = loss();
    for (int i = 1; i < 8; ++i) total += loss();
    return total;
  }

  Variable loss() { return F::softmax_cross_entropy(out(encode(0, 32)), label); }

  Variable encode(std::size_t first, std::size_t last) {
    if (last - first == 1) return embed(words[first]);
    state = state * 48271 % 2147483647;
    const std::size_t middle = first + 1 + state % (last - first - 1);
    return F::tanh(join(F::concat({encode(first, middle), encode(middle, last)})));
  }

  std::uint64_t state = 1;
};

Workload training(std::shared_ptr<Link> model, const Optimizer& optimizer, const std::function<Variable()>& loss) {
  const auto step = [updating = optimizer, loss]() mutable { return updating.update(loss); };
  return {std::move(model), step, {}, loss, step};
}

template <class Model>
Workload inference(const Device& device, Model network, const Shape& batch) {
  const auto model = std::make_shared<Model>(std::move(network));
  model->to(device);
  const Array x = random::normal(batch).to(device);
  const auto step = [model, x] {
    const EvalMode evaluating;
    const NoBackprop no_graph;
    return (*model)(x);
  };
  return {model,
          step,
          [model, x](const std::string& path) { onnx::export_model(path, *model, {x}, {.dynamic_batch = false}); },
          {},
          step};
}

template <class Model>
Workload with_sgd(const Device& device, double lr) {
  const auto model = std::make_shared<Model>();
  model->to(device);
  return training(model, optimizers::SGD(*model, {.lr = lr}), [model] { return (*model)(); });
}

Workload tree(const Device& device) {
  Workload workload = with_sgd<Tree>(device, 0.01);
  workload.repeatable = nullptr;
  return workload;
}

Workload classify(const Device& device, Sequential network, const Shape& batch, int classes) {
  const auto model = std::make_shared<Sequential>(std::move(network));
  model->to(device);
  return training(
      model, optimizers::Adam(*model),
      [model, x = random::normal(batch).to(device), t = random::randint(0, classes, {batch[0]}).to(device)] {
        return F::softmax_cross_entropy((*model)(x), t);
      });
}

Workload resnet20(const Device& device) {
  const auto model = std::make_shared<examples::ResNet20>();
  model->to(device);
  optimizers::MomentumSGD optimizer(*model);
  optimizer.add_hook(optimizers::WeightDecay(1e-4));
  return training(model, optimizer,
                  [model, x = random::normal({64, 3, 32, 32}).to(device), t = random::randint(0, 10, {64}).to(device)] {
                    return F::softmax_cross_entropy((*model)(x), t);
                  });
}

constexpr int alphabet = 96;

struct Recurrent : Chain {
  L::EmbedID embed{alphabet, 256};
  L::NStepLSTM lstm{2, 256, 256};
  L::Linear out{256, alphabet};
  CATENA_MEMBERS(embed, lstm, out)

  Variable forward(const Variable& x) { return out(F::stack(std::get<2>(lstm(F::separate(embed(x))))), 2); }
};

struct Transformer : Chain {
  Transformer() {
    while (blocks.size() < 4)
      blocks.append(L::TransformerBlock(128, 4, {.is_causal = true, .norm_first = true, .activation = F::gelu}));
  }

  L::EmbedID embed{alphabet, 128};
  Sequential blocks;
  L::LayerNormalization norm{128};
  L::Linear out{128, alphabet};
  CATENA_MEMBERS(embed, blocks, norm, out)

  Variable forward(const Variable& x) { return out(norm(blocks(embed(x))), 2); }
};

template <class Model>
Workload language_model(const Device& device, const Shape& batch) {
  const auto model = std::make_shared<Model>();
  model->to(device);
  return training(
      model, optimizers::Adam(*model),
      [model, x = random::randint(0, alphabet, batch).to(device), t = random::randint(0, alphabet, batch).to(device)] {
        return examples::next_token_loss((*model)(x), t);
      });
}

}  // namespace

std::vector<NamedWorkload> workloads() {
  std::vector<NamedWorkload> all{
      {"chain", [](const Device& device) { return with_sgd<Recurrence>(device, 1e-6); }},
      {"tree", tree},
      {"tiny_mlp", [](const Device& device) { return classify(device, examples::make_mlp(64, 4), {32, 32}, 4); }},
      {"mlp", [](const Device& device) { return classify(device, examples::make_mlp(), {100, 784}, 10); }},
      {"cnn", [](const Device& device) { return classify(device, examples::make_cnn(), {64, 1, 28, 28}, 10); }},
      {"resnet20", resnet20},
      {"lstm", [](const Device& device) { return language_model<Recurrent>(device, {32, 35}); }},
      {"transformer", [](const Device& device) { return language_model<Transformer>(device, {16, 64}); }},
      {"tiny_mlp_inference",
       [](const Device& device) { return inference(device, examples::make_mlp(64, 4), {1, 32}); }},
      {"resnet18_inference",
       [](const Device& device) { return inference(device, pretrained::ResNet(18), {1, 3, 224, 224}); }}};
  for (const auto& family : {transformer_models(), image_models(), sequence_models(), other_models(),
                             decoding_workloads(), full_size_models()})
    all.insert(all.end(), family.begin(), family.end());
  return all;
}

}  // namespace bench
