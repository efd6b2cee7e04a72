// One token of a model with the shape of SmolLM2-135M and random weights, after a context of 64.
#include <catena/pretrained.hpp>

#include "models.hpp"

namespace bench {
namespace {

// The model grows a block at a time, so that the peak memory is that of its final weights.
std::shared_ptr<pretrained::Llama> small_llama(Dtype dtype, int bits) {
  const Array pattern = random::normal({16, 1536}) * 0.02;
  pretrained::LlamaConfig config{.vocabulary = 49152, .width = 576, .layers = 1, .heads = 9, .tied_output = true};
  config.block.hidden_size = 1536;
  config.block.n_kv_heads = 3;
  const auto repeat_pattern = [pattern](const Array& weights) {
    weights.reshape({-1, 16, weights.shape()[1]}).copy_from(pattern.slice(1, {0, weights.shape()[1]}));
  };
  config.block.initialW = {repeat_pattern, bits < 32 ? Dtype::bfloat16 : Dtype::float32};
  const auto finish = [&](Link& part) {
    if (bits <= 8) quantize(part, {.bits = bits});
    part.to(dtype);
  };
  auto model = std::make_shared<pretrained::Llama>(config);
  finish(*model);
  while (model->blocks.size() < 30) finish(model->blocks.emplace_back(config.width, config.heads, config.block));
  return model;
}

template <Dtype Type, int Bits>
Workload decode_one_token(const Device& device) {
  constexpr std::int64_t context = 64;
  const auto model = small_llama(Type, Bits);
  model->to(device);
  const EvalMode evaluating;
  const NoBackprop no_graph;
  const auto caches = std::make_shared<std::vector<L::KeyValueCache>>();
  (*model)(random::randint(0, 1000, {1, context - 8}).to(device), {.caches = caches.get(), .last_only = true});
  return {model, [model, caches, prompt = *caches, token = zeros({1, 1}, Dtype::int32, device)] {
            const EvalMode still_evaluating;
            const NoBackprop still_no_graph;
            if (caches->front().size() == context + 8) *caches = prompt;
            F::argmax((*model)(token, {.caches = caches.get()})).item<int>();
          }};
}

}  // namespace

std::vector<NamedWorkload> decoding_workloads() {
  return {{"decode_float32", decode_one_token<Dtype::float32, 32>},
          {"decode_bfloat16", decode_one_token<Dtype::bfloat16, 16>},
          {"decode_int8", decode_one_token<Dtype::float32, 8>},
          {"decode_int4", decode_one_token<Dtype::float32, 4>}};
}

}  // namespace bench
