// A replayed training run against the eager one.
#include "capture/same_bits.hpp"
#include "kernels/backend.hpp"

namespace catena::tests {
namespace {

struct NoisyNetwork : Chain {
  L::Convolution2D conv{1, 4, {.ksize = 3, .pad = 1}};
  L::BatchNormalization norm{4};
  L::Linear hidden{36, 8}, out{8, 3};
  CATENA_MEMBERS(conv, norm, hidden, out)

  Variable forward(const Variable& x) {
    const Variable features = F::max_pooling_2d(F::relu(norm(conv(x))), {.ksize = 2});
    return out(F::dropout(F::tanh(hidden(features)), 0.3));
  }
};

// 36 examples make four batches of eight and one of four.
struct StaticRun {
  static constexpr int batches_in_an_epoch = 5;

  StaticRun(bool is_static, const Device& device) {
    model.to(device);
    optimizer.add_hook(optimizers::GradientClipping(0.5));
    optimizer.loss_scaling({.interval = 5});
    StandardUpdaterOptions options;
    options.converter = [this](const std::vector<Example>& examples, const Device& place) {
      const bool is_ragged = updater->iteration() % batches_in_an_epoch == batches_in_an_epoch - 1;
      return concat_examples({examples.begin(), examples.end() - (is_ragged ? 4 : 0)}, {.device = place});
    };
    if (is_static) options.static_graph = graph;
    updater.emplace(SerialIterator(TupleDataset(random::normal({40, 1, 6, 6}), random::randint(0, 3, {40})), 8),
                    optimizer, model, options);
  }

  void take_steps(int count, Values& log) {
    for (int i = 0; i < count; ++i) {
      optimizer.set_hyperparam("alpha", 0.01 / (1 + std::floor(static_cast<double>(updater->iteration()) / 7)));
      Observation observation;
      const ReportScope scope(reporter, observation);
      updater->update();
      for (const char* key : {"main/loss", "main/accuracy"}) log.push_back(observation.at(key).value.item<double>());
      log.push_back(optimizer.loss_scale());
    }
  }

