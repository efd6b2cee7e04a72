#pragma once

#include <catena/data/dataset.hpp>
#include <string>

// An example is a float32 image (3, 32, 32) with values from 0 to 1, and an int32 label. The folder is that of the
// unpacked "binary version", or the one above it.
namespace catena::datasets {

/// Reads data_batch_1.bin to data_batch_5.bin, and test_batch.bin.
TrainAndTest load_cifar10(const std::string& directory);

/// For `load_cifar100`.
struct Cifar100Options {
  /// Whether the labels are the 20 superclasses.
  bool coarse_labels = false;
};

/// Reads train.bin and test.bin.
TrainAndTest load_cifar100(const std::string& directory, const Cifar100Options& options = {});

}  // namespace catena::datasets
