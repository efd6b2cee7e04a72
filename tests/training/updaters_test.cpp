#include <cmath>

#include "support/models.hpp"

namespace catena::tests {
namespace {

// The two sum in different orders, so float64 keeps their rounding far below any real difference.
TEST(Accumulation, EqualsOneLargeBatchAlsoWithAShortLastOne) {
  const TupleDataset data(features(10).astype(Dtype::float64), classes(10));
  const auto train = [&](int batch_size, int accumulate) {
    random::seed(1);
    L::Classifier model(L::Linear(3));
    model.to(Dtype::float64);
    optimizers::MomentumSGD optimizer(model, {.lr = 0.5});
    optimizer.loss_scaling({.scale = 64});
    Trainer trainer(StandardUpdater(SerialIterator(data, batch_size, {.repeat = false}), optimizer, model,
                                    {.accumulate = accumulate}),
                    {.out = ""});
    const auto& log = trainer.extend(extensions::LogReport({.filename = ""}));
    trainer.run();
    Values result = state_of(model);
    for (const char* key : {"main/loss", "main/accuracy", "iteration"}) result.push_back(log.log().at(0).at(key));
    result.push_back(static_cast<double>(optimizer.epoch()));
    return result;
  };
  EXPECT_TRUE(is_close(train(3, 2), train(6, 1), 1e-12));
  EXPECT_FALSE(is_close(train(3, 1), train(6, 1)));
  EXPECT_ERROR(ValueError, train(3, 0), "accumulate is 0");
}

TEST(FunctionUpdater, DoesWhatTheStandardOneDoes) {
  const TupleDataset data(features(10), classes(10));
  const auto train = [&](bool by_lambda) {
    random::seed(1);
    L::Classifier<SmallNet> model;
    model.to("native:1");
    optimizers::Adam optimizer(model);
    const SerialIterator batches(data, 4);
    FunctionUpdater updater([&](FunctionUpdater& self) {
      const Batch batch = self.next_batch();
      optimizer.update([&] { return model(batch[0], batch[1]); });
    });
    updater.add_iterator("main", batches).add_optimizer("main", optimizer);
    const auto trainer = by_lambda ? std::make_unique<Trainer>(std::move(updater), TrainerOptions{epochs(2), ""})
                                   : std::make_unique<Trainer>(StandardUpdater(batches, optimizer, model),
                                                               TrainerOptions{epochs(2), ""});
    const auto& log = trainer->extend(extensions::LogReport({.filename = ""}));
    trainer->run();
    return std::tuple(state_of(model), log.log().at(1).at("main/loss"), optimizer.epoch());
  };
  EXPECT_EQ(train(true), train(false));
}

TEST(FunctionUpdater, WithoutAnIteratorTheStepCountsTheEpochs) {
  FunctionUpdater updater([](FunctionUpdater& self) {
    if (self.iteration() % 3 == 2) self.new_epoch();
  });
  int count = 0;
  updater.add_state("count", count);
  EXPECT_ERROR(ValueError, updater.add_state("count", count), "'count'", "taken");
  EXPECT_ERROR(IndexError, updater.next_batch("x"), "no iterator 'x'");
  Trainer trainer(std::move(updater), {epochs(4), ""});
  trainer.extend([&](Trainer&) { ++count; }, {.trigger = epochs(2)});
  trainer.run();
  EXPECT_EQ(trainer.iteration(), 12);
  EXPECT_EQ(count, 2);
}

TEST(FunctionUpdater, AnEpochThatEndsWithinTheFirstStepIsNoticed) {
  FunctionUpdater updater([](FunctionUpdater& self) {
    for (int i = 0; i < 3; ++i) self.next_batch("words");
  });
  updater.add_iterator("words", SerialIterator(TupleDataset(arange(2)), 1));
  Trainer trainer(std::move(updater), {iterations(1), ""});
  bool fired = false;
  trainer.extend([&](Trainer&) { fired = true; }, {.trigger = epochs(1)});
  trainer.run();
  EXPECT_TRUE(fired);
}

TEST(Predict, GivesARowForEachExampleAndChangesNothing) {
  const TupleDataset data(features(10), classes(10));
  L::Classifier<SmallNet> model;
  model(features(10), classes(10));
  const EvalMode evaluating;
  // The order of a product's sums may depend on its number of rows, so these are the same batches.
  std::vector<Variable> batches;
  for (const int first : {0, 3, 6, 9}) batches.push_back(model.predictor(features(10).slice(0, {first, first + 3})));
  const Values expected = values(F::concat(batches, 0));
  const TrainMode training;
  model.to("native:1");
  const Values state = state_of(model);
  const Generator generator = random::default_generator();
  const Array scores = predict(model, data, {.batch_size = 3});
  EXPECT_EQ(scores.device(), Device());
  EXPECT_TRUE(is_close(values(scores), expected));
  EXPECT_EQ(values(predict(model.predictor, data, {.batch_size = 3, .n_threads = 2})), values(scores));
  EXPECT_EQ(state_of(model), state);
  EXPECT_EQ(random::default_generator(), generator);
}

TEST(Predict, PassesTheFieldsThatTheCallableTakes) {
  const TupleDataset data(floats({1, 2, 3}), floats({10, 20, 30}), labels({0, 0, 0}));
  const auto add = [](const Variable& a, const Variable& b = {}) {
    EXPECT_FALSE(is_training() || is_backprop_enabled());
    return b.defined() ? a + b : a;
  };
  EXPECT_EQ(values(predict(add, data, {.batch_size = 2})), (Values{1, 2, 3}));
  EXPECT_EQ(values(predict(add, data, {.inputs = 2})), (Values{11, 22, 33}));
  EXPECT_EQ(values(predict([](const NamedVariables& in) { return in.at("b"); },
                           DictDataset({{"a", arange(2)}, {"b", arange(4, 6)}}))),
            (Values{4, 5}));
  EXPECT_ERROR(ShapeError, predict([](const Variable& x) { return F::sum(x); }, data), "a row for each");
  EXPECT_ERROR(ValueError, predict(add, data, {.inputs = 4}), "4 inputs");
  EXPECT_ERROR(ValueError, predict(add, SubDataset(data, 0, 0)), "empty");
}

// All that has state, in one run that stops early.
struct Everything {
  explicit Everything(const std::string& out)
      : trainer(make_updater(), {EarlyStoppingTrigger({"score", 2, Goal::minimize, 0, iterations(2)}), out}) {
    using namespace extensions;
    const auto count = [this](int weight) {
      return [this, weight](Trainer& t) { firings = firings * 3 + weight * t.iteration(); };
    };
    trainer.extend(observe_value("score", [](Trainer& t) { return std::abs(t.iteration() - 7); }),
                   {.trigger = iterations(1)});
    trainer.extend(Evaluator(MultithreadIterator(noisy, 4, {.repeat = false, .shuffle = false}), first),
                   {.trigger = iterations(3)});
    trainer.extend(CosineShift("alpha", 10));
    trainer.extend(WarmupShift("alpha", 0, 3));
    trainer.extend(MultistepShift("lr", 0.5, {1, 3}, {.optimizer = "second"}), {.trigger = epochs(1)});
    trainer.extend(count(1), {.trigger = MinValueTrigger("validation/main/loss", iterations(3))});
    trainer.extend(count(2), {.trigger = MaxValueTrigger("second/loss", iterations(2))});
    trainer.extend(count(4), {.trigger = ManualScheduleTrigger({0.5, 2.2}, IntervalTrigger::Unit::epoch)});
    trainer.extend(count(5), {.trigger = OnceTrigger()});
    trainer.extend(PlotReport({"main/loss", "second/loss"}, {.trigger = iterations(2)}));
    trainer.extend(TensorBoard({.trigger = iterations(4)}));
    trainer.extend(DumpGraph());
    trainer.extend(LogReport({.trigger = iterations(3)}));
    trainer.extend(snapshot(), {.trigger = iterations(1)});
  }

