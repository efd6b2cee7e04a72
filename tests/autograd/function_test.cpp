#include <cmath>

#include "support/support.hpp"

namespace catena::tests {
namespace {

struct Square : FunctionNode {
  Arrays forward(const Arrays& x) override {
    retain_inputs({0});
    return {x[0] * x[0]};
  }
  void backward(BackwardContext& c) override { c.set_grad(0, factor * c.input(0) * c.grad_output()); }

  double factor = 2;
};

// (x) -> (exp x, 2 exp x), where the second's gradient needs the first.
struct TwoExps : FunctionNode {
  Arrays forward(const Arrays& x) override {
    retain_outputs({0});
    const Array y = F::exp(x[0]).array();
    return {y, y * 2};
  }
  void backward(BackwardContext& c) override {
    Variable total = c.grad_output(1).defined() ? c.grad_output(1) * 2 : zeros(c.input_shape(0), c.input_dtype(0));
    if (c.grad_output(0).defined()) total += c.grad_output(0);
    c.set_grad(0, total * c.output(0));
  }
};

struct Scripted : FunctionNode {
  explicit Scripted(std::function<void(BackwardContext&)> backward_rule) : rule(std::move(backward_rule)) {}
  Arrays forward(const Arrays& x) override { return {x[0].copy()}; }
  void backward(BackwardContext& c) override { rule(c); }

