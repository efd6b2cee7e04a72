// Models that PyTorch exported, against its own results. fixtures/from_pytorch.py writes both.
#include "onnx/graphs.hpp"

namespace catena::tests::proto {
namespace {

struct Counter final : FunctionHook {
  void forward_postprocess(const FunctionCall& call) override { ++calls[call.label]; }
  std::map<std::string, int> calls;
};

// How often the second call of a model runs each function.
std::map<std::string, int> calls_in(const std::function<void()>& call) {
  const EvalMode evaluating;
  const NoBackprop no_graph;
  call();
  Counter counter;
  const FunctionHookScope scope(counter);
  call();
  return counter.calls;
}

struct Exported {
  explicit Exported(const std::string& name)
      : net(onnx::import_model(test_file("onnx/fixtures/" + name + ".onnx"))),
        arrays(load_arrays(test_file("onnx/fixtures/" + name.substr(0, name.find('_')) + ".npz"))) {
    net.to(tested_device());
  }
  Variable operator[](const std::string& key) const { return arrays.at(key).to(tested_device()); }

  void expect_gradients() const {
    for (const auto& [path, parameter] : net.namedparams())
      EXPECT_TRUE(sums_are_close(values(parameter.grad()), values(arrays.at("gradient" + path)), 1e-4)) << path;
  }

  onnx::ImportedModel net;
  std::map<std::string, Array> arrays;
};

TEST(OnDeviceOnnx, AResNetTrainsAsInPyTorch) {
  Exported peer("resnet");
  const Variable y = peer.net(peer["x"]);
  EXPECT_TRUE(sums_are_close(values(y), values(peer["y"]), 1e-4));
  F::softmax_cross_entropy(y, peer["labels"]).backward();
  EXPECT_EQ(peer.net.params().size(), 14);
  peer.expect_gradients();
  for (const auto& [path, statistic] : peer.net.namedpersistents())
    EXPECT_TRUE(sums_are_close(values(statistic), values(peer["after" + path]), 1e-4)) << path;
  const EvalMode evaluating;
  EXPECT_TRUE(sums_are_close(values(peer.net(peer["x"])), values(peer["evaluated"]), 1e-4));
}

TEST(OnnxFusion, FoldsBatchNormalizationOnce) {
  Exported peer("resnet");
  auto calls = calls_in([&] { peer.net(peer["x"]); });
  EXPECT_EQ(calls["convolution_nd"], 4);
  EXPECT_EQ(calls["fixed_batch_normalization"] + calls["rsqrt"], 0);
}

TEST(OnDeviceOnnx, ATransformerRunsAtAnyLength) {
  for (const char* name : {"encoder_11", "encoder_17"}) {
    Exported peer(name);
    const Variable y = peer.net(peer["ids"], peer["mask"]);
    EXPECT_TRUE(sums_are_close(values(y), values(peer["y"]), 1e-4)) << name;
    F::sum(F::sin(y)).backward();
    peer.expect_gradients();
  }
}

TEST(OnnxFusion, FindsTheLayersOfATransformer) {
  for (const char* name : {"encoder_11", "encoder_17"}) {
    Exported peer(name);
    auto calls = calls_in([&] { peer.net(peer["ids"], peer["mask"]); });
    for (const char* layer : {"scaled_dot_product_attention", "gelu", "gelu_tanh", "layer_normalization"})
      EXPECT_EQ(calls[layer], 1) << layer << " in " << name;
    EXPECT_EQ(calls["softmax"] + calls["erf"] + calls["tanh"] + calls["mean"], 0) << name;
  }
}

TEST(OnnxReexport, KeepsFreeSizesAndTheNamesOfParameters) {
  const TemporaryFolder folder;
  Exported peer("encoder_11");
  const auto shortened = [&](const char* key) { return peer[key].array().slice(1, {0, 3}); };
  onnx::export_model(folder / "again.onnx", peer.net, {shortened("ids"), shortened("mask")},
                     {.dynamic_axes = {{"length", 1}}});
  onnx::ImportedModel again = onnx::import_model(folder / "again.onnx");
  again.to(tested_device());
  EXPECT_TRUE(sums_are_close(values(again(peer["ids"], peer["mask"])), values(peer["y"]), 1e-4));
  const auto names = [](const Link& link) {
    std::set<std::string> paths;
    for (const auto& [path, parameter] : link.namedparams()) paths.insert(path);
    return paths;
  };
  EXPECT_EQ(names(again), names(peer.net));
}

using OnnxPatterns = OnnxFile;

// Each graph differs from a fused layer in one detail.
TEST_F(OnnxPatterns, LeaveNearMissesAlone) {
  const auto run = [&](const std::string& nodes, const Array& x) {
    const std::string numbers =
        initializer("half", full({}, 0.5)) + initializer("one", full({}, 1)) + initializer("two", full({}, 2));
    return values(imported(model(input("x") + numbers + nodes + output("y"), 11))(x));
  };
  // The divisor of GELU is the root of 2, and erf(1) is 0.8427008.
  EXPECT_TRUE(
      is_close(run(node("Div", {"x", "two"}, {"a"}) + node("Erf", {"a"}, {"b"}) + node("Add", {"b", "one"}, {"c"}) +
                       node("Mul", {"x", "c"}, {"d"}) + node("Mul", {"d", "half"}, {"y"}),
                   floats({2})),
               {1.8427008}));
  // The variance is over another axis than the mean.
  EXPECT_TRUE(
      is_close(run(node("ReduceMean", {"x"}, {"m"}, list_attribute("axes", 1)) + node("Sub", {"x", "m"}, {"c"}) +
                       node("Pow", {"c", "two"}, {"p"}) + node("ReduceMean", {"p"}, {"v"}, list_attribute("axes", 0)) +
                       node("Add", {"v", "one"}, {"e"}) + node("Sqrt", {"e"}, {"s"}) + node("Div", {"c", "s"}, {"y"}),
                   floats({0, 8, 0, 0}, {2, 2})),
               {-4.0 / 3, 4.0 / 3, 0, 0}));
  // The softmax is over the queries, so each column of weights is uniform.
  EXPECT_TRUE(is_close(run(node("Sub", {"x", "x"}, {"z"}) + node("MatMul", {"z", "z"}, {"s"}) +
                               node("Softmax", {"s"}, {"w"}, attribute("axis", 0)) + node("MatMul", {"w", "x"}, {"y"}),
                           floats({4, 0, 4, 8}, {2, 2})),
                       {2, 2, 2, 2}));
}

TEST_F(OnnxPatterns, ANumberInsideAFusedLayerCannotChange) {
  onnx::ImportedModel net =
      imported(model(input("x") + initializer("scale", full({}, 2)) + node("MatMul", {"x", "x"}, {"s"}) +
                     node("Mul", {"s", "scale"}, {"t"}) + node("Softmax", {"t"}, {"w"}) +
                     node("MatMul", {"w", "x"}, {"y"}) + output("y")));
  EXPECT_EQ(values(net(ones({2, 2}))), Values(4, 1));
  net.namedpersistents().at(0).second.fill(3);
  EXPECT_ERROR(ValueError, net(ones({2, 2})), "'scale' has changed");
}

}  // namespace
}  // namespace catena::tests::proto
