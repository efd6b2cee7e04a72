// tests/pretrained compares whole models with these options to those of transformers.
#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(SlidingWindow, EqualsAMaskOnALongSequence) {
  constexpr int length = 150;
  const Variable x = leaf(random::normal({2, length, 4}));
  const Variable distance = arange(length).reshape({length, 1}) - arange(length);
  const Variable padding = F::reshape(Variable(random::uniform({2, length})) > 0.3, {2, 1, length});
  for (const std::int64_t window : {1, 7, 100, 149}) {
    const Variable banded =
        F::scaled_dot_product_attention(x, x, x, {.mask = padding & (distance < window), .is_causal = true});
    for (const Variable& mask : {padding, F::where(padding, zeros({}), full({}, -INFINITY))}) {
      const Variable y = F::scaled_dot_product_attention(x, x, x, {.mask = mask, .is_causal = true, .window = window});
      EXPECT_TRUE(sums_are_close(values(y), values(banded))) << window;
      EXPECT_TRUE(
          sums_are_close(values(grad({F::sum(y * y)}, {x})[0]), values(grad({F::sum(banded * banded)}, {x})[0]), 1e-5));
    }
  }
  EXPECT_ERROR(ValueError, F::scaled_dot_product_attention(x, x, x, {.window = 3}), "is_causal");
}

TEST(GroupedQueries, EqualRepeatedKeysAndValues) {
  L::MultiHeadAttention grouped(8, 4, {.nobias = true, .n_kv_heads = 2});
  L::MultiHeadAttention whole(8, 4, {.nobias = true});
  whole.query.W = grouped.query.W;
  whole.out.W = grouped.out.W;
  const auto repeated = [](const Variable& w) {
    return F::reshape(F::repeat(F::reshape(w, {2, 2, 8}), 2, 0), {8, 8}).array();
  };
  whole.key.W.array().copy_from(repeated(grouped.key.W));
  whole.value.W.array().copy_from(repeated(grouped.value.W));
  const Variable x = leaf(random::normal({2, 5, 8}));
  const Variable mask = Variable(random::uniform({2, 4, 5, 5})) > 0.3;
  EXPECT_TRUE(sums_are_close(values(grouped(x, {mask})), values(whole(x, {mask}))));
  EXPECT_TRUE(sums_are_close(values(grad({F::sum(grouped(x))}, {x})[0]), values(grad({F::sum(whole(x))}, {x})[0])));
  EXPECT_ERROR(ShapeError, grouped(x, {mask[{Slice{}, Slice{0, 2}}]}), "4 heads");
  EXPECT_ERROR(ValueError, L::MultiHeadAttention(8, 4, {.n_kv_heads = 3}), "n_kv_heads");
}

TEST(TransformerBlock, PackedSequencesAndTheLastPositionEqualPlainCalls) {
  L::TransformerBlock block(8, 4, {.is_causal = true, .n_kv_heads = 2, .rotary = F::RotaryOptions(), .window = 3});
  const Variable x = random::normal({2, 7, 8});
  const auto part = [&](std::int64_t start, std::int64_t stop) { return x[{Slice{}, Slice{start, stop}}]; };
  EXPECT_TRUE(sums_are_close(values(block(x, {.lengths = {2, 0, 5}})),
                             values(F::concat({block(part(0, 2)), block(part(2, 7))}, 1)), 1e-5));
  const Variable mask = Variable(random::uniform({7, 7})) > 0.3;
  EXPECT_TRUE(sums_are_close(values(block(x, {.mask = mask, .last_only = true})),
                             values(block(x, {mask})[{Slice{}, -1}]), 1e-5));
  EXPECT_ERROR(ShapeError, block(x, {.lengths = {8, -1}}), "lengths");
  EXPECT_ERROR(ValueError, block(x, {.mask = mask, .lengths = {7}}), "lengths");
}

// The block fuses F::silu with its gate, but does not recognize it within a lambda.
TEST(TransformerBlock, FusedSwiGluEqualsItsSteps) {
  const auto results = [](const std::function<Variable(const Variable&)>& activation) {
    random::seed(1);
    L::TransformerBlock block(8, 2, {.activation = activation, .gated = true});
    const Variable x = leaf(random::normal({2, 5, 8}) * 3);
    const Variable y = block(x);
    const Variable gx = grad({F::sum(y * x)}, {x}, {.enable_double_backprop = true})[0];
    return values(F::stack({y, gx, grad({F::sum(gx * gx)}, {x})[0]}));
  };
  EXPECT_TRUE(sums_are_close(results(F::silu), results([](const Variable& x) { return F::silu(x); }), 1e-5));
}

TEST(RotaryAttention, DependsOnDistancesOnly) {
  L::MultiHeadAttention attention(8, 2, {.rotary = F::RotaryOptions()});
  const Array x = random::normal({1, 5, 8});
  EXPECT_TRUE(sums_are_close(values(attention(x, {.positions = arange(5) + 11})), values(attention(x)), 1e-5));
  EXPECT_FALSE(sums_are_close(values(attention(x, {.positions = arange(5) * 2})), values(attention(x)), 1e-2));
  EXPECT_ERROR(ValueError, attention(x, {.memory = x}), "cross-attention");
  EXPECT_ERROR(ValueError, L::MultiHeadAttention(8, 2)(x, {.positions = arange(5)}), "rotary");
  EXPECT_ERROR(ValueError, L::MultiHeadAttention(6, 2, {.rotary = F::RotaryOptions()}), "even");
}

}  // namespace
}  // namespace catena::tests
