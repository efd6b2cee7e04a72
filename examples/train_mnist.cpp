// Trains a classifier on Fashion-MNIST, or on any data in MNIST's four files.
#include <catena/catena.hpp>
#include <iostream>

#include "support/mnist_task.hpp"

using namespace catena;

namespace {

void run(const examples::Program& program, const examples::MnistTask& task) {
  const auto [train_set, test_set] = examples::load_fashion_mnist(task.data);
  L::Classifier model(task.make_network());
  std::cout << describe(model.predictor, train_set[0][0][NewAxis{}]) << '\n';
  model.to(program.device());

  const optimizers::Adam optimizer(model);
  const SerialIterator batches(train_set, task.batch_size());
  const SerialIterator test_batches(test_set, task.batch_size(), {.repeat = false, .shuffle = false});

  Trainer trainer(StandardUpdater(batches, optimizer, model), {.stop = epochs(task.epochs), .out = program.out()});
  trainer.extend(extensions::Evaluator(test_batches, model));
  examples::MnistTask::extend(trainer);
  program.train(trainer);
  task.finish(program, model, test_set);
}

}  // namespace

int main(int argc, char** argv) {
  examples::MnistTask task;
  examples::Program program("train_mnist",
                            "Trains a classifier on Fashion-MNIST, and draws its curves and some predictions.");
  task.add_options(program);
  return program.run(argc, argv, [&] { run(program, task); });
}
