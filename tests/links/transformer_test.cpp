#include "support/models.hpp"

namespace catena::tests {
namespace {

struct TinyLanguageModel : Chain {
  TinyLanguageModel() {
    while (blocks.size() < 2) {
      blocks.emplace_back(16, 2,
                          L::TransformerBlockOptions{.is_causal = true, .norm_first = true, .activation = F::gelu});
    }
  }

  L::EmbedID tokens{5, 16, {.initialW = initializers::Normal(0.3)}};
  L::EmbedID positions{8, 16, {.initialW = initializers::Normal(0.3)}};
  std::vector<L::TransformerBlock> blocks;
  L::LayerNormalization norm;
  CATENA_MEMBERS(tokens, positions, blocks, norm)

  Variable forward(const Variable& ids, std::span<L::KeyValueCache> caches = {}) {
    const std::int64_t start = caches.empty() ? 0 : caches[0].size();
    Variable h = tokens(ids) + positions.W[Slice{start, start + ids.shape()[1]}];
    for (std::size_t i = 0; i < blocks.size(); ++i) h = blocks[i](h, {.cache = caches.empty() ? nullptr : &caches[i]});
    return F::linear(norm(h), tokens.W, {}, 2);
  }
};

// Which token follows a 0 depends on the one before it.
TEST(OnDeviceTransformer, LearnsWithTiedEmbeddingsAndGeneratesFromItsCache) {
  const Variable text = labels({1, 0, 2, 0, 3, 0, 4, 0, 3, 0, 4, 0, 1, 0, 2, 0}).reshape({2, 8}).to(tested_device());
  const Variable given = text[{Slice{}, Slice{0, -1}}];
  TinyLanguageModel model;
  optimizers::Adam optimizer(model.to(tested_device()), {.alpha = 0.02});
  for (int i = 0; i < 40; ++i) {
    optimizer.update(
        [&] { return F::softmax_cross_entropy(F::swapaxes(model(given), 1, 2), text[{Slice{}, Slice{1}}]); });
  }

  const NoBackprop no_graph;
  std::vector<L::KeyValueCache> caches(2);
  Variable written = text[{Slice{}, Slice{0, 2}}];
  std::vector<Variable> logits{model(written, caches)};
  while (written.shape()[1] < 8) {
    const Variable next = F::cast(F::argmax(logits.back()[{Slice{}, Slice{-1}}], 2), Dtype::int32);
    written = F::concat({written, next});
    logits.push_back(model(next, caches));
  }
  EXPECT_EQ(values(written), values(text));
  // A logit is a sum whose terms cancel, and one query adds its terms in another order than a block of queries does.
  EXPECT_TRUE(sums_are_close(values(F::concat(logits)), values(model(text)), Dtype::float32));
}

TEST(Transformer, ACacheAppendsInPlaceAndItsCopiesStayApart) {
  L::MultiHeadAttention attention(4, 2, {.is_causal = true});
  const Variable first = random::normal({2, 40, 4});
  const Variable second = F::concat({first[{Slice{}, Slice{0, 3}}], random::normal({2, 37, 4})});
  const auto step = [&](const Variable& x, std::int64_t start, std::int64_t stop, L::KeyValueCache& cache) {
    const Values wanted = values(attention(x)[{Slice{}, Slice{start, stop}}]);
    EXPECT_TRUE(
        sums_are_close(values(attention(x[{Slice{}, Slice{start, stop}}], {.cache = &cache})), wanted, Dtype::float32))
        << start;
  };
  const NoBackprop no_graph;
  L::KeyValueCache cache;
  cache.reserve(30);
  step(first, 0, 3, cache);
  const Array room = cache.keys.array();
  L::KeyValueCache branch = cache;
  for (std::int64_t position = 3; position < 40; ++position) {
    step(first, position, position + 1, cache);
    step(second, position, position + 1, branch);
    EXPECT_EQ(cache.keys.array().shares_storage_with(room), position < 30) << position;
  }
  // Going back must not overwrite what an earlier copy still holds.
  const L::KeyValueCache whole = cache;
  const Values keys = values(whole.keys);
  cache.keys = cache.keys[{Slice{}, Slice{}, Slice{0, 3}}];
  cache.values = cache.values[{Slice{}, Slice{}, Slice{0, 3}}];
  step(second, 3, 5, cache);
  EXPECT_EQ(values(whole.keys), keys);
  EXPECT_ERROR(ValueError, cache.reserve(-1), "KeyValueCache::reserve", "-1");
}

TEST(Transformer, CachesTakeSeveralPositionsAndAMemory) {
  L::TransformerBlock block(4, 2, {.is_causal = true, .cross_attention = true});
  const Variable x = random::normal({2, 5, 4});
  const Variable memory = random::normal({2, 3, 4});
  const Values whole = values(block(x, {.memory = memory}));

  L::KeyValueCache own;
  L::KeyValueCache remembered;
  const auto part = [&](std::int64_t start, std::int64_t stop) {
    const Device device = block.device();
    return F::copy(block(F::copy(x[{Slice{}, Slice{start, stop}}], device),
                         {.cache = &own, .memory = F::copy(memory, device), .memory_cache = &remembered}),
                   Device());
  };
  const Variable first = part(0, 2);
  for (DeviceResident* moved : std::initializer_list<DeviceResident*>{&block, &own, &remembered})
    moved->to(tested_device());
  EXPECT_TRUE(is_close(values(F::concat({first, part(2, 5)})), whole, Dtype::float32));
  EXPECT_EQ(own.size(), 5);
  EXPECT_EQ(remembered.size(), 3);
}

TEST(Transformer, DropsOutOnlyInTraining) {
  L::TransformerBlock block(4, 2, {.dropout = 0.5});
  const Variable x = random::normal({1, 3, 4});
  EXPECT_NE(values(block(x)), values(block(x)));
  const EvalMode evaluating;
  EXPECT_EQ(values(block(x)), values(block(x)));
}

TEST(Transformer, BadCallsThrowAndLeaveTheCache) {
  EXPECT_ERROR(ValueError, L::MultiHeadAttention(6, 4), "multiple of n_heads");
  L::TransformerBlock block(4, 2);
  const Variable x = zeros({2, 3, 4});
  L::KeyValueCache cache;
  block(x, {.cache = &cache});
  EXPECT_ERROR(ShapeError, block(x[0]), "TransformerBlock: x", "3 axes");
  EXPECT_ERROR(ShapeError, block(zeros({2, 3, 5})), "/attention/query: linear", "must be 4");
  EXPECT_ERROR(ShapeError, block(x, {.mask = ones({2, 3, 3}, Dtype::bool_)}),
               "/attention: MultiHeadAttention: the mask");
  EXPECT_ERROR(ShapeError, block(x, {.mask = ones({3, 3}, Dtype::bool_), .cache = &cache}), "(2, 2, 3, 6)");
  EXPECT_ERROR(ShapeError, block(x[Slice{0, 1}], {.cache = &cache}), "a batch of 2", "clear()");
  EXPECT_ERROR(ValueError, block(x, {.memory = x}), "cross_attention");
  EXPECT_EQ(cache.size(), 3);
}

}  // namespace
}  // namespace catena::tests
