#if __has_include(<pthread.h>)
#include <pthread.h>
#endif

#include <cmath>
#include <thread>

#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(Backward, AddsUpOverPathsAndCalls) {
  const Variable x = leaf(floats({3}));
  const Variable h = x * x;
  const Variable y = h * h + h + x;
  y.backward();
  EXPECT_EQ(values(x.grad()), Values{108 + 6 + 1});
  const Array held = x.grad()[Ellipsis{}];
  y.backward();
  EXPECT_EQ(values(x.grad()), Values{230});
  EXPECT_EQ(values(held), Values{115});
  EXPECT_FALSE(h.has_grad());
  EXPECT_FALSE(y.has_grad());
}

TEST(Backward, RetainsGradientsOnRequest) {
  const Variable x = leaf(floats({3}));
  const Variable h = x * 2;
  const Variable k = h * 5;
  const Variable y = k * 7;
  h.retain_grad();
  y.backward();
  EXPECT_EQ(values(h.grad()), Values{35});
  EXPECT_FALSE(k.has_grad());
  y.backward({.retain_grad = true});
  EXPECT_EQ(values(h.grad()), Values{35});
  EXPECT_EQ(values(k.grad()), Values{7});
  EXPECT_EQ(values(y.grad()), Values{1});
}

TEST(Backward, NeedsASeedForSeveralElements) {
  const Variable x = leaf(floats({1, 2}));
  const Variable y = x * x;
  EXPECT_ERROR(GradientError, y.backward(), "(2,)", "set_grad()");
  y.set_grad(floats({10, 100}));
  y.backward();
  EXPECT_EQ(values(x.grad()), (Values{20, 400}));
}

TEST(Backward, EveryLeafOwnsItsGradient) {
  const Variable a = leaf(floats({1, 1}));
  const Variable b = leaf(floats({1, 1}));
  F::sum(a + b).backward();
  a.grad() *= 3;
  EXPECT_EQ(values(b.grad()), (Values{1, 1}));
  const Variables both = grad({F::sum((a + b) * 2)}, {a, b});
  both[0].array().fill(0);
  EXPECT_EQ(values(both[1]), (Values{2, 2}));
}

TEST(Backward, KernelsAddInPlaceToTheSameResult) {
  const auto loss = [](const Variables& v) {
    Variable h = F::embed_id(labels({1, 1}), v[0]);
    for (int i = 0; i < 3; ++i)
      h = F::linear(F::tanh(h), v[1]) + F::embed_id(labels({i, 1}), v[0]) + F::matmul(h, v[1]);
    return F::sum(h * v[1] * v[1] + h * F::sum(v[0]));
  };
  const Arrays inputs{random::normal({3, 2}, {.dtype = Dtype::float64}),
                      random::normal({2, 2}, {.dtype = Dtype::float64})};
  EXPECT_NO_THROW(check_backward(loss, inputs, {.eps = 1e-6}));
  const Variables v{leaf(inputs[0]), leaf(inputs[1])};
  loss(v).backward();
  const Variables wanted = grad({loss(v)}, v, {.enable_double_backprop = true});
  EXPECT_TRUE(is_close(values(v[0].grad()), values(wanted[0]), 1e-12));
  EXPECT_TRUE(is_close(values(v[1].grad()), values(wanted[1]), 1e-12));
}

TEST(Backward, RecordsNothingUnderNoBackprop) {
  const Variable x = leaf(floats({1}));
  const NoBackprop no_graph;
  EXPECT_FALSE(F::exp(x).creator_node());
  const EnableBackprop again;
  EXPECT_TRUE(F::exp(x).creator_node());
}

TEST(Backward, AWriteToRetainedDataNamesTheFunction) {
  const std::vector<std::function<void(const Array&)>> writes{
      [](const Array& a) { a.fill(0); }, [](const Array& a) { a[0] += 1; },
      [](const Array& a) { a.transpose().copy_from(zeros({2})); },
      [](const Array& a) { a.mutable_span<float>()[0] = 0; }, [](const Array& a) { a.put(labels({0}), floats({5})); }};
  const Variable x = leaf(floats({1, 1}));
  for (const auto& write : writes) {
    const Array factor = floats({2, 3});
    const Variable y = F::sum(x * factor);
    write(factor);
    EXPECT_ERROR(GradientError, y.backward(), "multiply: input 1 was written in place");
  }
  const Variable result = F::exp(F::sum(x));
  result.array() *= 2;
  EXPECT_ERROR(GradientError, result.backward(), "exp: output 0");
}

TEST(Backward, UsesTheOriginalOfReplacedOrBorrowedData) {
  float outside = 2;
  const Variable x = leaf(floats({1}));
  const Variable replaced = floats({3});
  const Variable y = x * borrow(&outside, {1}) * replaced;
  outside = 100;
  replaced.set_array(floats({100}));
  y.backward();
  EXPECT_EQ(values(x.grad()), Values{6});
}

