// Trains a classifier on Fashion-MNIST, or on any data in MNIST's four files.
#include <CLI/CLI.hpp>
#include <catena/catena.hpp>
#include <filesystem>
#include <iostream>

#include "mnist_models.hpp"

using namespace catena;

namespace {

struct Settings {
  std::string model = "cnn";
  int epochs = 3;
  std::string device = "cpu";
  std::uint64_t seed = 0;
  int threads = get_num_threads();
  std::string data = "/usr/share/datasets/fashion-mnist";
  std::string out = "result";
  std::int64_t snapshot_every = 0;
  bool resume = false;
};

datasets::Mnist load_data(const std::string& directory) {
  try {
    return datasets::load_mnist(directory);
  } catch (const FileError& error) {
    throw FileError(error.message() +
                    "\nGet the files with 'sudo apt-get install --reinstall dataset-fashion-mnist', or name a folder "
                    "that has all four with --data.");
  }
}

int train(const Settings& settings) {
  const Device device = get_device(settings.device);
  set_num_threads(settings.threads);
  random::seed(settings.seed);
  const auto [train_set, test_set] = load_data(settings.data);

  const bool is_mlp = settings.model == "mlp";
  const int batch_size = is_mlp ? 100 : 64;
  L::Classifier model(is_mlp ? examples::make_mlp() : examples::make_cnn());
  model.to(device);
  const optimizers::Adam optimizer(model);

  Trainer trainer(StandardUpdater(SerialIterator(train_set, batch_size), optimizer, model),
                  {.stop = epochs(settings.epochs), .out = settings.out});
  trainer.extend(
      extensions::Evaluator(SerialIterator(test_set, batch_size, {.repeat = false, .shuffle = false}), model));
  trainer.extend(extensions::ExponentialShift("alpha", 0.7), {.trigger = epochs(1)});
  trainer.extend(extensions::LogReport());
  trainer.extend(extensions::PrintReport({"epoch", "main/loss", "validation/main/accuracy", "elapsed_time"}));
  trainer.extend(extensions::ProgressBar());
  trainer.extend(extensions::snapshot({.keep = 3}),
                 {.trigger = settings.snapshot_every > 0 ? iterations(settings.snapshot_every) : epochs(1)});
  const auto& interruption = trainer.extend(extensions::StopOnSignal());
  if (settings.resume) {
    const std::optional<std::string> snapshot = resume(trainer);
    std::cout << (snapshot ? "Resuming from " + *snapshot : "There is nothing to resume, so training starts afresh")
              << '\n';
  }
  trainer.run();
  if (trainer.is_stopped()) {
    std::cout << "Stopped and saved at iteration " << trainer.iteration() << "; go on with --resume\n";
    return 128 + interruption.signal();
  }

  const std::string path = (std::filesystem::path(settings.out) / "model.npz").string();
  save(path, model);
  std::cout << "Saved the model to " << path << '\n';
  return 0;
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  CLI::App app(
      "Trains a classifier on Fashion-MNIST, and writes model.npz, log.jsonl and the last three snapshots.\nCtrl-C "
      "saves and exits.");
  app.option_defaults()->always_capture_default();
  app.add_option("--model", settings.model, "The network")->check(CLI::IsMember({"mlp", "cnn"}));
  app.add_option("--epochs", settings.epochs, "Passes over the training data")->check(CLI::Range(1, 1'000'000));
  app.add_option("--device", settings.device, "Where to train: cpu, cuda:N, opencl:N, intel64 or auto");
  app.add_option("--seed", settings.seed, "Decides the initial weights and the order of the examples");
  app.add_option("--threads", settings.threads, "CPU threads; the result does not depend on it");
  app.add_option("--data", settings.data, "The folder with the four IDX files, gzipped or not");
  app.add_option("--out", settings.out, "The folder for the results");
  app.add_option("--snapshot-every", settings.snapshot_every, "Iterations between snapshots, in the place of an epoch")
      ->type_name("ITERATIONS")
      ->check(CLI::PositiveNumber)
      ->default_str("");
  app.add_flag("--resume", settings.resume, "Goes on from the newest good snapshot in the folder, if there is one");
  CLI11_PARSE(app, argc, argv);
  return train(settings);
} catch (const std::exception& error) {
  std::cerr << "train_mnist: " << error.what() << '\n';
  return 1;
}
