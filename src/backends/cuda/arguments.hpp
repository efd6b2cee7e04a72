#pragma once

#include <cublas_v2.h>

#include "array/storage.hpp"
#include "base/foreign_dtypes.hpp"
#include "base/thread_context.hpp"

// Arguments as cuBLAS and cuDNN take them.
namespace catena::cuda {

/// Returns the address of the first element in device memory.
inline void* address(const Array& x) {
  return static_cast<std::byte*>(detail::storage_of(x).data()) + detail::body_of(x).offset * itemsize(x.dtype());
}

/// Returns a host pointer to 1 or 0, for use as alpha or beta. It points to a double for float64 data, and otherwise to
/// a float.
inline const void* factor(Dtype dtype, bool is_one) {
  static constexpr double doubles[] = {0, 1};
  static constexpr float floats[] = {0, 1};
  const int index = is_one ? 1 : 0;
  return dtype == Dtype::float64 ? static_cast<const void*>(doubles + index) : floats + index;
}

inline cudaDataType element_type(Dtype dtype) {
  return detail::code_in<cudaDataType>("cuBLAS",
                                       {{Dtype::float16, CUDA_R_16F},
                                        {Dtype::bfloat16, CUDA_R_16BF},
                                        {Dtype::float32, CUDA_R_32F},
                                        {Dtype::float64, CUDA_R_64F}},
                                       dtype);
}

/// 16-bit inputs go through the tensor cores, and are summed in float32.
inline cublasComputeType_t compute_type(Dtype dtype) {
  if (dtype == Dtype::float64) return CUBLAS_COMPUTE_64F;
  return dtype == Dtype::float32 && detail::thread_context.modes.allow_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                                                            : CUBLAS_COMPUTE_32F;
}

}  // namespace catena::cuda
