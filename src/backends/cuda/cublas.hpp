#pragma once

#include <memory>
#include <mutex>

#include "backends/cuda/api.hpp"
#include "backends/matrix_product.hpp"

namespace catena::cuda {

struct CublasApi;

/// Matrix products by cuBLAS. The stream's context must be current during each call.
class Cublas {
 public:
  /// Loads the newest cuBLAS that supports this compute capability, or throws a DeviceError.
  static std::shared_ptr<const CublasApi> load(int capability);

  explicit Cublas(std::shared_ptr<const CublasApi> api) : api_(std::move(api)) {}

  /// Returns false if a size needs more than 32 bits.
  bool multiply(const detail::MatrixProduct& product, CUstream stream);

 private:
  cublasHandle_t handle(CUstream stream);

  std::shared_ptr<const CublasApi> api_;
  CUstream stream_ = nullptr;  // that of the handle
  std::mutex mutex_;
  cublasHandle_t handle_ = nullptr;
};

}  // namespace catena::cuda
