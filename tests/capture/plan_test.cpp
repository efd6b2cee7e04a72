// What the passes make of a step.
#include <gmock/gmock.h>

#include "capture/same_bits.hpp"
#include "support/heap.hpp"

namespace catena::tests {
namespace {

using testing::HasSubstr;

std::string plan_for(const auto& function, const Shape& shape) {
  return plan_of(expect_replays_alike([&] { return function; }, [&] { return random::normal(shape); }));
}

TEST(StaticPlan, FusesAChainAndDropsWhatNothingReads) {
  const auto chain = [](const Variable& x) {
    F::cos(x);
    return F::tanh(x * x + 1);
  };
  EXPECT_THAT(plan_for(chain, {10}), testing::AllOf(HasSubstr("4 kernels, 1 after fusing"),
                                                    HasSubstr("'multiply + add + tanh': float32 (10,)")));
}

TEST(StaticPlan, FusesIntoProductsConvolutionsAndReductions) {
  const Array filters = random::normal({8, 8, 3, 3});
  EXPECT_THAT(plan_for([](const Variable& x) { return F::relu(F::matmul(x, x)) * 2; }, {130, 130}),
              HasSubstr("'matmul' with the epilogue 'relu + multiply'"));
  EXPECT_THAT(plan_for([&](const Variable& x) { return F::relu(F::convolution_2d(x, filters)); }, {8, 8, 19, 19}),
              HasSubstr("'convolution' with the epilogue 'relu'"));
  for (const Ints& axes : {Ints{0}, Ints{1}, Ints{0, 1}})
    EXPECT_THAT(plan_for([&](const Variable& x) { return F::sum(F::exp(x), {.axis = axes}); }, {300, 70}),
                HasSubstr("'exp' within 'reduce'"));
}

TEST(StaticPlan, AnEpilogueKeepsDenormals) {
  const auto tiny = [](const Variable& x) { return F::matmul(x, x) * 1e-42; };
  EXPECT_THAT(plan_for(tiny, {130, 130}), HasSubstr("epilogue"));
}

TEST(StaticPlan, ReusesMemory) {
  const auto chain = [](Variable x) {
    for (int i = 0; i < 6; ++i) x = F::softmax(x);
    return x;
  };
  EXPECT_THAT(plan_for(chain, {16, 16}), HasSubstr("5120 bytes of temporary arrays, in an arena of 2048 on cpu"));
}

TEST(StaticPlan, ARealTimeReplayAllocatesNothing) {
  Sequential model(L::Convolution2D(3, 32, {.ksize = 3}), F::relu, L::Convolution2D(32, 32, {.ksize = 3}),
                   L::BatchNormalization(32), F::tanh, L::Linear(300), F::gelu, L::LayerNormalization(300),
                   L::Linear(4));
  const EvalMode evaluating;
  const NoBackprop no_graph;
  const Array x = random::normal({8, 3, 16, 16});
  const Arrays targets{empty({8, 4})};
  auto step = static_graph(model, {.real_time = true});
  while (step.stats().replays < 2) step.into(targets, x);

  x.copy_from(random::normal(x.shape()));
  Device().free_cached_memory();
  const MemoryStats before = Device().memory_stats();
  const auto allocations = heap_allocations();
  for (int i = 0; i < 20; ++i) step.into(targets, x);
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(Device().memory_stats().cached_bytes, before.cached_bytes);
  EXPECT_EQ(step.stats().replays, 22);
  EXPECT_TRUE(same_bits(targets[0], model(x).array()));
  EXPECT_ERROR(ShapeError, step.into({empty({4})}, x), "target 0 has shape (4,)");
}

// Attention skips the padding, but the sizes of its buffers must not depend on it.
TEST(StaticPlan, ARealTimeReplayAllocatesNothingWhenThePaddingChanges) {
  const auto attend = [](const Variable& x, const Variable& mask) {
    const Variable y = F::scaled_dot_product_attention(x, x, x, {.mask = mask});
    return y + grad({F::sum(y * y)}, {x})[0];
  };
  const Variable x = leaf(random::normal({200, 2, 32}).transpose({1, 0, 2}));
  const Array mask = ones({200}, Dtype::bool_);
  const Arrays targets{empty(x.shape())};
  auto step = static_graph(attend, {.real_time = true});
  while (step.stats().replays < 2) step.into(targets, x, mask);

  mask[Slice{90, 200}].fill(false);
  Device().free_cached_memory();
  const MemoryStats before = Device().memory_stats();
  const auto allocations = heap_allocations();
  step.into(targets, x, mask);
  EXPECT_EQ(heap_allocations(), allocations);
  EXPECT_EQ(Device().memory_stats().cached_bytes, before.cached_bytes);
  EXPECT_EQ(step.stats().replays, 3);
  EXPECT_TRUE(same_bits(targets[0], attend(x, mask).array()));
}

}  // namespace
}  // namespace catena::tests
