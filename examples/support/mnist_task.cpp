#include "support/mnist_task.hpp"

#include <algorithm>
#include <iostream>

#include "models/mnist.hpp"

namespace examples {
namespace {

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

}  // namespace

void MnistTask::add_options(Program& program) {
  program.option("--model", model, "The network", {"mlp", "cnn"});
  program.option("--epochs", epochs, "Passes over the training data");
  program.option("--data", data, "The folder with the four IDX files, gzipped or not");
}

Sequential MnistTask::make_network() const { return model == "mlp" ? make_mlp() : make_cnn(); }

void MnistTask::extend(Trainer& trainer) {
  trainer.extend(extensions::ExponentialShift("alpha", 0.7), {.trigger = catena::epochs(1)});
  trainer.extend(extensions::LogReport());
  trainer.extend(extensions::PrintReport({"epoch", "main/loss", "validation/main/accuracy", "elapsed_time"}));
  trainer.extend(extensions::ProgressBar());
  for (const std::string key : {"loss", "accuracy"}) {
    trainer.extend(extensions::PlotReport({"main/" + key, "validation/main/" + key},
                                          {.filename = key + ".svg", .trigger = catena::epochs(0.1), .title = key}));
  }
  trainer.extend(extensions::TensorBoard({.trigger = catena::epochs(0.1)}));
  trainer.extend(extensions::DumpGraph());
}

void MnistTask::finish(const Program& program, L::Classifier<Sequential>& classifier, const Dataset& test_set) const {
  save(program.output("model.npz"), classifier);
  draw_predictions(program.output("predictions.svg"), classifier.predictor, test_set,
                   data.find("fashion") != std::string::npos);
  std::cout << "\nThe model:          " << program.output("model.npz")
            << "\nIts curves:         " << program.output("loss.svg") << ", " << program.output("accuracy.svg")
            << "\nSample predictions: " << program.output("predictions.svg") << '\n';
}

}  // namespace examples
