#include <cmath>

#include "support/models.hpp"

namespace catena::tests {
namespace {

class Tracer : public LinkHook {
 public:
  Tracer(std::string& trace, char mark) : trace_(&trace), mark_(mark) {}

  Variables outputs;

 private:
  void forward_preprocess(const LinkCall& call) override {
    *trace_ += mark_ + std::to_string(call.inputs.size()) + '(';
  }
  void forward_postprocess(const LinkCall& call) override {
    *trace_ += mark_ + std::string(")");
    outputs = call.outputs;
  }

  std::string* trace_;
  char mark_;
};

TEST(LinkHooks, RunAroundEachCallWithThoseOfTheThreadFirst) {
  std::string trace;
  Sequential net(L::Linear(2), F::relu);
  const Tracer& own = net[0].add_hook(Tracer(trace, 'a'));
  EXPECT_ERROR(ValueError, net[0].add_hook(Tracer(trace, 'b')), "already a hook 'Tracer'");
  net[0].add_hook(Tracer(trace, 'b'), "second");
  {
    Tracer everywhere(trace, 't');
    const LinkHookScope scope(everywhere);
    const Variable y = net(features());
    EXPECT_EQ(values(F::relu(own.outputs[0])), values(y));
  }
  EXPECT_EQ(std::exchange(trace, {}), "t1(t1(a1(b1(t)a)b)t)");
  net[0].remove_hook("Tracer");
  net(features());
  EXPECT_EQ(trace, "b1(b)");
  EXPECT_ERROR(ValueError, net.remove_hook("Tracer"), "no hook 'Tracer'");
}

TEST(LinkHooks, SeeTheVariablesInListsAndTuples) {
  std::string trace;
  L::NStepLSTM link(1, 2);
  const Tracer& hook = link.add_hook(Tracer(trace, 'a'));
  link({features(), features(), features()});
  EXPECT_EQ(trace, "a5(a)");
  EXPECT_EQ(hook.outputs.size(), 5);
}

TEST(LinkHooks, SpectralNormalizationFindsTheLargestSingularValue) {
  const Array weights = floats({3, 0, 4, 5}, {2, 2});  // the singular values are sqrt(45) and sqrt(5)
  const Array identity = floats({1, 0, 0, 1}, {2, 2});
  L::Linear link(2, 2, {.initialW = weights});
  const auto& hook = link.add_hook(link_hooks::SpectralNormalization({.n_power_iteration = 20, .eps = 0}));
  EXPECT_TRUE(is_close(values(link(identity)), values(weights.transpose() / std::sqrt(45))));
  EXPECT_EQ(values(link.W), values(weights));
  EXPECT_EQ(link.namedpersistents().at(0).first, "/W_u");

  const EvalMode evaluating;
  hook.u.fill(1);
  link(identity);
  EXPECT_EQ(values(hook.u), (Values{1, 1}));

  L::Linear lazy(2, {.initialW = weights});
  const auto& scaled =
      lazy.add_hook(link_hooks::SpectralNormalization({.n_power_iteration = 20, .eps = 0, .use_gamma = true}));
  EXPECT_TRUE(is_close(values(lazy(identity)), values(weights.transpose())));
  EXPECT_TRUE(is_close(values(scaled.gamma), {std::sqrt(45)}));
}

struct OwnLayer : Link {
  Parameter W{floats({1, 3}, {1, 2})};
  CATENA_MEMBERS(W)

  Variable forward(bool uses_hooks) { return uses_hooks ? hooked(W) : W; }
};

TEST(LinkHooks, AWeightHookThatCannotActThrows) {
  OwnLayer link;
  EXPECT_ERROR(ValueError, link.add_hook(link_hooks::WeightStandardization({.weight_name = "V"})),
               "OwnLayer has no parameter 'V'");
  link.add_hook(link_hooks::WeightStandardization({.eps = 0}));
  EXPECT_ERROR(ValueError, link(false), "WeightStandardization", "hooked(W)");
  EXPECT_EQ(values(link(true)), (Values{-1, 1}));
}

TEST(Addgrads, AddsFromAnotherDeviceAndPassesOverWhatIsFrozen) {
  L::Linear target(4, 1);
  L::Linear source = clone(target);
  source.to(tested_device());
  source(ones({1, 4}, Dtype::float32, tested_device())).backward();
  target.b.freeze();
  target.addgrads(source);
  target.addgrads(source);
  EXPECT_EQ(values(target.W.grad()), Values(4, 2));
  EXPECT_EQ(values(source.W.grad()), Values(4, 1));
  EXPECT_FALSE(target.b.has_grad());
  EXPECT_ERROR(ShapeError, L::Linear(3, 1).addgrads(source), "addgrads", "/W");
  EXPECT_ERROR(ValueError, L::Linear(1).addgrads(source), "/W is not initialized");
}

}  // namespace
}  // namespace catena::tests
