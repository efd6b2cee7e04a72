// Trains for 40 steps, from a snapshot if there is one, and prints the first step and a sum of the weights. The
// arguments are the start of each rank's folder name, and a step at which to wait for the file "go". An error also goes
// to the file "error" in that folder.
#include <catena/distributed.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

using namespace catena;

namespace {

void train(const distributed::Communicator& ranks, const std::string& folder, int pause) {
  random::seed(1);
  const TupleDataset data(random::normal({60, 4}), random::randint(0, 3, {60}));
  L::Classifier<L::GRU> model(L::GRU(4, 3));
  const distributed::MultiNodeOptimizer optimizer(optimizers::Adam(model), ranks, {.shard_state = true});
  Trainer trainer(StandardUpdater(distributed::shard(SerialIterator(data, 6), ranks), optimizer, model),
                  {.stop = iterations(40), .out = folder});
  trainer.extend(extensions::snapshot({.background = true}), {.trigger = iterations(10)});
  trainer.extend([&](Trainer& running) {
    model.predictor.h.unchain_backward();
    if (running.iteration() != pause) return;
    ranks.barrier();
    std::ofstream(folder + "/waiting").put('\n');
    while (!std::filesystem::exists("go")) std::this_thread::sleep_for(std::chrono::milliseconds(10));
    ranks.set_timeout(3);
  });
  resume(trainer);
  const std::int64_t first = trainer.iteration();
  trainer.run();
  double sum = 0;
  for (const Parameter& param : model.params()) sum += F::sum(F::cast(param, Dtype::float64)).item<double>();
  std::cout << first << ' ' << std::hexfloat << sum << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::string folder;
  try {
    const distributed::Communicator ranks;
    folder = std::string(argv[1]) + '.' + std::to_string(ranks.rank());
    std::filesystem::create_directories(folder);
    train(ranks, folder, std::stoi(argv[2]));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    std::ofstream(folder + "/error") << error.what() << '\n';
    return 1;
  }
}
