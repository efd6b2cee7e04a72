#pragma once

#include <catena/data/dataset.hpp>
#include <string>

namespace catena::datasets {

/// The array in an IDX file, gzipped or not.
Array read_idx(const std::string& path);

/// MNIST or Fashion-MNIST from a folder with the four IDX files under their usual names. An example is a float32 image
/// (1, height, width) with values from 0 to 1, and an int32 label.
TrainAndTest load_mnist(const std::string& directory);

}  // namespace catena::datasets
