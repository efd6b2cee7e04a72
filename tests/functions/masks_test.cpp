// What is hidden or ignored adds nothing, whatever it holds.
#include <cmath>
#include <set>

#include "support/weighted_sum.hpp"

namespace catena::tests {
namespace {

Array there(const Array& x) { return x.to(tested_device()); }

TEST(OnDeviceMasks, AQueryThatSeesNoKeyGivesZerosAndNoGradient) {
  const Array visible = there(make_array<bool>({false, true, true}));  // padding on the left, under a causal mask
  const Variable added = F::where(visible, there(zeros({3})), -INFINITY);
  for (const Variable& mask : {Variable(visible), added}) {
    for (const bool fast : {true, false}) {
      const FastKernels kernels(fast);
      const Variables x{leaf(there(random::normal({3, 2}))), leaf(there(random::normal({3, 2}))),
                        leaf(there(random::normal({3, 2})))};
      const Variable y = F::scaled_dot_product_attention(x[0], x[1], x[2], {.mask = mask, .is_causal = true});
      EXPECT_EQ(values(y[0]), (Values{0, 0}));
      EXPECT_EQ(values(y[1]), values(x[2][1]));
      const Variables gradients = pattern_gradients({y}, x);
      for (const Variable& gradient : gradients) EXPECT_EQ(values(gradient[0]), (Values{0, 0}));
      for (const double gradient : all_values(gradients)) EXPECT_TRUE(std::isfinite(gradient));
    }
  }
}

TEST(Masks, AttentionDropsWeightsOnlyInTraining) {
  const auto attend = [] {
    return values(F::scaled_dot_product_attention(zeros({200, 1}), zeros({1, 1}), ones({1, 1}), {.dropout = 0.5}));
  };
  const Values dropped = attend();
  EXPECT_EQ(std::set(dropped.begin(), dropped.end()), (std::set<double>{0, 2}));
  const EvalMode evaluating;
  EXPECT_EQ(attend(), Values(200, 1));
}

TEST(OnDeviceMasks, AnIgnoredBinaryLabelAddsZeroEvenWithNaN) {
  const Variable x = leaf(there(floats({NAN, 0})));
  const Variable loss = F::sigmoid_cross_entropy(x, there(labels({-1, 1})));
  loss.backward();
  EXPECT_TRUE(is_close(values(loss), {std::log(2)}));
  EXPECT_EQ(values(x.grad()), (Values{0, -0.5}));
  EXPECT_EQ(values(F::sigmoid_cross_entropy(x, there(labels({-1, -1})))), Values{0});
}

TEST(OnDeviceMasks, CtcIgnoresPaddingAndReportsWhatCannotFit) {
  const Variable x = leaf(there(zeros({2, 3, 2})));  // time, batch, symbols
  x.array()[{1, 0}] = NAN;
  const Variable losses =
      F::connectionist_temporal_classification(F::separate(x), there(labels({1, -7, 1, 1, 99, 99}).reshape({3, 2})), 0,
                                               {there(labels({1, 2, 2})), there(labels({1, 2, 0})), F::Reduce::no});
  EXPECT_TRUE(is_close(values(losses), {std::log(2), INFINITY, std::log(4)}));
  F::sum(losses).backward();
  EXPECT_TRUE(is_close(values(x.grad()), {0.5, -0.5, 0, 0, -0.5, 0.5, 0, 0, 0, 0, -0.5, 0.5}));
}

TEST(OnDeviceMasks, TheNormOfZerosHasASubgradient) {
  const Variable x = leaf(there(zeros({1, 2})));
  F::sum(F::normalize(x, {.eps = 0.5})).backward();
  EXPECT_EQ(values(x.grad()), (Values{2, 2}));
  x.cleargrad();
  F::contrastive(x, x.detach(), there(labels({0}))).backward();
  EXPECT_EQ(values(x.grad()), (Values{0, 0}));
}

TEST(Masks, LogsumexpOfNothingPossibleHasNoGradient) {
  const Variable x = leaf(floats({-INFINITY, -INFINITY, -INFINITY, 1}, {2, 2}));
  const Variable y = F::logsumexp(x, {.axis = 1});
  F::sum(y).backward();
  EXPECT_EQ(values(y), (Values{-INFINITY, 1}));
  EXPECT_EQ(values(x.grad()), (Values{0, 0, 0, 1}));
}

}  // namespace
}  // namespace catena::tests
