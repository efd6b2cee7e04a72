// An imported model as a link. ONNX's own cases test the operators, in scripts/interop-check.
#include <thread>

#include "onnx/graphs.hpp"

namespace catena::tests::proto {
namespace {

using OnnxImport = OnnxFile;

Names paths_of(const auto& named) {
  Names paths;
  for (const auto& [path, value] : named) paths.push_back(path);
  std::ranges::sort(paths);
  return paths;
}

// y = relu(x W + b) and h = x W, with W = [[1, 2], [3, 4]] and b = [1, -100].
std::string layer() {
  return model(input("x", {-1, 2}) + initializer("W", floats({1, 2, 3, 4}, {2, 2})) +
               initializer("b", floats({1, -100})) + node("MatMul", {"x", "W"}, {"h"}) +
               node("Add", {"h", "b"}, {"a"}) + node("Relu", {"a"}, {"y"}) + output("y"));
}

TEST_F(OnnxImport, TakesAndReturnsByPositionOrName) {
  onnx::ImportedModel net = imported(model(input("a", {-1}) + input("n", {}, 7) + node("Neg", {"a"}, {"minus"}) +
                                           node("Add", {"n", "n"}, {"twice"}) + output("twice") + output("minus")));
  EXPECT_EQ(to_string(net.inputs()[0]), "float32 (n,)");
  const Variable a = floats({1, 2});
  const Variable n = full({}, 3, Dtype::int32);
  const std::vector<Variable> listed = net(std::vector{a, n});
  EXPECT_EQ(listed[0].dtype(), Dtype::int64);
  EXPECT_EQ(values(listed[0]), Values{6});
  EXPECT_EQ(values(net(NamedVariables{{"n", n}, {"a", a}}).at("minus")), (Values{-1, -2}));

  EXPECT_ERROR(ValueError, net(a, n), "outputs 'twice'", "vector");
  EXPECT_ERROR(ValueError, net(a), "1 inputs but takes 2");
  EXPECT_ERROR(ValueError, net(NamedVariables{{"a", a}}), "'n'", "missing");
  EXPECT_ERROR(ValueError, net(NamedVariables{{"a", a}, {"n", n}, {"m", n}}), "no input 'm'");
  EXPECT_ERROR(DtypeError, net(std::vector{F::cast(a, Dtype::float64), n}), "'a' is float64");
  EXPECT_ERROR(DeviceError, net(std::vector{F::copy(a, "native:1"), n}), "'a' is on native:1");
  EXPECT_ERROR(ShapeError, net(std::vector{F::reshape(a, {1, 2}), n}), "(1, 2)");
}

TEST_F(OnnxImport, ChecksDeclaredSizesUnlessToldNotTo) {
  const std::string file = model(input("x", {1, 2}) + node("Relu", {"x"}, {"y"}) + output("y"));
  EXPECT_ERROR(ShapeError, imported(file)(ones({3, 2})), "check_shapes = false");
  EXPECT_EQ(imported(file, {.check_shapes = false})(ones({3, 2})).shape(), (Shape{3, 2}));
}

TEST_F(OnnxImport, NamesTheNodeThatFails) {
  EXPECT_ERROR(ShapeError, imported(layer(), {.check_shapes = false})(ones({1, 3})), "'a'", "(1, 3)");
}

TEST_F(OnnxImport, CanBeCutAtEitherEnd) {
  onnx::ImportedModel front = imported(layer(), {.outputs = {"h"}});
  EXPECT_EQ(paths_of(front.namedparams()), Names{"/W"});
  EXPECT_EQ(values(front(ones({1, 2}))), (Values{4, 6}));
  onnx::ImportedModel back = imported(layer(), {.inputs = {"h"}});
  EXPECT_EQ(paths_of(back.namedparams()), Names{"/b"});
  EXPECT_EQ(values(back(floats({4, 106}))), (Values{5, 6}));
  EXPECT_ERROR(ValueError, imported(layer(), {.outputs = {"nothing"}}), "'nothing'", "inspect --values");

  const std::string odd_end =
      model(input("x") + node("Neg", {"x"}, {"h"}) + node("Unheard", {"h"}, {"y"}) + output("y"));
  EXPECT_EQ(values(imported(odd_end, {.outputs = {"h"}})(floats({1}))), Values{-1});
}

TEST_F(OnnxImport, TrainsOnlyWeights) {
  const Array one = floats({1});
  const onnx::ImportedModel net = imported(model(
      input("x") + initializer("gamma", one) + initializer("beta", one) + initializer("mean", one) +
      initializer("var", one) + initializer("top", full({}, 6)) + initializer("scales", floats({1, 1, 2})) +
      initializer("step", full({}, 0.5)) + initializer("codes", ones({1}, Dtype::int8)) +
      node("BatchNormalization", {"x", "gamma", "beta", "mean", "var"}, {"a"}) + node("Clip", {"a", "", "top"}, {"b"}) +
      node("Resize", {"b", "", "scales"}, {"c"}) + node("DequantizeLinear", {"codes", "step"}, {"d"}) +
      node("Identity", {"gamma"}, {"equal"}) + node("Sum", {"c", "d", "equal"}, {"y"}) + output("y")));
  EXPECT_EQ(paths_of(net.namedparams()), (Names{"/beta", "/equal", "/gamma"}));
  EXPECT_EQ(paths_of(net.namedpersistents()), (Names{"/codes", "/mean", "/scales", "/step", "/top", "/var"}));
}

TEST_F(OnnxImport, DropoutFollowsTheMode) {
  onnx::ImportedModel net = imported(
      model(input("x") + initializer("ratio", full({}, 0.75)) + node("Dropout", {"x", "ratio"}, {"y"}) + output("y")));
  const Values dropped = values(net(ones({4000})));
  EXPECT_EQ(std::ranges::count(dropped, 0) + std::ranges::count(dropped, 4), 4000);
  EXPECT_NEAR(static_cast<double>(std::ranges::count(dropped, 4)), 1000, 150);
  const EvalMode evaluating;
  EXPECT_EQ(values(net(ones({4000}))), Values(4000, 1));
}

TEST_F(OnnxImport, MovesCastsClonesAndTrains) {
  Sequential whole(imported(layer()), L::Linear(2, 1, {.initialW = 1.0}));
  Sequential other = clone(whole);
  whole.to(tested_device(), Dtype::float64);
  optimizers::SGD optimizer(whole, {.lr = 0.5});
  const Array x = ones({1, 2}, Dtype::float64, tested_device());
  whole(x).backward();
  optimizer.update();
  // Only the first unit is active, so its two weights and its bias each fall by 0.5.
  EXPECT_EQ(values(whole.get<onnx::ImportedModel>(0)(x)), (Values{3.5, 0}));
  EXPECT_EQ(values(other(ones({1, 2}))), Values{5});
}

TEST_F(OnnxImport, ACastKeepsSizesExactAndMasksFinite) {
  onnx::ImportedModel net = imported(model(
      input("x") + initializer("W", floats({1})) + node("Shape", {"x"}, {"n"}) +
      node("Cast", {"n"}, {"real"}, attribute("to", 1)) + node("Cast", {"real"}, {"size"}, attribute("to", 7)) +
      node("Expand", {"W", "size"}, {"wide"}) +
      node("Constant", {}, {"lowest"},
           field(5, field(1, "value") + field(20, 4) + field(5, tensor_head("", {}) + field(9, "\xff\xff\x7f\xff")))) +
      node("Mul", {"x", "lowest"}, {"mask"}) + node("Add", {"wide", "mask"}, {"y"}) + output("y")));
  net.to(Dtype::float16);
  EXPECT_EQ(values(net(zeros({2049}, Dtype::float16))), Values(2049, 1));
}

TEST_F(OnnxImport, SavesAndLoadsUnderAnyNames) {
  const Names names{"a.weight", "/b//c", "../d", "_catena", "e/f", "e"};
  std::string graph = node("Sum", names, {"y"}) + output("y");
  for (const std::string& name : names) graph += initializer(name, floats({1}));
  const onnx::ImportedModel changed = imported(model(graph));
  for (float value = 1; const Parameter& parameter : changed.params()) parameter.array().fill(value *= 2);
  for (const char* file : {"saved.npz", "saved.safetensors"}) {
    save(folder / file, changed);
    onnx::ImportedModel fresh = imported(model(graph));
    load(folder / file, fresh);
    EXPECT_EQ(values(fresh(std::vector<Variable>())[0]), Values{126});
    EXPECT_TRUE(load_arrays(folder / file).contains("a.weight"));
  }
}

TEST_F(OnnxImport, FoldedValuesFollowWhatTheyAreMadeOf) {
  onnx::ImportedModel net =
      imported(model(input("x") + initializer("W", floats({2})) + initializer("n", labels({3})) +
                     node("Cast", {"n"}, {"real"}, attribute("to", 1)) + node("Mul", {"W", "real"}, {"folded"}) +
                     node("Mul", {"x", "folded"}, {"y"}) + output("y") + output("folded")));
  const auto run = [&] {
    const NoBackprop no_graph;
    const std::vector<Variable> ys = net(std::vector<Variable>{floats({1})});
    ys[1].array().fill(-1);  // a result belongs to the caller
    return values(ys[0]);
  };
  EXPECT_EQ(run(), Values{6});
  EXPECT_EQ(run(), Values{6});
  net.params()[0].array().fill(5);
  EXPECT_EQ(run(), Values{15});
  net.params()[0].set_array(floats({7}));
  EXPECT_EQ(run(), Values{21});
  net.namedpersistents()[0].second.fill(10);
  EXPECT_EQ(run(), Values{70});
  net(std::vector<Variable>{floats({1})})[0].backward();
  EXPECT_EQ(values(net.params()[0].grad()), Values{10});
}

TEST_F(OnnxImport, ThreadsShareAModelForInference) {
  onnx::ImportedModel net = imported(layer());
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int t = 0; t < 3; ++t) {
    threads.emplace_back([&net, t] {
      const EvalMode evaluating;
      const NoBackprop no_graph;
      for (int i = 0; i < 50; ++i) EXPECT_EQ(values(net(full({1, 2}, t))), (Values{4.0 * t + 1, 0}));
    });
  }
}

TEST_F(OnnxImport, GradientsPassThroughLoopsBranchesAndFunctions) {
  const std::string body =
      input("turn") + input("go") + input("v") + node("Mul", {"v", "W"}, {"next"}) + output("go") + output("next");
  const std::string branches = graph_attribute("then_branch", node("Square", {"power"}, {"a"}, own()) + output("a")) +
                               graph_attribute("else_branch", output("power"));
  onnx::ImportedModel net =
      imported(model(input("x") + input("count") + input("squares") + initializer("W", floats({2})) +
                     node("Loop", {"count", "", "x"}, {"power"}, graph_attribute("body", body)) +
                     node("If", {"squares"}, {"y"}, branches) + output("y")) +
               function("Square", node("Mul", {"x", "x"}, {"y"}, "", 7)));
  for (const bool squares : {false, true}) {
    net.cleargrads();
    const Variable y = net(floats({1}), full({}, 3, Dtype::int64), full({}, squares, Dtype::bool_));
    y.backward();
    EXPECT_EQ(values(y), Values{squares ? 64.0 : 8});                         // W^6 or W^3
    EXPECT_EQ(values(net.params()[0].grad()), Values{squares ? 192.0 : 12});  // 6 W^5 or 3 W^2
  }
}

TEST_F(OnnxImport, AnOperatorHasTheMeaningOfItsVersion) {
  const auto run = [&](const std::string& nodes, int opset) {
    return imported(model(input("x") + initializer("first", zeros({1}, Dtype::int64)) + nodes + output("y"), opset))(
        zeros({1, 2, 4}));
  };
  const std::string softmax = node("Softmax", {"x"}, {"y"}, attribute("axis", 1));
  EXPECT_EQ(values(run(softmax, 12)), Values(8, 0.125));
  EXPECT_EQ(values(run(softmax, 13)), Values(8, 0.5));
  const std::string by_attribute = node("Squeeze", {"x"}, {"y"}, list_attribute("axes", 0));
  EXPECT_EQ(run(by_attribute, 11).shape(), (Shape{2, 4}));
  EXPECT_EQ(run(node("Unsqueeze", {"x", "first"}, {"y"}), 13).shape(), (Shape{1, 1, 2, 4}));
  EXPECT_EQ(run(node("Split", {"x"}, {"a", "y"}, attribute("axis", 2) + list_attribute("split", {1, 3})), 7).shape(),
            (Shape{1, 2, 3}));
  EXPECT_ERROR(FileError, run(softmax, 6), "opset 6");
  EXPECT_ERROR(FileError, run(softmax, 30), "opset 30");
}

TEST_F(OnnxImport, ShapesMayDependOnData) {
  onnx::ImportedModel net =
      imported(model(input("x") + node("NonZero", {"x"}, {"places"}) + node("Shape", {"places"}, {"n"}) +
                     node("ConstantOfShape", {"n"}, {"y"}) + output("y")));
  EXPECT_EQ(net(floats({0, 1, 2})).shape(), (Shape{1, 2}));
  EXPECT_EQ(net(floats({0, 0, 0})).shape(), (Shape{1, 0}));
}

}  // namespace
}  // namespace catena::tests::proto
