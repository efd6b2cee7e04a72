#include <cmath>

#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(Variable, AConstantSaysWhyItHasNoGradient) {
  const Variable x = floats({1});
  const Variable y = x * 2;
  EXPECT_FALSE(y.requires_grad());
  EXPECT_FALSE(y.creator_node());
  EXPECT_ERROR(GradientError, y.backward(), "requires no gradient", ".requires_grad = true");
  EXPECT_ERROR(GradientError, x.grad(), "does not require one");
  EXPECT_ERROR(GradientError, leaf(floats({1})).grad(), "backward has not reached it");
  EXPECT_ERROR(GradientError, F::exp(leaf(floats({1}))).grad(), "retain_grad()");
  EXPECT_ERROR(DtypeError, leaf(labels({1})), "int32");
}

TEST(Variable, ChecksAGradient) {
  const Variable x(floats({1, 2}), {.name = "x"});
  EXPECT_ERROR(ShapeError, x.set_grad(zeros({3})), "(3,)", "variable 'x'", "(2,)");
  EXPECT_ERROR(DtypeError, x.set_grad(zeros({2}, Dtype::float64)), "float64", "float32");
  EXPECT_ERROR(DeviceError, x.set_grad(zeros({2}, Dtype::float32, "native:1")), "native:1");
  const Array given = floats({3, 4});
  x.set_grad(given);
  given.fill(0);
  EXPECT_EQ(values(x.grad()), (Values{3, 4}));
  EXPECT_ERROR(GradientError, x.set_array(zeros({5})), "cleargrad()");
  x.set_grad({});
  EXPECT_FALSE(x.has_grad());
}

TEST(Variable, DetachSharesTheArrayAndNotTheGraph) {
  const Variable x = leaf(floats({3}));
  (x * x.detach()).backward();
  EXPECT_EQ(values(x.grad()), Values{3});
  EXPECT_TRUE(x.detach().array().shares_storage_with(x.array()));
}

TEST(VariableNode, FollowsItsVariable) {
  const Variable x(zeros({2, 3}), {.name = "x"});
  const VariableNode node = x.node();
  EXPECT_EQ(node.label(), "(2, 3), float32");
  x.set_array(zeros({2}, Dtype::float64));
  EXPECT_EQ(node.label(), "(2), float64");
  x.set_array(zeros({}));
  EXPECT_EQ(node.label(), "float32");
  x.set_name("renamed");
  x.set_requires_grad(true);
  EXPECT_EQ(node.name(), "renamed");
  EXPECT_TRUE(node.requires_grad());
  EXPECT_TRUE(node.get_variable().is(x));
  x.backward();
  EXPECT_EQ(values(node.grad()), Values{1});
  EXPECT_EQ(values(node.grad_var()), Values{1});
  EXPECT_ERROR(ValueError, Parameter().node().label(), "not initialized");
}

TEST(VariableNode, OutlivesItsVariableWithoutTheData) {
  const Device device = get_device("native:3");
  const Variable x = leaf(zeros({1000}, Dtype::float32, device));
  const Variable y = F::sum(x + 1);
  EXPECT_EQ(device.memory_stats().live_bytes, 4000 + 4);

  const VariableNode gone = y.creator_node()->inputs()[0];
  EXPECT_FALSE(gone.variable());
  EXPECT_FALSE(gone.data().defined());
  EXPECT_FALSE(gone.grad().defined());
  EXPECT_EQ(gone.shape(), Shape(1000));
  EXPECT_EQ(gone.get_variable().node(), gone);
  EXPECT_FALSE(gone.variable());
  EXPECT_ERROR(ValueError, gone.retain_data(), "gone");
}

TEST(VariableNode, KeepsRetainedData) {
  VariableNode node;
  {
    const Variable x = floats({1});
    node = x.node();
    EXPECT_FALSE(node.data().defined());
    node.retain_data();
    x.set_array(floats({2}));
  }
  EXPECT_EQ(values(node.data()), Values{2});
  EXPECT_EQ(values(node.get_variable()), Values{2});
}

TEST(VariableNode, RankAndCreator) {
  const Variable x = leaf(floats({2}));
  const Variable h = F::exp(x);
  const Variable y = h * x;
  const Ref<FunctionNode> multiply = y.creator_node();
  EXPECT_EQ(multiply->label(), "multiply");
  EXPECT_EQ(multiply->rank(), 1);
  EXPECT_EQ(multiply->inputs(), (std::vector{h.node(), x.node()}));
  EXPECT_EQ(multiply->outputs(), std::vector{y.node()});
  EXPECT_EQ(y.node().creator(), nullptr);

  y.unchain();
  EXPECT_FALSE(y.creator_node());
  EXPECT_EQ(y.node().rank(), 2);
  y.node().set_creator_node(multiply);
  y.backward();
  EXPECT_TRUE(is_close(values(x.grad()), {3 * std::exp(2.0)}));
  EXPECT_ERROR(ValueError, leaf(floats({1})).node().set_creator_node(multiply), "another variable");
  y.unchain();
  EXPECT_ERROR(ValueError, x.node().set_creator_node(multiply), "cycle");
}

TEST(Variable, UnchainBackwardCutsSharedAncestorsToo) {
  const Variable x = leaf(floats({2}));
  const Variable shared = x * 3;
  const Variable y = shared * 5;
  const Variable other = shared * 7;
  y.unchain_backward();
  EXPECT_FALSE(y.creator_node());
  other.backward();
  EXPECT_FALSE(x.has_grad());
  EXPECT_EQ(values(shared.grad()), Values{7});
}

}  // namespace
}  // namespace catena::tests
