#pragma once

#include <catena/catena.hpp>

namespace examples {

using namespace catena;

struct DecoderSizes {
  std::int64_t vocabulary;
  std::int64_t positions;
  std::int64_t width;
  std::int64_t heads;
  std::int64_t layers;
  double dropout = 0;
};

/// A causal transformer with the architecture of GPT-2. Its output layer shares its weights with the token embedding.
struct Decoder : Chain {
  using Caches = std::vector<L::KeyValueCache>;

  explicit Decoder(const DecoderSizes& given)
      : sizes(given),
        tokens(sizes.vocabulary, sizes.width, {.initialW = initializers::Normal(0.02)}),
        positions(sizes.positions, sizes.width, {.initialW = initializers::Normal(0.02)}),
        norm(sizes.width, {.eps = 1e-5}),
        out(sizes.vocabulary, {.nobias = true}) {
    const L::TransformerBlockOptions options{.is_causal = true,
                                             .norm_first = true,
                                             .activation = F::gelu_tanh,
                                             .dropout = sizes.dropout,
                                             .initialW = initializers::Normal(0.02)};
    while (std::ssize(blocks) < sizes.layers) blocks.emplace_back(sizes.width, sizes.heads, options);
    out.W = tokens.W;
  }

  DecoderSizes sizes;
  L::EmbedID tokens;
  L::EmbedID positions;
  std::vector<L::TransformerBlock> blocks;
  L::LayerNormalization norm;
  L::Linear out;
  CATENA_MEMBERS(tokens, positions, blocks, norm, out)

  /// Maps tokens (batch, length) to the logits of each next token (batch, length, vocabulary). With KV caches, x
  /// continues the tokens that they hold.
  Variable forward(const Variable& x, Caches* caches = nullptr) {
    if (caches != nullptr) caches->resize(blocks.size());
    const std::int64_t start = caches != nullptr ? caches->front().size() : 0;
    Variable h =
        F::dropout(tokens(x) + positions(arange(start, start + x.shape()[1], 1, {}, x.device())), sizes.dropout);
    for (std::size_t i = 0; i < blocks.size(); ++i)
      h = blocks[i](h, {.cache = caches != nullptr ? &(*caches)[i] : nullptr});
    return out(norm(h), 2);
  }

  /// Returns the logits of the token after `text`, whose last `new_tokens` tokens are not in the caches yet. When the
  /// text outgrows the model's positions, the caches are cleared and refilled from the end of the text.
  Variable next_scores(const std::vector<std::int32_t>& text, std::int64_t new_tokens, Caches& caches) {
    if ((caches.empty() ? 0 : caches.front().size()) + new_tokens > sizes.positions) {
      caches.clear();
      new_tokens = std::min<std::int64_t>(std::ssize(text), (sizes.positions + 1) / 2);
    }
    const auto fresh = std::span(text).last(static_cast<std::size_t>(new_tokens));
    return (*this)(make_array(fresh, {1, new_tokens}, device()), &caches)[{0, -1}];
  }
};

}  // namespace examples
