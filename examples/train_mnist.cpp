// Trains a classifier on Fashion-MNIST, or on any data in MNIST's four files.
#include <catena/capture/static_graph.hpp>
#include <catena/catena.hpp>
#include <iostream>

#include "support/mnist_task.hpp"

using namespace catena;

namespace {

void run(const examples::Program& program, const examples::MnistTask& task, bool is_static) {
  const auto [train_set, test_set] = examples::load_fashion_mnist(task.data);
  L::Classifier model(task.make_network());
  std::cout << describe(model.predictor, train_set[0][0][NewAxis{}]) << '\n';
  model.to(program.device());

  const optimizers::Adam optimizer(model);
  const SerialIterator batches(train_set, task.batch_size());
  const SerialIterator test_batches(test_set, task.batch_size(), {.repeat = false, .shuffle = false});

  StandardUpdaterOptions options;
  if (is_static) options.static_graph = StaticGraph();
  Trainer trainer(StandardUpdater(batches, optimizer, model, options),
                  {.stop = epochs(task.epochs), .out = program.out()});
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
  bool is_static = false;
  program.option("--static", is_static, "Record the step, and replay it fused");
  return program.run(argc, argv, [&] { run(program, task, is_static); });
}
