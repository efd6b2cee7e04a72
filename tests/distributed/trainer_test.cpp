#include <filesystem>

#include "distributed/ranks.hpp"

namespace catena::tests {
namespace {

struct Setting {
  bool is_distributed = true;
  int accumulate = 1;
  bool has_dropout = false;
  bool shares_statistics = true;
  bool repeats = true;
  std::int64_t steps = 9;
  std::string out = {};
  bool shards_state = false;
};

// 31 examples in batches of 10 give uneven parts, and at the end of a pass a batch of one.
class Experiment {
 public:
  explicit Experiment(const Setting& setting) {
    const distributed::Communicator ranks;
    random::seed(3);
    const TupleDataset data(features(31).astype(Dtype::float64), classes(31));
    model.predictor.append(L::Linear(5, {.nobias = true}));
    if (setting.repeats) model.predictor.append(L::BatchNormalization());
    model.predictor.append([ratio = setting.has_dropout ? 0.25 : 0](const Variable& h) {
      return ratio > 0 ? F::dropout(F::tanh(h), ratio) : F::tanh(h);
    });
    model.predictor.append(L::Linear(3));
    model.to(tested_device(), Dtype::float64);

    optimizers::Adam optimizer(model, {.alpha = 0.05});
    optimizer.add_hook(optimizers::GradientClipping(0.5));
    const auto divided = [&](auto all) {
      return setting.is_distributed ? distributed::shard(std::move(all), ranks) : all;
    };
    if (setting.is_distributed)
      const distributed::MultiNodeOptimizer shared(optimizer, ranks, {64, setting.shards_state});
    if (setting.is_distributed && setting.shares_statistics) distributed::synchronize_batch_normalization(model, ranks);

    trainer =
        std::make_unique<Trainer>(StandardUpdater(divided(MultithreadIterator(data, 10, {.repeat = setting.repeats})),
                                                  optimizer, model, {.accumulate = setting.accumulate}),
                                  TrainerOptions{.stop = iterations(setting.steps), .out = setting.out});
    trainer->extend(extensions::Evaluator(divided(SerialIterator(data, 10, {.repeat = false})), model),
                    {.trigger = iterations(2)});
    log = &trainer->extend(
        extensions::LogReport({.trigger = iterations(2), .filename = setting.out.empty() ? "" : "log"}));
    if (!setting.out.empty()) trainer->extend(extensions::snapshot(), {.trigger = iterations(5)});
  }

  /// The weights, the statistics and the log.
  Values finish() {
    trainer->run();
    Values all = state_of(model);
    for (const Metrics& row : log->log()) {
      for (const char* key : {"epoch", "main/loss", "validation/main/loss"}) all.push_back(row.at(key));
    }
    return all;
  }