  FunctionUpdater make_updater() {
    FunctionUpdater updater([this](FunctionUpdater& self) {
      const Batch a = self.next_batch();
      const Batch b = self.next_batch("balanced");
      self.optimizer("main").update([&] { return first(a[0], a[1]); });
      self.optimizer("second").update([&] { return second(b[0], b[1]); });
      average.soft_update(second, 0.5);
    });
    updater.add_iterator("main", MultithreadIterator(noisy, 4))
        .add_iterator("balanced",
                      SerialIterator(noisy, 3, {.order_sampler = WeightedOrderSampler::balanced(classes(10), 7)}))
        .add_optimizer("main", optimizers::Adam(first))
        .add_optimizer("second", optimizers::MomentumSGD(second))
        .add_state("average", average)
        .add_state("firings", firings);
    return updater;
  }

  auto outcome() {
    trainer.run();
    std::vector<Metrics> rows = dynamic_cast<extensions::LogReport&>(trainer.extension("LogReport")).log();
    for (Metrics& row : rows) row.erase("elapsed_time");
    return std::tuple(trainer.iteration(), state_of(first), state_of(average), firings, rows,
                      read_file(trainer.out() + "/plot.svg"));
  }

  TransformDataset noisy{TupleDataset(features(10), classes(10)),
                         [](const Array& x) { return x + random::normal(x.shape()); }};
  L::Classifier<SmallNet> first;
  L::Classifier<L::Linear> second{L::Linear(3)};
  L::Classifier<L::Linear> average = clone(second);
  std::int64_t firings = 0;
  Trainer trainer;
};

TEST(Resume, EverythingGoesOnFromEachIterationAsInAnUnbrokenRun) {
  const TemporaryFolder folder;
  random::seed(1);
  const auto unbroken = Everything(folder / "unbroken").outcome();
  ASSERT_EQ(std::get<0>(unbroken), 12);
  for (int iteration = 1; iteration <= 12; ++iteration) {
    random::seed(2);
    Everything resumed(folder / std::to_string(iteration));
    load(folder / ("unbroken/snapshot_iter_" + std::to_string(iteration)), resumed.trainer);
    EXPECT_EQ(resumed.outcome(), unbroken) << iteration;
  }
}

TEST(OptimizerEpoch, AStepThatCoversSeveralEpochsCountsThemAll) {
  L::Linear model(1, 1);
  optimizers::SGD optimizer(model);
  StandardUpdater(SerialIterator(TupleDataset(ones({2, 1})), 2), optimizer,
                  [&](const Variable& x) { return F::sum(model(x)); }, {.accumulate = 3})
      .update();
  EXPECT_EQ(optimizer.epoch(), 3);
}

}  // namespace
}  // namespace catena::tests
