#include "support/models.hpp"
#include "support/weighted_sum.hpp"

namespace catena::tests {
namespace {

// Everything that a step leaves behind.
Values two_steps_through(const std::function<Variable(SmallNet&, const Variable&)>& run) {
  random::seed(3);
  SmallNet net;
  net.l2.add_hook(link_hooks::SpectralNormalization());
  optimizers::SGD optimizer(net.to(tested_device()));
  const Array x = features().to(tested_device());
  Values all;
  for (int i = 0; i < 2; ++i) {
    const Variable loss = F::mean_squared_error(run(net, x), run(net, x * 2));
    net.cleargrads();
    {
      const EvalMode elsewhere;
      loss.backward();
    }
    optimizer.update();
    all.push_back(loss.array().item<double>());
  }
  const Values state = state_of(net);
  all.insert(all.end(), state.begin(), state.end());
  all.push_back(static_cast<double>(random::default_generator().position()));
  return all;
}

// The model is lazy, and its input needs no gradient.
TEST(OnDeviceForget, ChangesNeitherResultsNorStatisticsNorRandomNumbers) {
  const Values plain = two_steps_through([](SmallNet& net, const Variable& x) { return net(x); });
  EXPECT_TRUE(is_close(two_steps_through([](SmallNet& net, const Variable& x) { return F::forget(net, x); }), plain));
  EXPECT_TRUE(is_close(two_steps_through([](SmallNet& net, const Variable& x) {
                         return F::forget([&net, x] { return F::forget(net, x) * 1; });
                       }),
                       plain));
}

TEST(Forget, KeepsOnlyItsInputsAndResults) {
  const Variable x = leaf(zeros({1000}));
  const auto deep = [](Variable h) {
    for (int i = 0; i < 10; ++i) h = F::tanh(h);
    return h;
  };
  const std::int64_t before = Device().memory_stats().live_bytes;
  const Variable y = F::forget(deep, x);
  EXPECT_LT(Device().memory_stats().live_bytes - before, 2 * x.array().nbytes());
  F::sum(y).backward();
  EXPECT_EQ(values(x.grad()), Values(1000, 1));
}

TEST(Forget, HasDerivativesForWhatItCapturesAndForSeveralResults) {
  const auto function = [](const Variables& x) {
    const Variable captured = F::sin(x[0]) * x[1];
    const auto inner = [captured](const Variable& a, const Variable& b, const Variable& again) {
      return std::vector<Variable>{F::dropout(F::tanh(a * captured)) * again, b, a.detach() * 0, captured};
    };
    const std::vector<Variable> ys = F::forget(inner, x[0], x[1], x[0]);
    EXPECT_FALSE(ys[2].requires_grad());
    return Variables(ys.data(), ys.data() + ys.size());
  };
  const Arrays inputs{random::normal({5}, {.dtype = Dtype::float64}), random::normal({5}, {.dtype = Dtype::float64})};
  EXPECT_NO_THROW(check_backward(function, inputs));
  EXPECT_NO_THROW(check_double_backward(function, inputs));
}

TEST(Forget, ReplaysAGeneratorOfOnesOwnAndCountsFinetuningOnce) {
  Generator generator(1);
  L::BatchNormalization norm;
  const Variable x = leaf(ones({4}));
  const auto noisy = [&](const Variable& v) {
    norm(features(), true);
    return v * random::normal({4}, {.generator = &generator});
  };
  const Variable y = F::forget(noisy, x);
  F::sum(y).backward();
  EXPECT_EQ(values(x.grad()), values(y));
  EXPECT_EQ(generator.position(), 1U);
  EXPECT_EQ(norm.N, 1);
}

TEST(Forget, RefusesAFunctionThatWouldComputeSomethingElse) {
  L::LSTM cell(4, 2);
  EXPECT_ERROR(GradientError, F::sum(F::forget(cell, features())).backward(), "forget", "other variables");

  L::Linear layer(4, 2);
  const Variable loss = F::sum(F::forget(layer, features()));
  layer.W.array() *= 2;
  EXPECT_ERROR(GradientError, loss.backward(), "forget", "written in place");
  const Variable later = F::sum(F::forget(layer, features()));
  layer.W.set_array(ones({2, 4}));
  EXPECT_ERROR(GradientError, later.backward(), "forget", "other variables");

  const auto fickle = [](const Variable& x) { return is_recomputing() ? F::dropout(x) : x * 2; };
  EXPECT_ERROR(GradientError, F::forget(fickle, leaf(ones({1}))).backward(), "forget", "other random numbers");
  const auto forgetful = [](const Variable& x) { return F::dropout(is_recomputing() ? x : F::dropout(x)); };
  EXPECT_ERROR(GradientError, F::forget(forgetful, leaf(ones({1}))).backward(), "forget", "other random numbers");
  EXPECT_FALSE(is_recomputing());
}

}  // namespace
}  // namespace catena::tests
