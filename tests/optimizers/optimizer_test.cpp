#include <cmath>

#include "support/models.hpp"

namespace catena::tests {
namespace {

Values three_steps(const std::function<Optimizer(Link&)>& make) {
  Weights model(make_array<double>({1}));
  Optimizer optimizer = make(model);
  Values path;
  for (const double gradient : {0.5, -0.25, 0.125}) {
    optimizer.update([&] { return F::sum(model.w * gradient); });
    path.push_back(values(model.w)[0]);
  }
  return path;
}

// The expected values are Chainer 7.8.1's.
TEST(Optimizers, TakeChainersSteps) {
  EXPECT_TRUE(is_close(three_steps([](Link& m) { return optimizers::SGD(m); }), {0.995, 0.9975, 0.99625}, 1e-12));
  EXPECT_TRUE(
      is_close(three_steps([](Link& m) { return optimizers::MomentumSGD(m); }), {0.995, 0.993, 0.98995}, 1e-12));
  EXPECT_TRUE(is_close(three_steps([](Link& m) { return optimizers::Adam(m); }),
                       {0.999000000632, 0.998733663744, 0.998393234783}, 1e-12));
}

TEST(Optimizers, AdamDecaysWeightsWithoutAlpha) {
  const Values path =
      three_steps([](Link& m) { return optimizers::Adam(m, {.alpha = 0, .eta = 0.5, .weight_decay_rate = 0.2}); });
  EXPECT_TRUE(is_close(path, {0.9, 0.81, 0.729}, 1e-12));
}

TEST(Optimizers, GravesSurvivesASteadyLargeGradient) {
  Weights model(zeros({64}));
  optimizers::RMSpropGraves optimizer(model, {.alpha = 0.5});
  const Array slopes = random::uniform({64}, {.low = 100, .high = 1000});
  for (int i = 0; i < 40; ++i) optimizer.update([&] { return F::sum(model.w * slopes); });
  EXPECT_LT(F::max(model.w).array().item<double>(), 0);
}

// A sample of 40,000 has its variance within 3%, which is four standard errors.
TEST(Optimizers, GradientNoiseFadesAsInChainer) {
  Weights model(zeros({40'000}));
  optimizers::SGD optimizer(model);
  optimizer.add_hook(optimizers::GradientNoise(0.3));
  for (const double variance : {0.3, 0.3 / 1.4641, 0.3 / 1.8299}) {
    optimizer.update([&] { return F::sum(model.w * 2); });
    const Array noise = model.w.grad() - 2;
    EXPECT_NEAR(values(F::mean(noise * noise))[0] / variance, 1, 0.03);
  }
}

TEST(Optimizers, CheckTheirHyperparameters) {
  Weights model(floats({1}));
  EXPECT_ERROR(ValueError, optimizers::NesterovAG(model, {.momentum = -1}), "NesterovAG: momentum is -1");
  EXPECT_ERROR(ValueError, optimizers::AdaBound(model, {.gamma = 0}), "AdaBound: gamma must be above 0");
  EXPECT_ERROR(ValueError, optimizers::RMSprop(model, {.alpha = 1}), "RMSprop: alpha is 1");
  EXPECT_ERROR(ValueError, optimizers::GradientHardClipping(1, -1), "[1, -1]");
  EXPECT_ERROR(ValueError, optimizers::GradientLARS({.eps = NAN}), "GradientLARS: eps");
  EXPECT_ERROR(ValueError, optimizers::SGD(model, {.lr = -1}), "SGD: lr is -1");
  EXPECT_ERROR(ValueError, optimizers::Adam(model, {.beta2 = 1}), "beta2 is 1");
  EXPECT_ERROR(ValueError, optimizers::Adam(model).set_hyperparam("lr", 1), "no hyperparameter 'lr'", "alpha");
  EXPECT_ERROR(ValueError, optimizers::SGD(model).set_hyperparam("lr", NAN), "finite");
}

struct Pair : Link {
  Parameter a{1, {1}};
  Parameter b{1, {1}};
  CATENA_MEMBERS(a, b)

  Variable forward() { return 3 * F::sum(a + b); }
};

TEST(UpdateRule, HyperparametersFallThroughToTheOptimizers) {
  Pair model;
  optimizers::SGD optimizer(model, {.lr = 1});
  optimizer.rule(model.b).set_hyperparam("lr", 2);
  optimizer.set_hyperparam("lr", 0.5);
  optimizer.update([&] { return model(); });
  EXPECT_EQ(state_of(model), (Values{-0.5, -5}));
  EXPECT_ERROR(ValueError, optimizer.rule(Parameter()), "does not belong");
}

TEST(UpdateRule, HasItsOwnCountAndSwitch) {
  Pair model;
  optimizers::SGD optimizer(model, {.lr = 1});
  optimizer.rule(model.a).enabled = false;
  optimizer.update([&] { return model(); });
  optimizer.rule(model.a).enabled = true;
  optimizer.update([&] { return model(); });
  EXPECT_EQ(state_of(model), (Values{-2, -5}));
  EXPECT_EQ(optimizer.rule(model.a).t(), 1);
  EXPECT_EQ(optimizer.t(), 2);
}

// Steps by the sum of all gradients so far.
class Cumulative : public UpdateRule {
  void init_state(const Parameter& param) override { add_state("sum", param, 1); }
  void update_core(const Parameter& param) override {
    param.array() -= (state("sum") += param.grad()) * hyperparam("rate");
  }
};

TEST(UpdateRule, CanBeSubclassed) {
  Pair model;
  Optimizer optimizer(model, {{"rate", 0.5}}, [] { return std::make_unique<Cumulative>(); });
  optimizer.update([&] { return model(); });
  optimizer.set_rule(model.b, std::make_unique<Cumulative>());
  optimizer.update([&] { return model(); });
  EXPECT_EQ(state_of(model), (Values{1 - 2 - 3.5, 1 - 2 - 2}));
  EXPECT_EQ(values(optimizer.rule(model.a).state("sum")), Values{7});
}

TEST(Optimizer, AMissingGradientCountsAsZero) {
  Pair model;
  optimizers::MomentumSGD optimizer(model, {.lr = 1, .momentum = 0.5});
  optimizer.update([&] { return model(); });
  optimizer.update([&] { return F::sum(model.a); });
  EXPECT_EQ(values(model.b), Values{1 - 3 - 1.5});
}

TEST(Optimizer, KeepsFloat32StateBesideHalfWeights) {
  SmallNet net;
  optimizers::Adam optimizer(net);
  step(optimizer, net);
  net.to(Dtype::float16);
  step(optimizer, net);
  EXPECT_EQ(optimizer.rule(net.l1.W).state("v").dtype(), Dtype::float32);
  for (const double value : state_of(net)) EXPECT_TRUE(std::isfinite(value));
}

TEST(Optimizer, FollowsItsModelAndNeverDangles) {
  auto first = std::make_unique<Pair>();
  optimizers::SGD optimizer(*first, {.lr = 1});
  {
    Pair moved = std::move(*first);
    first.reset();
    optimizer.update([&] { return moved(); });
    EXPECT_EQ(state_of(moved), (Values{-2, -2}));
    moved = Pair();
    optimizer.update([&] { return moved(); });
    EXPECT_EQ(state_of(moved), (Values{-2, -2}));
  }
  EXPECT_ERROR(ValueError, optimizer.update(), "destroyed");
}

TEST(Hooks, RunInOrderAroundTheStep) {
  Pair model;
  optimizers::SGD optimizer(model, {.lr = 1});
  std::vector<std::string> calls;
  const auto note = [&](const std::string& what) {
    calls.push_back(what + std::to_string(model.b.array().item<int>()));
  };
  optimizer.add_hook([&](Optimizer&) { note("after"); }, {.name = "after", .timing = HookTiming::post});
  optimizer.add_hook([&](UpdateRule&, const Parameter&) { note("each"); }, {.name = "each"});
  optimizer.add_hook([&](Optimizer& self) { note("once"), self.remove_hook("once"); }, {.name = "once"});
  optimizer.rule(model.b).add_hook([&](UpdateRule&, const Parameter&) { note("rule"); }, {.name = "rule"});
  optimizer.update([&] { return model(); });
  EXPECT_EQ(calls, (std::vector<std::string>{"each1", "each1", "once1", "rule1", "after-2"}));

  EXPECT_ERROR(ValueError, optimizer.add_hook([](Optimizer&) {}, {.name = "after"}), "already a hook 'after'");
  EXPECT_ERROR(ValueError, optimizer.add_hook([](Optimizer&) {}), "no name");
  EXPECT_ERROR(ValueError, optimizer.remove_hook("once"), "no hook 'once'");
}

TEST(Hooks, WeightDecayWritesToEachGradientAlone) {
  Pair model;
  optimizers::SGD optimizer(model, {.lr = 1});
  optimizer.add_hook(optimizers::WeightDecay(0.5));
  optimizer.update([&] { return model(); });
  EXPECT_EQ(state_of(model), (Values{-2.5, -2.5}));
  model.b.freeze();
  optimizer.update([&] { return model(); });
  EXPECT_EQ(values(model.b), Values{-2.5});
}

Values clipped_step(double a, double b, Dtype dtype = Dtype::float32, bool freeze_b = false) {
  Pair model;
  model.to(dtype);
  optimizers::SGD optimizer(model, {.lr = 1});
  optimizer.add_hook(optimizers::GradientClipping(1));
  model.b.set_requires_grad(!freeze_b);
  model.a.set_grad(full({1}, a, dtype));
  model.b.set_grad(full({1}, b, dtype));
  try {
    optimizer.update();
  } catch (const GradientError&) {
    EXPECT_EQ(state_of(model), (Values{1, 1}));
    EXPECT_EQ(optimizer.t(), 0);
    throw;
  }
  return state_of(model);
}

TEST(Hooks, GradientClippingUsesOneSafeNorm) {
  EXPECT_TRUE(is_close(clipped_step(3, -4), {0.4, 1.8}));
  EXPECT_TRUE(is_close(clipped_step(0.3, 0.4), {0.7, 0.6}));
  EXPECT_TRUE(is_close(clipped_step(0, 0), {1, 1}));
  EXPECT_TRUE(is_close(clipped_step(3e20, 4e20), {0.4, 0.2}));
  EXPECT_TRUE(is_close(clipped_step(3e200, 4e200, Dtype::float64), {0.4, 0.2}));
  EXPECT_TRUE(is_close(clipped_step(0.5, 100, Dtype::float32, true), {0.5, 1}));
  EXPECT_ERROR(GradientError, clipped_step(1, INFINITY), "/b", "infinity");
  EXPECT_ERROR(GradientError, clipped_step(NAN, 1), "/a");
}

}  // namespace
}  // namespace catena::tests