  L::Classifier<Sequential> model;
  std::unique_ptr<Trainer> trainer;
  const extensions::LogReport* log;
};

TEST_F(Distributed, TrainingMatchesOneProcessOnTheWholeBatch) {
  for (Setting setting : {Setting{}, {.accumulate = 2}, {.repeats = false, .steps = 4}}) {
    const Values together = Experiment(setting).finish();
    setting.is_distributed = false;
    EXPECT_TRUE(sums_are_close(together, Experiment(setting).finish(), 1e-11)) << setting.accumulate << setting.repeats;
    EXPECT_TRUE(is_same_everywhere(together));
  }
}

TEST_F(Distributed, WithoutSharedStatisticsItDoesNot) {
  const Values apart = Experiment({.shares_statistics = false}).finish();
  EXPECT_FALSE(sums_are_close(apart, Experiment({.is_distributed = false}).finish(), 1e-3));
  EXPECT_TRUE(is_same_everywhere(apart));
}

// Each rank has a folder of its own, as on machines without a common one.
TEST_F(Distributed, OnlyRankZeroWritesAndTheJobResumesExactly) {
  for (const bool shares_statistics : {false, true}) {
    const TemporaryFolder folder;
    Setting setting{.has_dropout = true, .shares_statistics = shares_statistics, .out = folder / "unbroken"};
    const Values unbroken = Experiment(setting).finish();
    EXPECT_EQ(std::filesystem::exists(folder / "unbroken"), rank == 0);

    Experiment resumed(setting);
    random::seed(77);
    EXPECT_TRUE(resume(*resumed.trainer).value_or("").ends_with("snapshot_iter_5"));
    EXPECT_EQ(resumed.trainer->iteration(), 5);
    EXPECT_EQ(resumed.finish(), unbroken);

    setting.out = folder / "empty";
    EXPECT_FALSE(resume(*Experiment(setting).trainer));
  }
}

TEST_F(Distributed, OneProcessGoesOnFromTheJobsSnapshot) {
  const TemporaryFolder folder;
  const Values together = Experiment({.out = folder.path()}).finish();
  if (rank != 0) return;
  Experiment alone({.is_distributed = false, .out = folder.path()});
  ASSERT_TRUE(resume(*alone.trainer));
  EXPECT_TRUE(sums_are_close(alone.finish(), together, 1e-11));
}

TEST_F(Distributed, ShardedStateChangesNeitherTheResultNorTheSnapshot) {
  const TemporaryFolder folder;
  Setting setting{.has_dropout = true, .out = folder / "plain"};
  const Values plain = Experiment(setting).finish();
  setting.shards_state = true;
  setting.out = folder / "sharded";
  EXPECT_EQ(Experiment(setting).finish(), plain);
  Experiment resumed(setting);
  ASSERT_TRUE(resume(*resumed.trainer));
  EXPECT_EQ(resumed.finish(), plain);
  if (rank != 0) return;
  const auto stored = [&](const std::string& run) {
    std::map<std::string, Values> entries;
    for (const auto& [key, array] : load_arrays(folder / (run + "/snapshot_iter_5"), {.path = "updater"}))
      entries[key] = values(array);
    return entries;
  };
  EXPECT_EQ(stored("sharded"), stored("plain"));
}

TEST_F(Distributed, EachRankKeepsOnlyItsShardAndCannotSaveIt) {
  const TemporaryFolder folder;
  SmallNet net;
  distributed::MultiNodeOptimizer optimizer(optimizers::Adam(net), ranks, {.shard_state = true});
  step(optimizer, net);
  step(optimizer, net);
  const auto steps = [&] {
    Values each;
    for (const Parameter& param : net.params()) each.push_back(static_cast<double>(optimizer.rule(param).t()));
    return each;
  };
  EXPECT_EQ(values(ranks.allreduce(make_array(steps()))), Values(6, 2));
  EXPECT_GT(std::ranges::count(steps(), 2), 0);
  EXPECT_ERROR(ValueError, save(folder / "part.npz", optimizer), "gather_state");
  EXPECT_ERROR(ValueError, ranks.broadcast(optimizer), "gather_state");
  optimizer.gather_state();
  if (rank != 0) return;
  EXPECT_EQ(steps(), Values(6, 2));
  save(folder / "whole.npz", optimizer);
}

// A batch of 7 gives the ranks different numbers of rows.
TEST_F(Distributed, ASnapshotHoldsTheRecurrentStateOfTheWholeBatch) {
  const TemporaryFolder folder;
  const auto run = [&](bool is_distributed, bool resumes) {
    random::seed(4);
    L::Classifier<L::LSTM> model(L::LSTM(4, 3));
    const optimizers::SGD optimizer(model, {.lr = 0.5});
    SerialIterator batches(TupleDataset(features(14), classes(14)), 7);
    if (is_distributed) const distributed::MultiNodeOptimizer shared(optimizer, ranks);
    Trainer trainer(StandardUpdater(is_distributed ? distributed::shard(batches, ranks) : batches, optimizer, model),
                    {.stop = iterations(5), .out = folder.path()});
    trainer.extend([&](Trainer&) { model.predictor.h.unchain_backward(); });
    trainer.extend(extensions::snapshot(), {.trigger = iterations(3)});
    EXPECT_EQ(resume(trainer).has_value(), resumes);
    trainer.run();
    return state_of(model);
  };
  const Values unbroken = run(true, false);
  EXPECT_EQ(run(true, true), unbroken);
  EXPECT_TRUE(rank != 0 || sums_are_close(run(false, true), unbroken, 1e-5));
}

TEST_F(Distributed, AStopOnOneRankStopsAllAndTheirClocksAgree) {
  const TemporaryFolder folder;
  Experiment experiment({.out = folder.path()});
  Values times;
  experiment.trainer->extend([&](Trainer& trainer) {
    times.push_back(trainer.elapsed_time());
    if (rank == 1 && trainer.iteration() == 3) trainer.stop();
  });
  experiment.finish();
  EXPECT_TRUE(experiment.trainer->is_stopped() && experiment.trainer->iteration() == 3);
  EXPECT_EQ(std::filesystem::exists(folder / "snapshot_iter_3"), rank == 0);
  EXPECT_TRUE(is_same_everywhere(times));
}

TEST_F(Distributed, ShardsCoverEachBatchOnceInRankZerosOrder) {
  const TupleDataset numbers(arange(11));
  random::seed(0);
  SerialIterator whole(numbers, 4);
  random::seed(static_cast<std::uint64_t>(rank));
  SerialIterator part = distributed::shard(SerialIterator(numbers, 4), ranks);
  for (int i = 0; i < 7; ++i) {
    Values joined;
    for (const Array& theirs : ranks.allgather(concat_examples(part.next())[0]))
      std::ranges::copy(values(theirs), std::back_inserter(joined));
    EXPECT_EQ(joined, values(concat_examples(whole.next())[0]));
  }
}

TEST_F(Distributed, DataThatCannotBeKeptInStepIsRefused) {
  const TupleDataset own(features(8 + rank), classes(8 + rank));
  EXPECT_ERROR(ValueError, distributed::shard(SerialIterator(own, 4), ranks), "rank 0 has 8 examples", "rank 1 has 9");
  EXPECT_ERROR(ValueError, distributed::shard(SerialIterator(TupleDataset(features()), 1), ranks), "a batch of 1");
  L::Classifier<SmallNet> model;
  const distributed::MultiNodeOptimizer optimizer(optimizers::SGD(model), ranks);
  Trainer trainer(StandardUpdater(SerialIterator(own, 4), optimizer, model), {.out = ""});
  EXPECT_ERROR(ValueError, trainer.run(), "rank 0 is at epoch 0.5", "distributed::shard");
}

}  // namespace
}  // namespace catena::tests
