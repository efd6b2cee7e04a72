#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>

#include "optimizers/cases.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

// Ten examples in batches of four: epochs end at iterations 3, 5, 8 and 10, and the rate halves at 4 and 8.
struct Experiment {
  Experiment(const MakeOptimizer& make, const char* rate, std::int64_t stop, const std::string& out)
      : optimizer(make(model)),
        trainer(StandardUpdater(SerialIterator(data, 4), optimizer, model), {.stop = iterations(stop), .out = out}) {
    trainer.extend(extensions::Evaluator(SerialIterator(data, 3, {.repeat = false}), model));
    trainer.extend(extensions::ExponentialShift(rate, 0.5), {.trigger = iterations(4)});
    trainer.extend([this, rate](Trainer&) { report("rate", optimizer.hyperparam(rate)); },
                   {.priority = priority::editor});
    log = &trainer.extend(extensions::LogReport()).log();
  }

  std::vector<Metrics> rows() const {
    std::vector<Metrics> timeless = *log;
    for (Metrics& row : timeless) row.erase("elapsed_time");
    return timeless;
  }

  TupleDataset data{features(10), classes(10)};
  L::Classifier<SmallNet> model;
  Optimizer optimizer;
  Trainer trainer;
  const std::vector<Metrics>* log = nullptr;
};

// In a process of its own, so that nothing but the file can carry state over.
void train_and_save(const MakeOptimizer& make, const char* rate, std::int64_t steps, const TemporaryFolder& folder) {
  const auto train = [&] {
    random::seed(1);
    Experiment first(make, rate, 10, folder.path());
    first.trainer.extend(
        [&](Trainer& trainer) { save(folder / "snapshot.npz", trainer); },
        {.trigger = [&](Trainer& trainer) { return trainer.iteration() == steps; }, .priority = -100, .name = "saver"});
    first.trainer.run();
  };
#ifdef _WIN32
  train();
#else
  const pid_t child = fork();
  if (child == 0) train(), _exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  ASSERT_EQ(status, 0);
#endif
}

void expect_exact_resume(const MakeOptimizer& make, const char* rate) {
  const TemporaryFolder folder;
  random::seed(1);
  Experiment unbroken(make, rate, 10, folder / "unbroken");
  unbroken.trainer.run();
  ASSERT_EQ(unbroken.rows().size(), 4U);

  for (std::int64_t steps = 1; steps <= 10; ++steps) {
    SCOPED_TRACE(steps);
    train_and_save(make, rate, steps, folder);
    random::seed(2);
    Experiment resumed(make, rate, 10, folder.path());
    load(folder / "snapshot.npz", resumed.trainer);
    EXPECT_EQ(resumed.trainer.iteration(), steps);
    resumed.trainer.run();
    EXPECT_EQ(state_of(resumed.model), state_of(unbroken.model));
    EXPECT_EQ(resumed.rows(), unbroken.rows());
    EXPECT_EQ(std::ranges::count(read_file(folder / "log.jsonl"), '\n'), 4);
  }
}

class Resume : public testing::TestWithParam<std::string> {};

TEST_P(Resume, IsExact) {
  const OptimizerCase& row = optimizer_cases().at(GetParam());
  expect_exact_resume(row.make, row.scheduled);
}

INSTANTIATE_TEST_SUITE_P(EachOptimizer, Resume, testing::ValuesIn(optimizer_case_names()),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace catena::tests
