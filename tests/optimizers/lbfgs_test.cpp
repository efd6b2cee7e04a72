#include "support/models.hpp"

namespace catena::tests {
namespace {

Variable rosenbrock(const Variable& w) {
  const Variable a = w[Slice{0, -1}];
  return F::sum(100 * F::square(w[Slice{1}] - a * a) + F::square(1 - a));
}

Weights rosenbrocks_start() { return Weights(make_array({-1.2, 1.0, -0.5, 0.8})); }

// PyTorch 2.10 gives these with max_iter = 4 and no line search.
TEST(LBFGS, TakesPyTorchsSteps) {
  Weights model = rosenbrocks_start();
  optimizers::LBFGS(model, {.lr = 0.5, .max_iter = 4, .history_size = 2, .line_search = false}).update([&] {
    return rosenbrock(model.w);
  });
  EXPECT_TRUE(is_close(values(model.w), {-0.681263146003, 0.445443770252, -0.0878721038026, 0.222354117983}, 1e-9));
}

TEST(LBFGS, FindsTheMinimumAndNeverClimbs) {
  Weights model(make_array({-1.2, 1.0}));
  model.to(tested_device());
  optimizers::LBFGS lbfgs(model, {.max_iter = 1, .tolerance_change = 1e-15});
  double last = 24.2;
  for (int i = 0; i < 60; ++i) {
    const auto loss = lbfgs.update([&] { return rosenbrock(model.w); }).item<double>();
    EXPECT_LE(loss, std::exchange(last, loss));
  }
  EXPECT_TRUE(is_close(values(model.w), {1, 1}));
}

TEST(LBFGS, ResumesExactlyAndSurvivesAnError) {
  const TemporaryFolder folder;
  Weights model = rosenbrocks_start();
  optimizers::LBFGS lbfgs(model, {.max_iter = 5, .history_size = 3});
  lbfgs.update([&] { return rosenbrock(model.w); });
  save(folder / "state.npz", lbfgs);
  Weights copy = clone(model);
  optimizers::LBFGS resumed(copy, {.max_iter = 5, .history_size = 3});
  load(folder / "state.npz", resumed);

  int calls = 0;
  EXPECT_ERROR(ValueError,
               resumed.update([&] { return ++calls < 2 ? rosenbrock(copy.w) : throw ValueError("no data"); }),
               "no data");
  EXPECT_EQ(values(copy.w), values(model.w));
  lbfgs.update([&] { return rosenbrock(model.w); });
  resumed.update([&] { return rosenbrock(copy.w); });
  EXPECT_EQ(values(copy.w), values(model.w));
  EXPECT_EQ(resumed.t(), 10);
}

}  // namespace
}  // namespace catena::tests
