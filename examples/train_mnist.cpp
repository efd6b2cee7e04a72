// Trains a classifier on Fashion-MNIST, or on any data in MNIST's four files.
#include <catena/catena.hpp>
#include <iostream>

#include "models/mnist.hpp"
#include "support/fashion_mnist.hpp"
#include "support/program.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string model = "cnn";
  int epochs = 3;
  std::string data = examples::fashion_mnist_folder;
};

void draw_predictions(const std::string& path, Sequential& net, const Dataset& test_set, bool is_fashion) {
  const std::vector<std::string> clothes{"T-shirt", "trousers", "pullover", "dress", "coat",
                                         "sandal",  "shirt",    "sneaker",  "bag",   "boot"};
  const auto name = [&](std::size_t label) { return is_fashion ? clothes.at(label) : std::to_string(label); };
  const SubDataset shown(test_set, 0, std::min<std::int64_t>(test_set.size(), 48));
  const Batch batch = concat_examples(SerialIterator(shown, shown.size(), {.shuffle = false}).next());
  const Array guesses = F::argmax(predict(net, shown), 1).array();
  ImageSheetOptions sheet{.columns = 8};
  for (std::int64_t i = 0; i < shown.size(); ++i) {
    const auto guess = guesses[i].item<std::uint8_t>();
    const auto truth = batch[1][i].item<std::uint8_t>();
    sheet.captions.push_back(guess == truth ? name(guess) : name(guess) + "\n(is: " + name(truth) + ")");
    if (guess != truth) sheet.marked.push_back(i);
  }
  write_image_sheet(path, batch[0], sheet);
}

void run(const examples::Program& program, const Settings& settings) {
  const auto [train_set, test_set] = examples::load_fashion_mnist(settings.data);
  const bool is_mlp = settings.model == "mlp";
  const int batch_size = is_mlp ? 100 : 64;
  L::Classifier model(is_mlp ? examples::make_mlp() : examples::make_cnn());
  std::cout << describe(model.predictor, train_set[0][0][NewAxis{}]) << '\n';
  model.to(program.device());
  const optimizers::Adam optimizer(model);

  Trainer trainer(StandardUpdater(SerialIterator(train_set, batch_size), optimizer, model),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  trainer.extend(
      extensions::Evaluator(SerialIterator(test_set, batch_size, {.repeat = false, .shuffle = false}), model));
  trainer.extend(extensions::ExponentialShift("alpha", 0.7), {.trigger = epochs(1)});
  trainer.extend(extensions::LogReport());
  trainer.extend(extensions::PrintReport({"epoch", "main/loss", "validation/main/accuracy", "elapsed_time"}));
  trainer.extend(extensions::ProgressBar());
  for (const std::string key : {"loss", "accuracy"}) {
    trainer.extend(extensions::PlotReport({"main/" + key, "validation/main/" + key},
                                          {.filename = key + ".svg", .trigger = epochs(0.1), .title = key}));
  }
  trainer.extend(extensions::TensorBoard({.trigger = epochs(0.1)}));
  trainer.extend(extensions::DumpGraph());
  program.train(trainer);

  save(program.output("model.npz"), model);
  draw_predictions(program.output("predictions.svg"), model.predictor, test_set,
                   settings.data.find("fashion") != std::string::npos);
  std::cout << "\nThe model:          " << program.output("model.npz")
            << "\nIts curves:         " << program.output("loss.svg") << ", " << program.output("accuracy.svg")
            << "\nSample predictions: " << program.output("predictions.svg") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_mnist",
                            "Trains a classifier on Fashion-MNIST, and draws its curves and some predictions.");
  program.option("--model", settings.model, "The network", {"mlp", "cnn"});
  program.option("--epochs", settings.epochs, "Passes over the training data");
  program.option("--data", settings.data, "The folder with the four IDX files, gzipped or not");
  return program.run(argc, argv, [&] { run(program, settings); });
}
