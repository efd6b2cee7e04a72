#pragma once

#include <mutex>

#include "backends/cuda/api.hpp"
#include "backends/matrix_product.hpp"

namespace catena::cuda {

/// Products on one stream. Its context must be current.
class Cublas {
 public:
  /// Throws a DeviceError if the library is missing.
  static void load();

  explicit Cublas(CUstream stream) : stream_(stream) {}

  /// Returns false if a size needs more than 32 bits.
  bool multiply(const detail::MatrixProduct& product);

 private:
  cublasHandle_t handle();

  CUstream stream_;
  std::mutex mutex_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace catena::cuda