TEST(Backward, AGradientWithAGraphFormsNoCycle) {
  const Device device = get_device("native:4");
  for (int i = 0; i < 3; ++i) {
    const Variable x = leaf(ones({100}, Dtype::float32, device));
    F::sum(x * x).backward({.retain_grad = true, .enable_double_backprop = true});
    ASSERT_TRUE(x.grad_var().requires_grad());
    F::sum(x.grad_var() * x).backward({.enable_double_backprop = true});
    x.set_grad(x);
  }
  EXPECT_EQ(device.memory_stats().live_bytes, 0);
}

TEST(Backward, DifferentiatesExpTwiceAfterItsOutputIsGone) {
  const Variable x = leaf(floats({1}));
  Ref<FunctionNode> function;
  Variable slope;
  {
    const Variable y = F::exp(x);
    function = y.creator_node();
    slope = grad({y}, {x}, {.enable_double_backprop = true})[0];
  }
  slope.backward();
  EXPECT_TRUE(is_close(values(x.grad()), {std::exp(1.0)}));
}

void on_a_small_stack(void (*body)()) {
#if __has_include(<pthread.h>)
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{256} * 1024);
  const auto run = [](void* call) -> void* {
    (*static_cast<void (**)()>(call))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, static_cast<void*>(&body)), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
#else
  std::thread(body).join();  // MSVC's threads have 1 MB
#endif
}

Variable long_chain(const Variable& x) {
  const Variable one = floats({1});
  Variable h = x;
  for (int i = 0; i < 500'000; ++i) h = F::relu(h * one);
  return h;
}

TEST(Backward, AMillionOperationsNeedNoStack) {
  on_a_small_stack([] {
    const Variable x = leaf(floats({2}));
    long_chain(x);
    const Variable y = long_chain(x);
    y.backward();
    EXPECT_EQ(values(x.grad()), Values{1});
    EXPECT_EQ(values(grad({y}, {x})[0]), Values{1});
    y.unchain_backward();
  });
}

// It keeps its input variable, against all advice.
struct Hoarder : FunctionNode {
  explicit Hoarder(Variable x) : kept(std::move(x)) {}
  Arrays forward(const Arrays& inputs) override { return inputs; }
  Variable kept;
};

TEST(Backward, AChainThroughUsersMembersNeedsNoStackEither) {
  on_a_small_stack([] {
    Variable h = leaf(floats({2}));
    for (int i = 0; i < 100'000; ++i) h = apply_function(Hoarder(h), {h})[0];
    EXPECT_EQ(h.node().rank(), 100'000);
  });
}

TEST(Grad, TakesIntermediatesAndStoresNothing) {
  const Variable x = leaf(floats({2, 3}));
  const Variable unused = leaf(floats({1}));
  const Variable h = x * x;
  const Variables gradients = grad({h * 5, x * 7}, {h, x, unused}, {.grad_outputs = {floats({1, 10}), {}}});
  EXPECT_EQ(values(gradients[0]), (Values{5, 50}));
  EXPECT_EQ(values(gradients[1]), (Values{27, 307}));
  EXPECT_FALSE(gradients[2].defined());
  EXPECT_FALSE(gradients[1].requires_grad());
  EXPECT_FALSE(x.has_grad());
  EXPECT_ERROR(GradientError, grad({h}, {floats({1})}), "an input requires no gradient");
  EXPECT_ERROR(ShapeError, grad({h}, {x}, {.grad_outputs = {floats({1})}}), "(1,)", "(2,)");
}

TEST(Backward, AnActivationWritesOverNoGradientThatOthersSee) {
  const Variable x = leaf(floats({-1, 2}));
  const Variable other = leaf(floats({0, 0}));
  const Variable h = F::relu(x);
  // The sum hands one array to both of its inputs.
  F::sum((h + F::identity(other)) * floats({3, 5})).backward({.retain_grad = true});
  EXPECT_EQ(values(x.grad()), (Values{0, 5}));
  EXPECT_EQ(values(h.grad()), (Values{3, 5}));
  EXPECT_EQ(values(other.grad()), (Values{3, 5}));
  const Array seed = floats({7, 11});
  EXPECT_EQ(values(grad({F::relu(x)}, {x}, {.grad_outputs = {seed}})[0]), (Values{0, 11}));
  EXPECT_EQ(values(seed), (Values{7, 11}));
}

TEST(Backward, UnusedPartsOfASplitGetZeros) {
  const Variable x = leaf(zeros({2, 6}));
  const std::vector<Variable> parts = F::split_axis(x, {1, 2, 2, 3, 4}, 1);
  F::sum(parts[3] * 2).backward();
  EXPECT_EQ(values(x.grad()), (Values{0, 0, 2, 0, 0, 0, 0, 0, 2, 0, 0, 0}));
}

TEST(Grad, GoesToAnyOrder) {
  const Variable x = leaf(floats({2}));
  Variable y = F::pow(x, 4);
  for (const double wanted : {32, 48, 48, 24}) {
    y = grad({y}, {x}, {.enable_double_backprop = true})[0];
    EXPECT_EQ(values(y), Values{wanted});
  }
}

}  // namespace
}  // namespace catena::tests
