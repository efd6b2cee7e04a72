// What keeps a replay from going stale.
#include <gmock/gmock.h>

#include "capture/same_bits.hpp"

namespace catena::tests {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Calls the step until it has been replayed once more, and returns that result.
template <class Step, class... Args>
auto replay_of(Step& step, const Args&... args) {
  const std::int64_t before = step.stats().replays;
  auto result = step(args...);
  for (int tries = 0; tries < 8 && step.stats().replays == before; ++tries) result = step(args...);
  EXPECT_GT(step.stats().replays, before) << step;
  return result;
}

TEST(StaticGuards, ChecksAtCallsThatArePowersOfTwo) {
  std::vector<int> ran;
  int call = 0;
  auto step = static_graph([&](const Variable& x) { return ran.push_back(call), x + 1; });
  for (call = 1; call <= 20; ++call) EXPECT_EQ(values(step(full({}, call))), Values{call + 1.0});
  EXPECT_THAT(ran, ElementsAre(1, 2, 4, 8, 16));
}

TEST(StaticGuards, AChangedNumberOrBranchIsAnErrorThatNamesTheOperation) {
  double factor = 2;
  auto scaled = static_graph([&](const Variable& x) { return F::exp(x) * factor; });
  scaled(floats({1}));
  factor = 3;
  EXPECT_ERROR(ValueError, scaled(floats({1})), "'multiply'", "the number 3 in the place of 2");
  scaled.reset();
  EXPECT_EQ(values(replay_of(scaled, floats({0}))), Values{3});

  bool flag = true;
  auto branching =
      static_graph([&](const Variable& x) { return flag ? F::sin(x) : F::cos(x); }, {.check_every_call = true});
  for (int i = 0; i < 5; ++i) branching(floats({1}));
  flag = false;
  EXPECT_ERROR(ValueError, branching(floats({1})), "'cos'", "'sin'");

  float first = 1;
  auto listed = static_graph([&](const Variable& x) { return x + floats({first, 2}); });
  listed(floats({1}));
  first = 5;
  EXPECT_ERROR(ValueError, listed(floats({1})), "other values");
}

TEST(StaticGuards, ANumberThatIsAnArgumentMayChange) {
  auto step = static_graph([](const Variable& x, const Variable& factor) { return x * factor; });
  for (int i = 0; i < 8; ++i) EXPECT_EQ(values(step(floats({1, 2}), 0.5 * i)), (Values{0.5 * i, 1.0 * i}));
  EXPECT_EQ(step.stats().replays, 4);
}

TEST(StaticGuards, ResultsBelongToTheCaller) {
  auto step = static_graph([](const Variable& x) { return std::pair(x * 2, zeros({1})); });
  std::vector<std::pair<Variable, Array>> kept;
  for (int i = 0; i < 8; ++i) kept.emplace_back(step(full({1}, i))).second += i;
  for (int i = 0; const auto& [doubled, count] : kept) {
    EXPECT_EQ(values(doubled), Values{2.0 * i});
    EXPECT_EQ(values(count), Values{1.0 * i++});
  }
}

TEST(StaticGuards, BackwardFromAResultIsAnError) {
  L::Linear model(2, 1);
  auto step = static_graph(model);
  EXPECT_ERROR(GradientError, replay_of(step, ones({1, 2})).backward(), "keeps no graph");
}

TEST(StaticGuards, AStepThatReadsValuesRunsEagerlyAfterOneWarning) {
  const Warnings warnings;
  auto reading = static_graph([](const Variable& x) { return F::sum(x).item<double>() > 0 ? x : -x; });
  auto masking = static_graph([](const Variable& x) { return x[x > 0]; });
  for (int i = -5; i < 5; ++i) {
    EXPECT_EQ(values(reading(full({1}, i))), Values{std::abs(1.0 * i)});
    EXPECT_EQ(masking(full({3}, i)).size(), i > 0 ? 3 : 0);
  }
  EXPECT_THAT(warnings.messages,
              ElementsAre(HasSubstr("on the host, after operation 1, 'reduce'"), HasSubstr("'less'")));
  EXPECT_EQ(reading.stats().replays + masking.stats().replays, 0);
}

TEST(StaticGuards, AnArrayThatEscapesMakesTheStepEager) {
  const Warnings warnings;
  Array total = zeros({1});
  auto step = static_graph([&](const Array& x) { total = total + x; });
  for (int i = 0; i < 10; ++i) step(ones({1}));
  EXPECT_EQ(values(total), Values{10});
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("runs eagerly")));
}

