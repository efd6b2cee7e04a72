#include "backends/cuda/cublas.hpp"

#include <algorithm>
#include <climits>

#include "backends/cuda/arguments.hpp"
#include "base/fail.hpp"

namespace catena::cuda {

using namespace detail;

namespace {

// The header also has C++ overloads of these two. The casts pick the exported ones, and compile only if they match.
using Gemm = decltype(static_cast<cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int,
                                                     int, const void*, const void*, cudaDataType, int, const void*,
                                                     cudaDataType, int, const void*, void*, cudaDataType, int,
                                                     cublasComputeType_t, cublasGemmAlgo_t)>(&cublasGemmEx));
using BatchedGemm =
    decltype(static_cast<cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                            const void*, const void*, cudaDataType, int, long long, const void*,
                                            cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                            long long, int, cublasComputeType_t, cublasGemmAlgo_t)>(
        &cublasGemmStridedBatchedEx));

}  // namespace

struct CublasApi {
  void check(cublasStatus_t status, std::string_view call) const {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const std::string message = format("cuBLAS: {} failed with {}", call, cublasGetStatusName(status));
    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemoryError(message);
    throw DeviceError(message);
  }

  SharedLibrary library;
  CATENA_IMPORT(cublasCreate);
  CATENA_IMPORT(cublasSetStream);
  CATENA_IMPORT(cublasSetMathMode);
  CATENA_IMPORT(cublasGetStatusName);
  Gemm gemm = library.find<Gemm>("cublasGemmEx");
  BatchedGemm batched_gemm = library.find<BatchedGemm>("cublasGemmStridedBatchedEx");
};

std::shared_ptr<const CublasApi> Cublas::load(int capability) {
  return std::make_shared<CublasApi>(
      CublasApi{SharedLibrary(describe_library("cuBLAS", capability), toolkit_files("cublas", capability))});
}

cublasHandle_t Cublas::handle(CUstream stream) {
  if (handle_ == nullptr) {
    cublasHandle_t fresh = nullptr;
    api_->check(api_->cublasCreate(&fresh), "cublasCreate");
    api_->check(api_->cublasSetMathMode(fresh, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION), "cublasSetMathMode");
    handle_ = fresh;
  }
  if (stream != stream_) api_->check(api_->cublasSetStream(handle_, stream), "cublasSetStream");
  stream_ = stream;
  return handle_;
}

// cuBLAS is column-major, and so sees each row-major matrix transposed. It is therefore asked for out^T = b^T a^T.
bool Cublas::multiply(const MatrixProduct& product, CUstream stream) {
  const auto& [a, b, out, rows, columns, depth, batch, accumulate] = product;
  if (std::max({rows, columns, depth, batch, a.leading, b.leading}) > INT_MAX) return false;
  const auto form = [](const Matrices& x) { return x.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto narrow = [](std::int64_t size) { return static_cast<int>(size); };
  const Dtype dtype = out.dtype();
  const cudaDataType type = element_type(dtype);
  const void* const alpha = factor(dtype, true);
  const void* const beta = factor(dtype, accumulate);

  const std::scoped_lock lock(mutex_);
  if (batch == 1) {
    api_->check(api_->gemm(handle(stream), form(b), form(a), narrow(columns), narrow(rows), narrow(depth), alpha,
                           address(b.array), type, narrow(b.leading), address(a.array), type, narrow(a.leading), beta,
                           address(out), type, narrow(columns), compute_type(dtype), CUBLAS_GEMM_DEFAULT),
                "cublasGemmEx");
  } else {
    api_->check(api_->batched_gemm(handle(stream), form(b), form(a), narrow(columns), narrow(rows), narrow(depth),
                                   alpha, address(b.array), type, narrow(b.leading), b.batch_step, address(a.array),
                                   type, narrow(a.leading), a.batch_step, beta, address(out), type, narrow(columns),
                                   rows * columns, narrow(batch), compute_type(dtype), CUBLAS_GEMM_DEFAULT),
                "cublasGemmStridedBatchedEx");
  }
  return true;
}

}  // namespace catena::cuda