  std::function<void(BackwardContext&)> rule;
};

struct Product : Function {
  Arrays forward(const Arrays& x) override { return {x[0] * x[1]}; }
  Arrays backward(const Arrays& x, const Arrays& gy) override { return {gy[0] * x[1], gy[0] * x[0]}; }
};

struct ForwardOnly : Function {
  Arrays forward(const Arrays& x) override { return x; }
};

Array point() { return random::normal({2, 3}, {.dtype = Dtype::float64}); }

TEST(FunctionNode, HasDerivativesOfAnyOrder) {
  const auto square = [](const Variables& x) { return apply_function(Square(), x); };
  EXPECT_NO_THROW(check_backward(square, {point()}));
  EXPECT_NO_THROW(check_double_backward(square, {point()}));
  EXPECT_EQ(square({leaf(point())})[0].creator_node()->label(), "Square");
  EXPECT_FALSE(square({point()})[0].creator_node());
}

TEST(FunctionNode, RevivesARetainedOutputThatIsGone) {
  EXPECT_NO_THROW(check_double_backward([](const Variables& x) { return apply_function(TwoExps(), x)[1]; }, {point()}));
  EXPECT_NO_THROW(check_double_backward([](const Variables& x) { return apply_function(TwoExps(), x); }, {point()}));
}

TEST(FunctionNode, AFaultyRuleIsNamed) {
  const auto run = [](const std::function<void(BackwardContext&)>& rule) {
    const Variable x = leaf(floats({1}));
    apply_function(Scripted(rule), {x})[0].backward();
  };
  EXPECT_ERROR(GradientError, run([](BackwardContext&) {}), "Scripted", "no gradient for input 0");
  EXPECT_ERROR(GradientError, run([](BackwardContext& c) { c.input(0); }), "Scripted", "did not retain");
  EXPECT_ERROR(IndexError, run([](BackwardContext& c) { c.set_grad(1, {}); }), "Scripted", "no input 1");
  EXPECT_ERROR(ShapeError, run([](BackwardContext& c) { c.set_grad(0, zeros({2})); }), "Scripted backward", "(2,)",
               "(1,)");
  EXPECT_ERROR(DtypeError, run([](BackwardContext& c) { c.set_grad(0, labels({1})); }), "Scripted backward", "int32");
}

TEST(FunctionNode, GradVisitsOnlyWhatItNeeds) {
  const Variable x = leaf(floats({1}));
  const Variable other = leaf(floats({1}));
  const Variable y = x * 3 + apply_function(ForwardOnly(), {other})[0];
  EXPECT_EQ(values(grad({y}, {x})[0]), Values{3});
  EXPECT_ERROR(GradientError, y.backward(), "ForwardOnly: the function has no backward");
  // The failed pass has left nothing behind.
  EXPECT_EQ(values(grad({y}, {x})[0]), Values{3});
}

TEST(FunctionNode, ARuleMayRunAPassOverQueuedFunctions) {
  const Variable x = leaf(floats({3}));
  const Variable shared = x * x;
  const Scripted nested([&](BackwardContext& c) { c.set_grad(0, c.grad_output() * grad({shared}, {x})[0]); });
  (apply_function(nested, {x * 1 * 1})[0] + shared + shared).backward();
  EXPECT_EQ(values(x.grad()), Values{6 + 6 + 6});
}

TEST(Function, WorksOnArrays) {
  EXPECT_NO_THROW(check_backward([](const Variables& x) { return apply_function(Product(), x); }, {point(), point()}));
  const Variable y = apply_function(Product(), {leaf(point()), point()})[0];
  const std::shared_ptr<Function> creator = y.node().creator();
  ASSERT_NE(dynamic_cast<Product*>(creator.get()), nullptr);
  y.unchain();
  y.node().set_creator(creator);
  EXPECT_EQ(y.creator_node()->label(), "Product");
}

TEST(Function, RefusesASecondDerivativeByName) {
  const Variable x = leaf(floats({3}));
  const Variable slope = grad({apply_function(Product(), {x, x})[0]}, {x}, {.enable_double_backprop = true})[0];
  EXPECT_EQ(values(slope), Values{6});
  EXPECT_ERROR(GradientError, slope.backward(), "Product: cannot differentiate twice");
  EXPECT_ERROR(GradientError, grad({slope}, {x}), "Product: cannot differentiate twice");

  apply_function(Product(), {x, floats({2})})[0].backward({.enable_double_backprop = true});
  EXPECT_ERROR(GradientError, x.grad_var().node().check_old_style_gradient(), "Product");
  EXPECT_NO_THROW(slope.node().check_old_style_gradient());
}

TEST(GradientCheck, CatchesAWrongRule) {
  Square wrong;
  wrong.factor = 2.01;
  EXPECT_ERROR(GradientError, check_backward([&](const Variables& x) { return apply_function(wrong, x); }, {point()}),
               "check_backward", "numerically");
  // Right in its values, but it hides the input from a second derivative.
  const auto detached = [](const Variables& x) {
    const Array at = x[0].array();
    return apply_function(Scripted([at](BackwardContext& c) { c.set_grad(0, c.grad_output() * at * 2); }), x)[0] +
           (at * at - at);
  };
  EXPECT_NO_THROW(check_backward(detached, {point()}));
  EXPECT_ERROR(GradientError, check_double_backward(detached, {point()}), "check_double_backward");
}

TEST(GradientCheck, TakesFloat32InputsParametersAndNoise) {
  EXPECT_NO_THROW(check_backward([](const Variables& x) { return F::dropout(F::tanh(x[0])); }, {random::normal({9})}));
  L::Linear layer(3, 2);
  layer.to(Dtype::float64);
  const Values before = state_of(layer);
  EXPECT_NO_THROW(check_double_backward([&](const Variables& x) { return F::tanh(layer(x[0])); }, {point()},
                                        {.params = {layer.W, layer.b}, .eps = 1e-5}));
  EXPECT_EQ(state_of(layer), before);
}

TEST(GradientCheck, NumericalGrad) {
  const Array x = make_array<double>({1, 2});
  const Arrays slopes = numerical_grad([&] { return Arrays{x * x}; }, {x}, {floats({1, 10})});
  EXPECT_TRUE(is_close(values(slopes[0]), {2, 40}, 1e-9));
  EXPECT_EQ(values(x), (Values{1, 2}));
}

}  // namespace
}  // namespace catena::tests