struct Doubling : LinkHook {
  Variable transform(Link& /*link*/, const Parameter& /*weight*/, const Variable& value) override { return value * 2; }
};

TEST(StaticGuards, FollowsWhatHappensToTheModel) {
  const TemporaryFolder folder;
  Sequential model(L::Linear(3, 3), [](const Variable& x) { return F::dropout(x, 0.5); });
  Link& first = *model.children()[0];
  const Parameter weight = first.params()[0];
  Array x = random::normal({2, 3});
  auto step = static_graph(model);
  const auto expect_current = [&](const char* change) {
    for (int i = 0; i < 4; ++i) {
      const Generator before = random::default_generator();
      const Array replayed = step(x).array();
      random::default_generator() = before;
      EXPECT_TRUE(same_bits(replayed, model(x).array())) << change;
    }
    replay_of(step, x);
  };
  expect_current("nothing");
  save(folder / "model.npz", model);
  weight.array().fill(1);
  expect_current("a write");
  weight.set_array(random::normal({3, 3}));
  expect_current("a new array");
  load(folder / "model.npz", model);
  expect_current("a load");
  first.add_hook(Doubling());
  expect_current("a hook");
  model.to(Dtype::float64);
  x = x.astype(Dtype::float64);
  expect_current("a cast");
  x = random::normal({3, 2}, {.dtype = Dtype::float64}).transpose();
  expect_current("other strides");
  const EvalMode evaluating;
  expect_current("a mode");
}

TEST(StaticGuards, AFrozenParameterStops) {
  L::Linear model(2, 2);
  optimizers::SGD optimizer(model);
  auto step = static_graph([&](const Variable& x) { return optimizer.update([&] { return F::sum(model(x)); }); });
  replay_of(step, ones({1, 2}));
  model.W.set_requires_grad(false);
  const Values weights = values(model.W);
  const Values bias = values(model.b);
  replay_of(step, ones({1, 2}));
  EXPECT_EQ(values(model.W), weights);
  EXPECT_NE(values(model.b), bias);
  EXPECT_FALSE(model.W.has_grad());

  optimizer = optimizers::SGD(model, {.lr = 0});
  const Values rested = values(model.b);
  replay_of(step, ones({1, 2}));
  EXPECT_EQ(values(model.b), rested);
}

TEST(StaticGuards, StaticCodeRunsAtEveryCall) {
  int count = 0;
  auto step = static_graph([&] { static_code([&count] { ++count; }); });
  for (int i = 0; i < 10; ++i) step();
  EXPECT_EQ(count, 10);
  EXPECT_EQ(step.stats().replays, 6);
}

TEST(StaticGuards, TheCacheIsBounded) {
  auto step = static_graph([](const Variable& x) { return x + 1; }, {.max_plans = 2});
  for (const int size : {1, 2, 3, 1, 1}) step(ones({size}));
  EXPECT_EQ(step.stats().replays, 0);
  step(ones({1}));
  EXPECT_EQ(step.stats().replays, 1);
  EXPECT_ERROR(ValueError, StaticGraph({.max_plans = 0}), "max_plans");
}

TEST(StaticGuards, AVarianceThatOverflowsInAReplayIsAnError) {
  L::BatchNormalization norm(1);
  auto step = static_graph(norm);
  replay_of(step, floats({1, 2}, {2, 1}));
  step(floats({1, 2}, {2, 1}));
  EXPECT_ERROR(ValueError, step(floats({1e30F, -1e30F}, {2, 1})), "overflowed");
}

TEST(StaticGuards, AnImportedModelFollowsItsWeights) {
  const TemporaryFolder folder;
  Sequential original(L::Convolution2D(1, 2, {.ksize = 3}), L::BatchNormalization(2), F::relu);
  const Array x = random::normal({1, 1, 5, 5});
  onnx::export_model(folder / "model.onnx", original, {x});
  auto model = onnx::import_model(folder / "model.onnx");
  const EvalMode evaluating;
  const NoBackprop no_graph;
  auto step = static_graph([&](const Variable& input) -> Variable { return model(input); });
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(same_bits(replay_of(step, x).array(), Variable(model(x)).array()));
    for (const Parameter& param : model.params()) param.array().fill(0.5);
    const Array next = step(x).array();
    EXPECT_TRUE(same_bits(next, Variable(model(x)).array()));
  }
}

}  // namespace
}  // namespace catena::tests
