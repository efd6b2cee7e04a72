#include <catena/text/generate.hpp>
#include <cmath>

#include "support/support.hpp"

namespace catena::tests {
namespace {

// After token t, the tokens t + 1, t + 2, t + 3 and t, modulo 4, have the chances 0.5, 0.3, 0.15 and 0.05.
struct Counter : LanguageModel {
  Variable forward(const Variable& tokens, const LanguageInputs& inputs) override {
    EXPECT_FALSE(is_training() || is_backprop_enabled());
    inputs.caches->resize(1);
    attention(F::expand_dims(F::cast(tokens, Dtype::float32), 2), {.cache = inputs.caches->data()});
    return F::log(F::embed_id(tokens, chances));
  }
  Array chances = floats(
      {0.05F, 0.5F, 0.3F, 0.15F, 0.15F, 0.05F, 0.5F, 0.3F, 0.3F, 0.15F, 0.05F, 0.5F, 0.5F, 0.3F, 0.15F, 0.05F}, {4, 4});
  L::MultiHeadAttention attention{1, 1};
  CATENA_MEMBERS(attention)
};

TEST(Generate, StopsEachTextAtItsOwnEnd) {
  Counter model;
  EXPECT_EQ(generate(model, {0}, {.max_tokens = 5}), (TokenIds{1, 2, 3, 0, 1}));
  EXPECT_EQ(generate(model, {0}, {.max_tokens = 0}), TokenIds());
  std::vector<TokenIds> streamed(3);
  const auto on_token = [&](std::int32_t token, std::size_t prompt) {
    streamed.at(prompt).push_back(token);
    return prompt != 2;
  };
  const auto texts = generate_batch(model, {{0}, {1, 2}, {3}}, {.stop_tokens = {3}, .on_token = on_token});
  EXPECT_EQ(texts, (std::vector<TokenIds>{{1, 2}, {}, {0}}));
  EXPECT_EQ(streamed, texts);
}

TEST(Generate, CachesHoldThePromptAndTheResult) {
  Counter model;
  std::vector<L::KeyValueCache> caches;
  generate(model, {0, 0}, {.max_tokens = 3, .caches = &caches});
  EXPECT_EQ(caches.at(0).size(), 5);
  generate(model, {0}, {.stop_tokens = {2}, .caches = &caches});
  EXPECT_EQ(caches.at(0).size(), 7);
  EXPECT_ERROR(IndexError, generate(model, {9}, {.caches = &caches}), "9");
  EXPECT_EQ(caches.at(0).size(), 7);
}

TEST(Generate, SamplesHaveTheChancesThatTheOptionsLeave) {
  Counter model;
  constexpr int draws = 20000;
  const auto expect_shares = [&](GenerateOptions options, const Values& weights) {
    Generator generator(1);
    options.max_tokens = 1;
    options.generator = &generator;
    Values counts(4);
    for (const TokenIds& text : generate_batch(model, std::vector(draws, TokenIds{3}), options))
      ++counts.at(static_cast<std::size_t>(text.at(0)));
    for (std::size_t i = 0; i < 4; ++i) {
      const double chance = weights[i] / (weights[0] + weights[1] + weights[2] + weights[3]);
      EXPECT_NEAR(counts[i], draws * chance, 4 * std::sqrt(draws * chance * (1 - chance))) << i;
    }
  };
  expect_shares({.temperature = 1}, {0.5, 0.3, 0.15, 0.05});
  expect_shares({.temperature = 0.5}, {0.25, 0.09, 0.0225, 0.0025});
  expect_shares({.temperature = 1, .top_k = 3}, {0.5, 0.3, 0.15, 0});
  expect_shares({.temperature = 1, .top_p = 0.81}, {0.5, 0.3, 0.15, 0});
  expect_shares({.temperature = 1, .top_k = 3, .top_p = 0.81}, {0.5, 0.3, 0, 0});
  expect_shares({.temperature = 1, .top_p = 0.01}, {1, 0, 0, 0});
}

TEST(Generate, BadRequestsAndBadLogitsAreErrors) {
  Counter model;
  EXPECT_ERROR(ValueError, generate(model, {}), "empty");
  EXPECT_ERROR(ValueError, generate(model, {0}, {.temperature = -1}), "temperature");
  EXPECT_ERROR(ValueError, generate(model, {0}, {.top_k = 0}), "top_k");
  EXPECT_ERROR(ValueError, generate(model, {0}, {.top_p = 0}), "top_p");
  model.chances[{0, 2}] = -1;
  EXPECT_ERROR(ValueError, generate(model, {0}), "NaN");
}

}  // namespace
}  // namespace catena::tests
