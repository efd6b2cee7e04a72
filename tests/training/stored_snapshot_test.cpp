// The files in fixtures/version_1 were written by the first release, at iteration 5 of this run. Every later release
// has to open them, so neither they nor this run may change.
#include "support/support.hpp"

namespace catena::tests {
namespace {

struct StoredNet : Chain {
  StoredNet() { out.W = embed.W; }

  L::EmbedID embed{4, 3};
  Sequential body{
      L::Linear(3, {.nobias = true}), L::BatchNormalization(), F::tanh, L::Linear(3), F::tanh, L::Linear(3)};
  L::Linear out{3, 4};
  L::Linear unused{2};
  Array half = full({2}, 1.5, Dtype::bfloat16);
  CATENA_MEMBERS(embed, body, out, unused, half)

  Variable forward(const Variable& words) { return out(F::dropout(body(embed(words)), 0.25)); }
};

struct StoredRun {
  explicit StoredRun(const std::string& out)
      : trainer(StandardUpdater(SerialIterator(data, 4), optimizer, model), {iterations(9), out}) {
    optimizer.loss_scaling();
    trainer.extend(extensions::Evaluator(SerialIterator(data, 3, {.repeat = false}), model));
    trainer.extend(extensions::ExponentialShift("alpha", 0.5), {.trigger = iterations(2)});
    log = &trainer.extend(extensions::LogReport({.trigger = iterations(3)})).log();
    trainer.extend(extensions::snapshot(), {.trigger = iterations(5)});
  }

  Values losses() const {
    Values all;
    for (const Metrics& row : *log) all.push_back(row.at("main/loss"));
    return all;
  }

  TupleDataset data{labels({0, 1, 2, 3, 0, 1, 2, 3, 1, 2}), labels({1, 2, 3, 0, 1, 2, 3, 0, 2, 3})};
  L::Classifier<StoredNet> model;
  optimizers::Adam optimizer{model, {.alpha = 0.1}};
  Trainer trainer;
  const std::vector<Metrics>* log = nullptr;
};

class Version1 : public testing::TestWithParam<std::string> {};

TEST_P(Version1, ASnapshotOpensWholeAndGoesOnAsTheUnbrokenRunDid) {
  if (GetParam() == "h5" && !has_hdf5()) SKIP_WITHOUT("hdf5", "HDF5 is missing");
  const TemporaryFolder folder;
  random::seed(99);
  StoredRun run(folder.path());
  const LoadReport report = load(test_file("training/fixtures/version_1/snapshot." + GetParam()), run.trainer);
  EXPECT_TRUE(report.skipped.empty());
  EXPECT_EQ(run.trainer.iteration(), 5);
  EXPECT_EQ(run.optimizer.hyperparam("alpha"), 0.025);
  EXPECT_EQ(run.optimizer.loss_scale(), 32);
  EXPECT_FALSE(run.model.predictor.unused.W.is_initialized());
  run.trainer.run();
  const auto expected = load_arrays(test_file("training/fixtures/version_1/unbroken.npz"));
  EXPECT_TRUE(is_close(state_of(run.model), values(expected.at("state")), 1e-4));
  EXPECT_TRUE(is_close(run.losses(), values(expected.at("losses")), 1e-4));
}

INSTANTIATE_TEST_SUITE_P(Stored, Version1, testing::Values("npz", "safetensors", "h5"),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace catena::tests
