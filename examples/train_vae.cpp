// A variational autoencoder (Kingma and Welling, 2014) on Fashion-MNIST.
#include <catena/catena.hpp>
#include <iostream>

#include "support/fashion_mnist.hpp"
#include "support/program.hpp"

using namespace catena;
namespace D = distributions;

namespace {

struct Settings {
  std::string data = examples::fashion_mnist_folder;
  int epochs = 5;
  int code_size = 16;
};

struct Autoencoder : Chain {
  explicit Autoencoder(std::int64_t code_size) : loc(code_size), log_scale(code_size) {}

  Sequential encode{L::Linear(400), F::relu};
  L::Linear loc, log_scale;
  Sequential decode{L::Linear(400), F::relu, L::Linear(784)};
  CATENA_MEMBERS(encode, loc, log_scale, decode)

  // The loss is the negative evidence lower bound, in nats for each image.
  Variable forward(const Variable& images, const Variable& /*labels*/) {
    const Variable h = encode(images);
    const D::Normal posterior(loc(h), {.log_scale = log_scale(h)});
    const Array origin = zeros({}, dtype(), device());
    const Variable divergence = F::sum(D::kl_divergence(posterior, D::Normal(origin, origin + 1)), {.axis = 1});
    const Variable logits = decode(posterior.sample());  // the sample is reparameterized, so `encode` gets gradients
    const Variable error = F::sum(F::bernoulli_nll(F::reshape(images, {-1, 784}), logits, F::Reduce::no), {.axis = 1});
    report("divergence", F::mean(divergence).array(), this);
    return F::mean(error + divergence);
  }
};

void run(const examples::Program& program, const Settings& settings) {
  const auto [train, test] = examples::load_fashion_mnist(settings.data);
  Autoencoder model(settings.code_size);
  model.to(program.device());
  Trainer trainer(StandardUpdater(SerialIterator(train, 100), optimizers::Adam(model), model),
                  {.stop = epochs(settings.epochs), .out = program.out()});
  trainer.extend(extensions::Evaluator(SerialIterator(test, 500, {.repeat = false}), model));
  examples::show_progress(trainer, {"main/loss", "validation/main/loss", "main/divergence"});
  program.train(trainer);
  save(program.output("model.npz"), model);

  const NoBackprop no_graph;
  const Array codes = random::normal({100, settings.code_size}, {.device = model.device()});
  write_image_sheet(program.output("samples.png"), F::sigmoid(model.decode(codes)).array().reshape({-1, 28, 28}));
  std::cout << "The samples are in " << program.output("samples.png") << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  examples::Program program("train_vae", "Learns a code for pictures of clothes, and draws samples from random codes.");
  program.option("--data", settings.data, "The folder with the four IDX files of 28 x 28 images");
  program.option("--epochs", settings.epochs, "Passes over the training data");
  program.option("--code-size", settings.code_size, "Numbers in a code");
  return program.run(argc, argv, [&] { run(program, settings); });
}
