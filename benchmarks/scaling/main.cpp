// Shows how time and memory grow with the depth of a graph, the size of a dataset, the threads and the steps.
#include <CLI/CLI.hpp>
#include <catena/catena.hpp>
#include <cstdio>
#include <iostream>

#include "../resident_memory.hpp"
#include "../timing.hpp"
#include "../workloads.hpp"
#include "models/mnist.hpp"

namespace {

using namespace catena;
using Task = std::function<void()>;

void compare(const std::string& what, const Task& base, const Task& changed) {
  std::vector<double> ratios(7);
  std::ranges::generate(ratios, [&] { return bench::mean_ms(changed, 200) / bench::mean_ms(base, 200); });
  std::printf("| %s | %.2fx the time |\n", what.c_str(), bench::median(ratios));
}

Task graph_of_depth(int depth) {
  return [depth, w = Parameter(random::uniform({16}))] {
    Variable h = w;
    for (int i = 0; i < depth / 3; ++i) h = F::tanh(h * w + w);
    F::sum(h).backward();
  };
}

Task epoch_over(std::int64_t size) {
  return [examples = TupleDataset(random::normal({size, 32}), random::randint(0, 4, {size}))] {
    L::Classifier model(examples::make_mlp(64, 4));
    Trainer trainer(StandardUpdater(SerialIterator(examples, 32), optimizers::Adam(model), model), {.stop = epochs(1)});
    trainer.run();
  };
}

Task sparse_step_on(std::int64_t rows) {
  const auto table = std::make_shared<L::EmbedID>(L::EmbedID(rows, 64, {.sparse = true}));
  return [table, rows, optimizer = optimizers::Adam(*table)]() mutable {
    optimizer.update([&] { return F::sum(F::square((*table)(random::randint(0, rows, {512})))); });
  };
}

bench::Workload workload_named(const std::string& name) {
  const std::vector<bench::NamedWorkload> all = bench::workloads();
  return std::ranges::find(all, name, &bench::NamedWorkload::name)->make(Device());
}

void compare_threads(const std::string& name, int factor) {
  const int cores = get_num_threads();
  const auto steps_on = [workload = workload_named(name)](int threads) {
    return [=] {
      set_num_threads(threads);
      workload.step();
    };
  };
  compare("`" + name + "` with " + std::to_string(factor) + " threads for each core", steps_on(cores),
          steps_on(factor * cores));
  set_num_threads(cores);
}

void watch_memory(const std::string& what, const Task& step, int steps) {
  for (int i = 0; i < steps / 10; ++i) step();
  const double early = bench::resident_mb("VmRSS:");
  for (int i = steps / 10; i < steps; ++i) step();
  std::printf("| %s, from step %d to %d | %.1f MB to %.1f MB |\n", what.c_str(), steps / 10, steps, early,
              bench::resident_mb("VmRSS:"));
  Device().free_cached_memory();
}

Task steps_of_varying_batches() {
  const auto model = std::make_shared<Sequential>(examples::ConvBlock(16), examples::ConvBlock(16), L::Linear(10));
  return [model, optimizer = optimizers::Adam(*model), x = random::normal({64, 1, 8, 8}),
          t = random::randint(0, 10, {64})]() mutable {
    const Slice batch{0, random::randint(2, 65, {}).item<std::int64_t>()};
    optimizer.update([&] { return F::softmax_cross_entropy((*model)(x[batch]), t[batch]); });
  };
}

}  // namespace

int main(int argc, char** argv) try {
  int steps = 100'000;
  CLI::App app("Shows how time and memory grow.");
  app.add_option("--steps", steps, "How long memory is watched")->check(CLI::PositiveNumber)->capture_default_str();
  CLI11_PARSE(app, argc, argv);

  std::puts("| Change | Cost |\n|---|---:|");
  watch_memory("`tiny_mlp`", workload_named("tiny_mlp").step, steps);
  watch_memory("A small convolutional network on batches of 2 to 64", steps_of_varying_batches(), steps);
  compare("A graph of 10,000 operations instead of 1,000", graph_of_depth(1'000), graph_of_depth(10'000));
  compare("A graph of 1,000,000 operations instead of 100,000", graph_of_depth(100'000), graph_of_depth(1'000'000));
  compare("An epoch of 200,000 examples instead of 20,000", epoch_over(20'000), epoch_over(200'000));
  compare("A sparse embedding of 1,000,000 rows instead of 10,000", sparse_step_on(10'000), sparse_step_on(1'000'000));
  for (const int factor : {2, 8}) compare_threads("cnn", factor);
  compare_threads("lstm", 8);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "catena-bench-scaling: " << error.what() << '\n';
  return 1;
}
