// Trains ResNet-20 on CIFAR-10 or CIFAR-100, with random crops and flips, a warm-up and a cosine schedule.
#include <catena/capture/static_graph.hpp>
#include <catena/catena.hpp>

#include "models/resnet.hpp"
#include "support/cifar_images.hpp"
#include "support/program.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string data;
  std::string classes = "10";
  int epochs = 60;
  int batch_size = 64;
  double rate = 0.1;
  bool is_static = false;
};

void run(const examples::Program& program, const Settings& settings) {
  const auto [train_set, test_set] =
      settings.classes == "10" ? datasets::load_cifar10(settings.data) : datasets::load_cifar100(settings.data);
  L::Classifier model(examples::ResNet20(std::stoi(settings.classes)));
  model.to(program.device());
  optimizers::CorrectedMomentumSGD optimizer(model, {.lr = settings.rate});
  optimizer.add_hook(optimizers::WeightDecay(5e-4));

  const std::int64_t steps = settings.epochs * train_set.size() / settings.batch_size + 1;
  const MultithreadIterator batches(TransformDataset(train_set, examples::augmented), settings.batch_size,
                                    {.n_threads = 1});
  StandardUpdaterOptions options;
  if (settings.is_static) options.static_graph = StaticGraph();
  Trainer trainer(StandardUpdater(batches, optimizer, model, options),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  trainer.extend(extensions::Evaluator(
      SerialIterator(TransformDataset(test_set, examples::standardized), settings.batch_size, {.repeat = false}),
      model));
  trainer.extend(extensions::CosineShift("lr", steps));
  trainer.extend(extensions::WarmupShift("lr", settings.rate / 100, steps / 20 + 1));
  trainer.extend(extensions::observe_lr());
  trainer.extend(extensions::FailOnNonNumber(), {.trigger = epochs(1)});
  trainer.extend(extensions::snapshot_object(model.predictor, "best.npz"),
                 {.trigger = MaxValueTrigger("validation/main/accuracy")});
  examples::show_progress(trainer, {"lr", "main/loss", "main/accuracy", "validation/main/accuracy"});
  program.train(trainer);
  save(program.output("model.npz"), model.predictor);
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_cifar", "Trains ResNet-20 on CIFAR, and saves the best model and the last.");
  program.required("--data", settings.data, "The unpacked binary version from www.cs.toronto.edu/~kriz/cifar.html");
  program.option("--classes", settings.classes, "Which CIFAR it is", {"10", "100"});
  program.option("--epochs", settings.epochs, "Passes over the training data");
  program.option("--batch-size", settings.batch_size, "Images in a step");
  program.option("--rate", settings.rate, "The highest learning rate");
  program.option("--static", settings.is_static, "Record the step, and replay it fused");
  return program.run(argc, argv, [&] { run(program, settings); });
}
