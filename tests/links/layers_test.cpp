#include <cmath>

#include "support/models.hpp"

namespace catena::tests {
namespace {

TEST(Linear, TakesItsOptionsAndItsInputSize) {
  L::Linear layer(2, {.initialW = floats({1, 2, 3, 4, 5, 6}, {2, 3}), .initial_bias = 10});
  EXPECT_EQ(values(layer(ones({1, 3, 1}))), (Values{16, 25}));
  EXPECT_TRUE(L::Linear(3, 2, {.nobias = true}).b.is_none());
  EXPECT_EQ(L::Linear(2, {.initialW = initializers::Normal(1, Dtype::float64)}).b.dtype(), Dtype::float64);
  EXPECT_ERROR(ValueError, L::Linear(0), "out_size is 0");
  EXPECT_ERROR(ShapeError, L::Linear(3, 2, {.initialW = zeros({3, 2})}), "(3, 2)", "(2, 3)");
}

TEST(Convolution2D, TakesSizesPerAxis) {
  L::Convolution2D layer(
      6, {.ksize = {1, 3}, .stride = {2, 1}, .pad = {0, 1}, .groups = 2, .initialW = 1, .initial_bias = 0.5});
  const Variable y = layer(ones({1, 4, 3, 3}));
  EXPECT_EQ(layer.W.shape(), Shape(6, 2, 1, 3));
  EXPECT_EQ(y.shape(), Shape(1, 6, 2, 3));
  EXPECT_EQ(values(y.array()[{0, 5, 1}]), (Values{4.5, 6.5, 4.5}));
  EXPECT_ERROR(ValueError, L::Convolution2D(4, {}), "ksize");
  EXPECT_ERROR(ValueError, L::Convolution2D(3, 4, {.ksize = 1, .groups = 2}), "in_channels is 3");
}

TEST(EmbedID, LooksUpRows) {
  L::EmbedID layer(2, 2, {.initialW = floats({1, 2, 3, 4}, {2, 2}), .ignore_label = -1});
  EXPECT_EQ(values(layer(labels({1, -1, 0}))), (Values{3, 4, 0, 0, 1, 2}));
}

TEST(BatchNormalization, KeepsChainersStatistics) {
  L::BatchNormalization norm;
  EXPECT_TRUE(is_close(values(norm(floats({1, 3}, {2, 1}))), {-1 / std::sqrt(1 + 2e-5), 1 / std::sqrt(1 + 2e-5)}));
  EXPECT_TRUE(is_close(values(norm.avg_mean), {0.2}));
  EXPECT_TRUE(is_close(values(norm.avg_var), {1.1}));
  const EvalMode evaluating;
  EXPECT_TRUE(is_close(values(norm(floats({5}, {1, 1}))), {4.8 / std::sqrt(1.1 + 2e-5)}));
  EXPECT_TRUE(is_close(values(norm.avg_mean), {0.2}));
}

TEST(BatchNormalization, TakesItsOptions) {
  L::BatchNormalization norm({2, 1},
                             {.decay = 0.5, .eps = 3, .dtype = Dtype::float64, .use_beta = false, .initial_gamma = 4});
  EXPECT_EQ(values(norm(make_array<double>({1, 0, 3, 0}, {2, 2, 1}))), (Values{-2, 0, 2, 0}));
  EXPECT_EQ(values(norm.avg_mean), (Values{1, 0}));
  EXPECT_EQ(norm.params().size(), 1U);

  L::BatchNormalization last_axis({.use_gamma = false, .initial_beta = 7, .axis = {0, 1}});
  EXPECT_EQ(values(last_axis(ones({2, 1, 3}, Dtype::float16))), Values(6, 7));
  EXPECT_EQ(last_axis.avg_var.shape(), Shape(3));
  EXPECT_EQ(last_axis.avg_var.dtype(), Dtype::float32);
}

TEST(BatchNormalization, FinetuningAveragesTheBatches) {
  L::BatchNormalization norm(1);
  norm(floats({50, 70}, {2, 1}), true);
  norm.start_finetuning();
  for (const float center : {1.0F, 2.0F, 6.0F}) norm(floats({center - 1, center + 1}, {2, 1}), true);
  EXPECT_EQ(norm.N, 3);
  EXPECT_TRUE(is_close(values(norm.avg_mean), {3}));
  EXPECT_TRUE(is_close(values(norm.avg_var), {2}));
}

TEST(BatchNormalization, RefusesOneValuePerChannelInTraining) {
  L::BatchNormalization norm(3);
  const Values before = state_of(norm);
  EXPECT_ERROR(ShapeError, norm(ones({1, 3}), true), "(1, 3)", "one value", "EvalMode");
  EXPECT_EQ(state_of(norm), before);
  EXPECT_EQ(norm.N, 0);
  EXPECT_EQ(norm(ones({1, 3, 2, 1})).shape(), Shape(1, 3, 2, 1));
}

struct Difference : Link {
  CATENA_MEMBERS()
  static Variable forward(const Variable& a, const Variable& b) { return a - b; }
};

struct NamedDifference : Link {
  CATENA_MEMBERS()
  static Variable forward(const NamedVariables& x) { return x.at("a") - x.at("b"); }
};

TEST(Classifier, FindsTheLabelByPositionOrName) {
  const Array a = floats({1, 0}, {1, 2});
  const Array b = floats({0, 2}, {1, 2});
  const Array t = labels({0});
  const Values wanted{std::log(1 + std::exp(-3.0))};
  EXPECT_TRUE(is_close(values(L::Classifier<Difference>()(a, b, t)), wanted));
  EXPECT_TRUE(is_close(values(L::Classifier<Difference>({.label_key = 1})(a, t, b)), wanted));
  L::Classifier<NamedDifference> named({.label_key = "t"});
  EXPECT_TRUE(is_close(values(named(NamedVariables{{"a", a}, {"b", b}, {"t", t}})), wanted));
  EXPECT_EQ(values(named.y), (Values{1, -2}));
  EXPECT_EQ(values(named.accuracy), Values{1});

  EXPECT_ERROR(IndexError, named(NamedVariables{{"a", a}}), "'t'");
  EXPECT_FALSE(named.loss.defined());
  EXPECT_ERROR(ValueError, named(a, b, t), "no names");
  EXPECT_ERROR(IndexError, L::Classifier<Difference>({.label_key = 3})(a, b, t), "label_key is 3");
  EXPECT_ERROR(ValueError, L::Classifier<Difference>()(a, t), "got 1 inputs");
}

TEST(Classifier, ReportsItsOwnMeasures) {
  L::Classifier model(
      L::Linear(1, 1, {.initialW = 2}),
      {.lossfun = F::mean_squared_error, .accfun = [](const Variable& y, const Variable&) { return F::sum(y); }});
  Reporter reporter;
  model.add_observers(reporter, "main");
  Observation observation;
  const ReportScope scope(reporter, observation);
  model(ones({1, 1}), full({1, 1}, 5));
  EXPECT_EQ(values(observation.at("main/loss").value), Values{9});
  EXPECT_EQ(values(observation.at("main/accuracy").value), Values{2});
  observation.clear();
  model.options.compute_accuracy = false;
  model(ones({1, 1}), full({1, 1}, 5));
  EXPECT_FALSE(observation.contains("main/accuracy"));
}

}  // namespace
}  // namespace catena::tests
