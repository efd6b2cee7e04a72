#include <cmath>
#include <sstream>

#include "support/models.hpp"

namespace catena::tests {
namespace {

using Counts = std::vector<std::int64_t>;

// One weight that every step lowers by the learning rate, on five examples in batches of two.
class Training : public testing::Test {
 protected:
  StandardUpdater updater() {
    return {SerialIterator(TupleDataset(arange(5.0)), 2, {.shuffle = false}), optimizer_,
            [this](const Batch&) { return F::sum(model_.w); }};
  }
  TrainerOptions until(Trigger stop) const { return {std::move(stop), folder_.path()}; }

  const TemporaryFolder folder_;
  Weights model_{make_array<double>({0})};
  optimizers::SGD optimizer_{model_, {.lr = 1}};
};

TEST_F(Training, TriggersFireOncePerPeriod) {
  Trainer trainer(updater(), until(epochs(3)));
  std::array<Counts, 4> fired;
  for (std::size_t i = 0;
       const Trigger& trigger : std::vector<Trigger>{epochs(1), epochs(0.5), iterations(3), epochs(1.2)}) {
    trainer.extend([&list = fired.at(i++)](Trainer& t) { list.push_back(t.iteration()); }, {.trigger = trigger});
  }
  trainer.run();
  EXPECT_EQ(fired, (std::array<Counts, 4>{Counts{3, 5, 8}, {2, 3, 4, 5, 7, 8}, {3, 6}, {3, 6}}));
  EXPECT_EQ(optimizer_.epoch(), 3);
  EXPECT_ERROR(ValueError, trainer.run(), "only once");
  EXPECT_ERROR(ValueError, epochs(0), "positive");
}

TEST_F(Training, ExtensionsRunByPriorityAndGetDistinctNames) {
  Trainer trainer(updater(), until([](Trainer& t) { return t.iteration() == 1; }));
  std::string order;
  trainer.extend([&](Trainer&) { order += 'a'; });
  EXPECT_EQ(trainer.extend([&](Trainer&) { order += 'b'; }).name(), "function_1");
  trainer.extend([&](Trainer&) { order += 'c'; }, {.priority = priority::writer});
  EXPECT_ERROR(ValueError, trainer.extend([](Trainer&) {}, {.name = "training"}), "reserved");
  trainer.run();
  EXPECT_EQ(order, "cab");
}

struct Witness : Extension {
  void operator()(Trainer& /*trainer*/) override { throw std::runtime_error("first"); }
  void on_error(Trainer& /*trainer*/, const std::exception& error) override { seen += error.what(); }
  void finalize(Trainer& /*trainer*/) override {
    seen += ", finalized";
    throw std::logic_error("second");
  }

  std::string seen;
};

TEST_F(Training, AnErrorReachesEveryExtensionAndThenTheCaller) {
  Trainer trainer(updater(), until(epochs(1)));
  const Witness& one = trainer.extend(Witness());
  const Witness& two = trainer.extend(Witness());
  EXPECT_ERROR(std::runtime_error, trainer.run(), "first");
  EXPECT_EQ(one.seen, "first, finalized");
  EXPECT_EQ(two.seen, "first, finalized");
  EXPECT_EQ(two.name(), "Witness_1");
}

TEST_F(Training, LogsAndPrintsMeans) {
  Trainer trainer(updater(), until(epochs(2)));
  std::ostringstream table;
  trainer.extend(extensions::PrintReport({"epoch", "main/loss", "absent", "odd \"key\""}, {.out = &table}));
  trainer.extend(extensions::LogReport());
  trainer.extend([](Trainer& t) { report("odd \"key\"", t.epoch() == 2 ? NAN : 0.5F); },
                 {.priority = priority::writer});
  trainer.run();
  EXPECT_EQ(table.str(),
            "epoch        main/loss    absent       odd \"key\"\n"
            "1            -1                        0.5\n"
            "2            -3.5                      nan\n");
  const std::string log = read_file(folder_ / "log.jsonl");
  EXPECT_TRUE(log.starts_with("{\"elapsed_time\":"));
  EXPECT_NE(log.find(R"(,"epoch":1,"iteration":3,"main/loss":-1.0,"odd \"key\"":0.5})"
                     "\n{"),
            std::string::npos)
      << log;
  EXPECT_TRUE(log.ends_with(R"(,"epoch":2,"iteration":5,"main/loss":-3.5,"odd \"key\"":"NaN"})"
                            "\n"))
      << log;
}

