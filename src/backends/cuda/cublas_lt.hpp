#pragma once

#include <memory>
#include <mutex>

#include "backends/cuda/api.hpp"
#include "backends/matrix_product.hpp"

namespace catena::cuda {

struct CublasLtApi;

/// Products with a bias in their epilogue, by cuBLASLt. The stream's context must be current during each call.
class CublasLt {
 public:
  explicit CublasLt(int capability) : capability_(capability) {}

  /// Returns false if the library is missing, an array is not aligned, or there is no algorithm.
  bool multiply(const detail::MatrixProduct& product, const Array& bias, CUstream stream);

 private:
  int capability_;
  std::once_flag tried_;
  std::shared_ptr<const CublasLtApi> api_;
};

}  // namespace catena::cuda
