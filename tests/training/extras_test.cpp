// The extensions and the updater that fewer programs need.
#include <gmock/gmock.h>

#include <catena/training/parallel_updater.hpp>

#include "support/models.hpp"

namespace catena::tests {
namespace {

struct Classifying {
  explicit Classifying(const std::string& out, std::int64_t steps, const std::vector<Device>& others = {})
      : trainer(make_trainer(out, steps, others)) {}

  Trainer make_trainer(const std::string& out, std::int64_t steps, const std::vector<Device>& others) {
    random::seed(1);
    model.to(Dtype::float64);
    const SerialIterator batches(TupleDataset(features(23).astype(Dtype::float64), classes(23)), 7,
                                 {.repeat = steps > 4});
    optimizers::Adam optimizer(model, {.alpha = 0.05});
    optimizer.loss_scaling({.scale = 8});
    const TrainerOptions options{.stop = iterations(steps), .out = out};
    if (others.empty()) return Trainer(StandardUpdater(batches, optimizer, model), options);
    return Trainer(ParallelUpdater(batches, optimizer, model, others), options);
  }

  L::Classifier<Sequential> model{Sequential(L::Linear(5), F::tanh, L::Linear(3))};
  Trainer trainer;
};

// The last of four batches has two examples, which leaves a device without any.
TEST(ParallelUpdater, EqualsOneDeviceOnTheWholeBatch) {
  for (const int steps : {4, 8}) {
    const auto run = [&](const std::vector<Device>& others) {
      Classifying task("", steps, others);
      Values all;
      task.trainer.extend([&](Trainer& trainer) {
        for (const char* key : {"main/loss", "main/accuracy"})
          all.push_back(trainer.observation().at(key).value.item<double>());
        trainer.iteration() == 1 ? task.model.predictor[0].freeze() : task.model.predictor[0].unfreeze();
      });
      task.trainer.run();
      for (const double value : state_of(task.model)) all.push_back(value);
      return all;
    };
    EXPECT_TRUE(sums_are_close(run({"native:1", "native:2"}), run({}), 1e-10));
  }
}

TEST(ParallelUpdater, RefusesWhatItCannotReplicate) {
  L::Classifier<L::GRU> model(L::GRU(4, 3));
  L::Classifier<L::GRU> other(L::GRU(4, 3));
  const SerialIterator batches(TupleDataset(features(), classes()), 4);
  EXPECT_ERROR(ValueError, ParallelUpdater(batches, optimizers::SGD(model), model, {"native:1"}).update(),
               "recurrent state");
  EXPECT_ERROR(ValueError, ParallelUpdater(batches, optimizers::SGD(model), other, {"native:1"}),
               "not the optimizer's");
}

TEST(MicroAverage, DividesTheSumsOfAPeriodAcrossAResume) {
  const TemporaryFolder folder;
  Values ratios;
  for (const int steps : {5, 6}) {
    Classifying task(folder.path(), steps);
    task.trainer.extend([](Trainer& trainer) { report("hits", 1), report("tries", trainer.iteration()); },
                        {.priority = priority::writer});
    task.trainer.extend(extensions::MicroAverage("hits", "tries", "rate", iterations(3)));
    task.trainer.extend(
        [&](Trainer& trainer) { ratios.push_back(trainer.observation().at("rate").value.item<double>()); },
        {.trigger = iterations(3)});
    task.trainer.extend(extensions::snapshot(), {.trigger = iterations(5)});
    resume(task.trainer);
    task.trainer.run();
  }
  EXPECT_TRUE(is_close(ratios, {3.0 / 6, 3.0 / 15}));
}

TEST(VariableStatisticsPlot, DrawsValuesAndGradientsAndKeepsFewPoints) {
  const TemporaryFolder folder;
  Weights watched(floats({1, 2, 3, 10}));
  watched.w.set_grad(floats({-4, -4, 4, 4}));
  for (const int steps : {5, 9}) {
    Classifying task(folder.path(), steps);
    task.trainer.extend(extensions::VariableStatisticsPlot(watched, {.percentiles = {50}, .max_sample_size = 4}),
                        {.trigger = iterations(1)});
    task.trainer.extend(extensions::snapshot({.filename = "last.npz"}), {.trigger = iterations(1)});
    resume(task.trainer);
    task.trainer.run();
  }
  const std::string svg = read_file(folder / "statistics.svg");
  for (const char* legend : {">mean (4)<", ">percentile 50 (2.5)<", ">mean (0)<", ">std (4)<"})
    EXPECT_THAT(svg, testing::HasSubstr(legend));
  const Array rows = load_arrays(folder / "last.npz").at("extensions/VariableStatisticsPlot/_rows");
  EXPECT_EQ(values(rows[{Slice{}, 0}]), (Values{1, 7, 9}));
}

TEST(BackgroundSnapshot, WritesWhatAPlainOneDoes) {
  const TemporaryFolder folder;
  Classifying task(folder.path(), 9);
  for (const bool background : {true, false}) {
    task.trainer.extend(extensions::snapshot_object(task.model, background ? "later_{iteration}" : "now_{iteration}",
                                                    {.keep = 4, .background = background}),
                        {.trigger = iterations(1)});
  }
  task.trainer.extend(
      [&](Trainer&) {
        for (const Parameter& param : task.model.params()) param.array() += 1;
      },
      {.priority = -1000});
  task.trainer.run();
  EXPECT_FALSE(std::filesystem::exists(folder / "later_5"));
  for (const std::string step : {"6", "7", "8", "9"})
    EXPECT_EQ(read_file(folder / ("later_" + step)), read_file(folder / ("now_" + step)));
}

TEST(BackgroundSnapshot, AFailedWriteEndsTheTraining) {
  for (const int every : {2, 6}) {
    const TemporaryFolder folder;
    write_file(folder / "taken", "");
    Classifying task(folder.path(), 6);
    task.trainer.extend(extensions::snapshot({.filename = "taken/{iteration}", .background = true}),
                        {.trigger = iterations(every)});
    EXPECT_ERROR(FileError, task.trainer.run(), "taken");
    EXPECT_EQ(task.trainer.iteration(), every == 2 ? 4 : 6);
  }
}

// tests/interop/check_pictures.py opens the file in TensorBoard.
TEST(ForPictureTools, HistogramsAndImages) {
  const OutputFolder folder;
  Classifying task(folder / "board", 5);
  const auto& board = task.trainer.extend(extensions::TensorBoard({.trigger = iterations(5), .histograms = true}));
  EXPECT_ERROR(ValueError, board.add_histogram(task.trainer, "early", ones({1})), "before the trainer started");
  task.trainer.extend(
      [&](Trainer& trainer) {
        board.add_histogram(trainer, "numbers", floats({0, 0, 1.5, 3, NAN, INFINITY}));
        board.add_image(trainer, "ramp", arange(6, Dtype::float32).reshape({2, 3}) / 5);
      },
      {.trigger = iterations(4)});
  task.trainer.run();
  const std::string events =
      read_file(std::filesystem::directory_iterator(folder / "board/tensorboard")->path().string());
  for (const char* part : {"main/predictor/0/W/data", "main/predictor/1/b/grad", "numbers", "\x89PNG"})
    EXPECT_THAT(events, testing::HasSubstr(part));
}

}  // namespace
}  // namespace catena::tests
