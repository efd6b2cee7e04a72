#pragma once

#include <catena/catena.hpp>
#include <string>

#include "support/fashion_mnist.hpp"
#include "support/program.hpp"

namespace examples {

/// What train_mnist and train_mnist_mpi share: their flags, their schedule and their output.
struct MnistTask {
  void add_options(Program& program);

  catena::Sequential make_network() const;
  int batch_size() const { return model == "mlp" ? 100 : 64; }
  /// Adds the schedule of the learning rate, the log and the plots.
  static void extend(catena::Trainer& trainer);
  /// Saves the model, and draws some of its predictions.
  void finish(const Program& program, catena::L::Classifier<catena::Sequential>& classifier,
              const catena::Dataset& test_set) const;

  std::string model = "cnn";
  int epochs = 3;
  std::string data = fashion_mnist_folder;
};

}  // namespace examples