TEST_F(Training, MisplacedExtensionsFailBeforeTheFirstStep) {
  Trainer printing(updater(), until(epochs(1)));
  printing.extend(extensions::PrintReport({"epoch", "main/loss"}));
  EXPECT_ERROR(IndexError, printing.run(), "no extension 'LogReport'");
  Trainer shifting(updater(), until(epochs(1)));
  shifting.extend(extensions::ExponentialShift("alpha", 0.5));
  EXPECT_ERROR(ValueError, shifting.run(), "no hyperparameter 'alpha'", "lr");
  Trainer logging(updater(), until(epochs(1)));
  logging.extend(extensions::LogReport({.filename = "no/such/folder"}));
  EXPECT_ERROR(FileError, logging.run(), "no/such/folder");
  EXPECT_EQ(optimizer_.t(), 0);
}

TEST_F(Training, ExponentialShiftStartsAtInitAndStopsAtTarget) {
  Trainer trainer(updater(), until(iterations(5)));
  trainer.extend(extensions::ExponentialShift("lr", 0.5, {.init = 8, .target = 1.5}));
  trainer.run();
  EXPECT_EQ(values(model_.w), Values{-(8 + 4 + 2 + 1.5 + 1.5)});
}

TEST_F(Training, ProgressBarShowsRateAndTimeLeft) {
  Trainer trainer(updater(), until(iterations(4)));
  std::ostringstream out;
  trainer.extend(extensions::ProgressBar({.interval_seconds = 0, .out = &out}));
  trainer.run();
  EXPECT_NE(out.str().find("[#####...............]  25.0%  epoch 0.40, "), std::string::npos) << out.str();
  EXPECT_TRUE(out.str().ends_with(" iter/s, 0:00:00 left\r\x1b[K")) << out.str();
}

TEST_F(Training, ProgressBarIsQuietOffATerminal) {
  Trainer trainer(updater(), until(iterations(4)));
  trainer.extend(extensions::ProgressBar({.interval_seconds = 0}));
  testing::internal::CaptureStderr();
  trainer.run();
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(StandardUpdater, SendsBatchesToWhereTheModelIsNow) {
  L::Classifier<SmallNet> model;
  const optimizers::SGD optimizer(model);
  StandardUpdater updater(SerialIterator(TupleDataset(features(), classes()), 6, {.repeat = false}), optimizer, model);
  L::Classifier<SmallNet> moved = std::move(model);
  moved.to("native:1");
  moved.predictor.l1 = L::Linear(5);
  updater.update();
  EXPECT_EQ(moved.loss.device(), get_device("native:1"));
  EXPECT_ERROR(ValueError, updater.update(), "iterator has ended");
}

TEST(StandardUpdater, TakesAConverterAndNamedFields) {
  const Dataset named(2, [](std::int64_t i) { return std::map<std::string, Field>{{"x", ones({i + 1})}, {"t", i}}; });
  L::Classifier model(L::Linear(2), {.label_key = "t"});
  const Converter pad = [](const std::vector<Example>& examples, const Device& device) {
    return concat_examples(examples, {.device = device, .padding = 0});
  };
  StandardUpdater(SerialIterator(named, 2), optimizers::SGD(model), model, {.converter = pad}).update();
  EXPECT_EQ(model.predictor.W.shape(), Shape(2, 2));
}

Metrics evaluate(L::Classifier<SmallNet>& model, const Array& t, std::int64_t batch_size) {
  return extensions::Evaluator(SerialIterator(TupleDataset(features(5), t), batch_size, {.repeat = false}), model)
      .evaluate();
}

TEST(Evaluator, TheBatchSizeDoesNotMatter) {
  L::Classifier<SmallNet> model;
  model(features(), classes());
  const Values before = state_of(model);
  for (const Array& t : {classes(5), labels({-1, -1, 2, -1, 0})}) {
    const EvalMode evaluating;
    const Variable y = model.predictor(features(5));
    const Values wanted{values(F::softmax_cross_entropy(y, t))[0], values(F::accuracy(y, t))[0]};
    const TrainMode training;
    for (const std::int64_t batch_size : {1, 2, 3, 5}) {
      const Metrics means = evaluate(model, t, batch_size);
      EXPECT_TRUE(is_close({means.at("main/loss"), means.at("main/accuracy")}, wanted)) << batch_size;
    }
  }
  EXPECT_EQ(state_of(model), before);
  EXPECT_FALSE(model.loss.requires_grad());
}

TEST(Evaluator, TakesItsOwnFunction) {
  SmallNet net;
  const TupleDataset data(arange(5.0));
  extensions::Evaluator evaluator(SerialIterator(data, 3, {.repeat = false}), net,
                                  [&](const Variable& x) { report("mean", F::mean(x).array(), &net.l1); });
  EXPECT_TRUE(is_close({evaluator.evaluate().at("main/l1/mean")}, {2}));
  EXPECT_ERROR(ValueError, extensions::Evaluator(SerialIterator(data, 3), net), ".repeat = false");
}

}  // namespace
}  // namespace catena::tests