  L::Classifier<NoisyNetwork> model{NoisyNetwork()};
  optimizers::Adam optimizer{model};
  StaticGraph graph;
  Reporter reporter;
  std::optional<StandardUpdater> updater;
};

// Takes 200 steps, with a move to the tested device and a resume in a new model. Returns all that was reported, and the
// last state.
Values train_with_breaks(bool is_static, std::int64_t& replays) {
  const TemporaryFolder folder;
  Values log;
  random::seed(3);
  StaticRun first(is_static, Device());
  first.take_steps(40, log);
  first.model.to(tested_device());
  first.take_steps(80, log);
  save(folder / "updater.npz", *first.updater);

  random::seed(3);
  StaticRun second(is_static, tested_device());
  Values dropped;
  second.take_steps(10, dropped);
  const std::int64_t early = second.graph.stats().replays;
  load(folder / "updater.npz", *second.updater);
  second.take_steps(80, log);
  replays = first.graph.stats().replays + second.graph.stats().replays - early;
  std::ranges::copy(state_of(second.model), std::back_inserter(log));
  return log;
}

TEST(OnDeviceStaticGraph, TrainsBitForBitAsTheEagerStepDoes) {
  const Warnings warnings;
  std::int64_t replays = 0;
  const Values eager = train_with_breaks(false, replays);
  EXPECT_EQ(replays, 0);
  const detail::Backend& backend = detail::backend_of(tested_device());
  const std::int64_t launches = backend.counters.graph_launches;
  EXPECT_EQ(train_with_breaks(true, replays), eager);
  EXPECT_GE(replays, 150);
  EXPECT_EQ(backend.counters.graph_launches - launches > 100, backend.has_graphs());
  EXPECT_EQ(warnings.messages, std::vector<std::string>());
  EXPECT_NE(eager[2], eager[3 * 50 + 2]) << "the loss scale never changed";
}

TEST(OnDeviceStaticGraph, ReplaysGoOnIfTheDriverRefusesAGraph) {
  const Warnings warnings;
  const auto make_step = [] { return [](const Variable& x) { return F::softmax(F::dropout(F::softmax(x), 0.5)); }; };
  expect_replays_alike(make_step, [] { return random::normal({2, 3}, {.device = tested_device()}); });
  EXPECT_EQ(warnings.messages.size(), std::getenv("CUDA_EMULATOR_NO_GRAPHS") != nullptr ? 1 : 0);
}

TEST(OnDeviceStaticGraph, ABadLabelInAReplayIsAnErrorAndChangesNoWeight) {
  L::Linear model(2, 3);
  model.to(tested_device());
  optimizers::SGD optimizer(model);
  const Array x = ones({1, 2}, Dtype::float32, tested_device());
  auto step = static_graph(
      [&](const Variable& t) { return optimizer.update([&] { return F::softmax_cross_entropy(model(x), t); }); });
  while (step.stats().replays < 5) step(labels({1}).to(tested_device())).item<double>();
  const Values before = state_of(model);
  EXPECT_THROW(step(labels({7}).to(tested_device())).item<double>(), IndexError);
  EXPECT_EQ(step.stats().replays, 6);
  EXPECT_EQ(state_of(model), before);
}

// Trains `make_model()` to make `loss(model, x)` small, and returns the loss and all weights from each step.
void expect_training_alike(const auto& make_model, const Shape& shape, const auto& loss, Dtype dtype = Dtype::float32) {
  const auto make_step = [&] {
    const auto model = std::make_shared<decltype(make_model())>(make_model());
    model->to(dtype);
    optimizers::MomentumSGD optimizer(*model);
    if (dtype == Dtype::float16) {
      optimizer.use_fp32_update();
      optimizer.loss_scaling({.interval = 2});
    }
    return [=](const Variable& x) mutable {
      Variables all{F::flatten(F::cast(optimizer.update([&] { return loss(*model, x); }), dtype))};
      for (const Parameter& param : model->params()) all.push_back(F::flatten(F::cast(param, dtype)));
      return F::concat(all, 0).detach();
    };
  };
  expect_replays_alike(make_step, [&] { return random::normal(shape, {.dtype = dtype}); }, 12);
}

const auto mean_square = [](auto& model, const Variable& x) { return F::mean(F::square(model(x))); };

TEST(StaticTraining, ConvolutionsWithEpilogues) {
  const auto make = [] {
    return Sequential(L::Convolution2D(3, 32, {.ksize = 3, .pad = 1}), F::relu,
                      L::Convolution2D(32, 32, {.ksize = 3, .pad = 1}), F::tanh, L::Convolution2D(32, 16, {.ksize = 1}),
                      F::relu, L::Convolution2D(16, 16, {.ksize = 3, .stride = 2}), L::GroupNormalization(4), F::relu);
  };
  for (const int threads : {1, 3}) {
    const ThreadCount count(threads);
    expect_training_alike(make, {6, 3, 21, 19}, mean_square);
  }
}

TEST(StaticTraining, TransformersInEachPrecision) {
  const auto make = [] {
    return Sequential(L::TransformerBlock(32, 4, {.is_causal = true, .dropout = 0.2}), L::Linear(4));
  };
  for (const Dtype dtype : floating_dtypes) expect_training_alike(make, {8, 40, 32}, mean_square, dtype);
  const Autocast mixed(Dtype::bfloat16);
  expect_training_alike(make, {8, 40, 32}, mean_square);
}

TEST(StaticTraining, RecomputedActivations) {
  const auto make = [] {
    return Sequential(L::Linear(8, 256), F::gelu, L::Linear(256, 256), F::gelu, L::Linear(256, 256), F::gelu,
                      L::Linear(256, 1));
  };
  expect_training_alike(make, {300, 8}, mean_square);
}

TEST(StaticTraining, SecondDerivatives) {
  expect_training_alike([] { return Sequential(L::Linear(2, 32), F::sin, L::Linear(32, 1)); }, {500, 2},
                        [](Sequential& model, const Variable& points) {
                          const Variable x = leaf(points.array());
                          return F::mean(F::square(grad({model(x)}, {x}, {.enable_double_backprop = true})[0]));
                        });
}

TEST(StaticTraining, RecurrentLayers) {
  expect_training_alike([] { return L::NStepLSTM(2, 6, 8, {.dropout = 0.2}); }, {3, 5, 6},
                        [](L::NStepLSTM& model, const Variable& x) {
                          return F::mean(F::square(F::stack(std::get<2>(model(F::separate(x))))));
                        });
}

TEST(StaticTraining, CarriedStateGoesFromCallToCall) {
  expect_training_alike([] { return L::LSTM(6, 8); }, {3, 6},
                        [](L::LSTM& model, const Variable& x) {
                          if (model.h.defined()) model.set_state(model.c.detach(), model.h.detach());
                          return F::mean(F::square(model(x)));
                        });
}

TEST(StaticTraining, ForgetDrawsTheSameNoiseAgain) {
  expect_training_alike(
      [] { return L::Linear(6, 8); }, {3, 6},
      [](L::Linear& model, const Variable& x) {
        return F::mean(F::square(F::forget([&model](const Variable& v) { return F::dropout(model(v), 0.5); }, x)));
      });
}

TEST(StaticTraining, GradientsAddUpOverCalls) {
  const auto make_step = [] {
    return [model = std::make_shared<L::Linear>(4, 3)](const Variable& x) {
      F::sum(F::tanh((*model)(x))).backward();
      return model->W.grad().copy();
    };
  };
  expect_replays_alike(make_step, [] { return random::normal({2, 4}); }, 12);
}

TEST(StaticTraining, AccumulationInTheUpdaterIsRefused) {
  L::Linear model(1, 1);
  EXPECT_ERROR(ValueError,
               StandardUpdater(SerialIterator(TupleDataset(ones({4, 1})), 2), optimizers::SGD(model), model,
                               {.accumulate = 2, .static_graph = StaticGraph()}),
               "accumulate is 2");
}

}  // namespace
}  // namespace catena::tests
