// Times a step of ResNet-20 on a batch of 64 that the ranks divide, and counts what a rank sends in it.
#include <catena/distributed.hpp>
#include <chrono>
#include <cstdio>

#include "models/resnet.hpp"

using namespace catena;

int main(int argc, char** argv) try {
  constexpr int warm_up = 5;
  constexpr int timed = 20;
  const distributed::Communicator ranks;
  set_num_threads(1);
  random::seed(0);
  const TupleDataset data(random::normal({64, 3, 32, 32}), random::randint(0, 10, {64}));
  L::Classifier<examples::ResNet20> model;
  if (argc > 1 && std::string_view(argv[1]) == "--shared-statistics")
    distributed::synchronize_batch_normalization(model, ranks);
  distributed::MultiNodeOptimizer optimizer(optimizers::MomentumSGD(model), ranks);
  optimizer.add_hook(optimizers::WeightDecay(1e-4));

  Trainer trainer(StandardUpdater(distributed::shard(SerialIterator(data, 64), ranks), optimizer, model),
                  {.stop = iterations(warm_up + timed), .out = ""});
  double start = 0;
  distributed::Traffic before;
  trainer.extend([&](Trainer& running) {
    const distributed::Traffic now = ranks.traffic();
    if (running.iteration() == warm_up) std::tie(start, before) = std::pair(running.elapsed_time(), now);
    if (running.iteration() < warm_up + timed || ranks.rank() != 0) return;
    std::printf("%.1f %ld %ld\n", (running.elapsed_time() - start) * 1000 / timed,
                (now.messages - before.messages) / timed, (now.bytes - before.bytes) / timed);
  });
  trainer.run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "catena-bench-ranks: %s\n", error.what());
  return 1;
}
