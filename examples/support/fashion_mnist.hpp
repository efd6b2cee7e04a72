#pragma once

#include <catena/catena.hpp>

namespace examples {

inline constexpr const char* fashion_mnist_folder = "/usr/share/datasets/fashion-mnist";

inline catena::datasets::TrainAndTest load_fashion_mnist(const std::string& directory) {
  try {
    return catena::datasets::load_mnist(directory);
  } catch (const catena::FileError& error) {
    throw catena::FileError(error.message() +
                            "\nGet the files with 'sudo apt-get install --reinstall dataset-fashion-mnist', or name a "
                            "folder that has all four with --data.");
  }
}

}  // namespace examples
