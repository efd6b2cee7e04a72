#include "models.hpp"
#include "support/tokens.hpp"

namespace bench {
namespace {

Sequential decoder_blocks(int count, int size, int heads, bool is_causal = true) {
  return repeated(count, [=] {
    return L::TransformerBlock(size, heads, {.is_causal = is_causal, .norm_first = true, .activation = F::gelu});
  });
}

struct Bert : Chain {
  L::EmbedID embed{8000, 256};
  Parameter positions{random::normal({128, 256})};
  L::LayerNormalization norm{256};
  Sequential blocks = repeated(4, [] { return L::TransformerBlock(256, 4, {.activation = F::gelu, .dropout = 0.1}); });
  L::Linear out{256, 2};
  Array x = random::randint(0, 8000, {8, 128});
  Array t = random::randint(0, 2, {8});
  Array lengths = arange(72, 129, 8).reshape({8, 1, 1, 1});
  CATENA_MEMBERS(embed, positions, norm, blocks, out, x, t, lengths)

  Variable forward() {
    const Variable mask = Variable(arange(128, {}, x.device())) < Variable(lengths);
    Variable h = F::dropout(norm(embed(x) + positions), 0.1);
    for (int i = 0; i < blocks.size(); ++i) h = blocks.get<L::TransformerBlock>(i)(h, {.mask = mask});
    return F::softmax_cross_entropy(out(h[{Slice{}, 0}]), t);
  }
};

template <int Vocabulary, int Blocks, int Batch, int Length>
struct LanguageModel : Chain {
  L::EmbedID embed{Vocabulary, 128};
  Sequential blocks = decoder_blocks(Blocks, 128, 2);
  L::Linear out{128, Vocabulary};
  Array x = random::randint(0, Vocabulary, {Batch, Length});
  Array t = random::randint(0, Vocabulary, {Batch, Length});
  CATENA_MEMBERS(embed, blocks, out, x, t)

  Variable forward() { return examples::next_token_loss(out(blocks(embed(x)), 2), t); }
};

struct VisionTransformer : Chain {
  L::Convolution2D patches{3, 192, {.ksize = 4, .stride = 4}};
  Parameter positions{random::normal({64, 192})};
  Sequential blocks = decoder_blocks(4, 192, 3, false);
  L::Linear out{192, 10};
  Array x = random::normal({16, 3, 32, 32});
  Array t = random::randint(0, 10, {16});
  CATENA_MEMBERS(patches, positions, blocks, out, x, t)

  Variable forward() {
    const Variable tokens = F::swapaxes(F::reshape(patches(x), {16, 192, 64}), 1, 2) + positions;
    return F::softmax_cross_entropy(out(F::mean(blocks(tokens), {.axis = 1})), t);
  }
};

// Rotary positions, four heads of queries for each of two heads of keys, RMSNorm and SwiGLU.
struct LlamaBlock : Chain {
  L::RMSNormalization first_norm{256}, second_norm{256};
  L::Linear query{256, 256, {.nobias = true}}, key{256, 64, {.nobias = true}}, value{256, 64, {.nobias = true}};
  L::Linear out{256, 256, {.nobias = true}}, gate{256, 688, {.nobias = true}}, up{256, 688, {.nobias = true}};
  L::Linear down{688, 256, {.nobias = true}};
  Array angles = random::uniform({128, 32});
  CATENA_MEMBERS(first_norm, second_norm, query, key, value, out, gate, up, down, angles)

  static Variable heads(const Variable& x) { return F::transpose(F::reshape(x, {4, 128, 2, -1, 32}), {0, 2, 3, 1, 4}); }

  Variable rotated(const Variable& x) const {
    const std::vector<Variable> halves = F::split_axis(x, 2, -1);
    return x * F::cos(angles) + F::concat({-halves[1], halves[0]}, -1) * F::sin(angles);
  }

  Variable forward(const Variable& x) {
    const Variable a = first_norm(x);
    const Variable attended = F::scaled_dot_product_attention(rotated(heads(query(a, 2))), rotated(heads(key(a, 2))),
                                                              heads(value(a, 2)), {.is_causal = true});
    const Variable h = x + out(F::transpose(attended, {0, 3, 1, 2, 4}), 2);
    const Variable b = second_norm(h);
    return h + down(F::silu(gate(b, 2)) * up(b, 2), 2);
  }
};

struct Llama : Chain {
  L::EmbedID embed{1000, 256};
  Sequential blocks = repeated(3, [] { return LlamaBlock(); });
  L::Linear out{256, 1000};
  Array x = random::randint(0, 1000, {4, 128});
  Array t = random::randint(0, 1000, {4, 128});
  CATENA_MEMBERS(embed, blocks, out, x, t)

  Variable forward() { return examples::next_token_loss(out(blocks(embed(x)), 2), t); }
};

// Reads a prompt of 64 tokens, and then picks the likeliest token 64 times.
struct Decoder : Chain {
  L::EmbedID embed{4000, 256};
  Sequential blocks = decoder_blocks(4, 256, 4);
  L::Linear out{256, 4000};
  Array prompt = random::randint(0, 4000, {1, 64});
  CATENA_MEMBERS(embed, blocks, out, prompt)

  void generate() {
    const EvalMode evaluating;
    const NoBackprop no_graph;
    std::vector<L::KeyValueCache> caches(4);
    Variable tokens = prompt;
    for (int step = 0; step < 64; ++step) {
      Variable h = embed(tokens);
      for (int i = 0; L::KeyValueCache & cache : caches) h = blocks.get<L::TransformerBlock>(i++)(h, {.cache = &cache});
      tokens = F::expand_dims(F::argmax(out(h[{Slice{}, -1}]), 1), 1);
    }
  }
};

Workload decoding(const Device& device) {
  const auto model = std::make_shared<Decoder>();
  model->to(device);
  return {model, [model] { model->generate(); }};
}

}  // namespace

std::vector<NamedWorkload> transformer_models() {
  return {{"bert", with_adam<Bert>},
          {"long_context", with_adam<LanguageModel<256, 2, 1, 2048>>},
          {"large_vocabulary", with_adam<LanguageModel<32000, 1, 4, 64>>},
          {"vit", with_adam<VisionTransformer>},
          {"llama", with_adam<Llama>},
          {"decoding", decoding}};
}

}  // namespace bench
