// D = alpha op(A) op(B) + beta C + bias. The heuristics insist on the preferences that Catena has to state.
#include <cublasLt.h>
#include <cublas_v2.h>

#include <cstdlib>
#include <cstring>
#include <map>

#include "cuda_emulator/machine.hpp"

namespace cuda_emulator {
namespace {

constexpr std::size_t lt_workspace_bytes = 512;

struct Layout {
  cudaDataType type;
  int rows;
  int columns;
  int leading;
};

struct Description {
  cublasComputeType_t compute;
  cublasOperation_t a_form = CUBLAS_OP_N;
  cublasOperation_t b_form = CUBLAS_OP_N;
  std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  std::uint64_t workspace = 0;
  std::uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::uint32_t alignments[4] = {256, 256, 256, 256};
};

template <class T, class Opaque>
T& inside(Opaque* opaque) {
  static_assert(sizeof(T) <= sizeof(Opaque));
  return *reinterpret_cast<T*>(opaque);
}

template <class T>
cublasStatus_t assign(T& field, const void* value, std::size_t bytes) {
  if (bytes != sizeof field) return CUBLAS_STATUS_INVALID_VALUE;
  return std::memcpy(static_cast<void*>(&field), value, bytes), CUBLAS_STATUS_SUCCESS;
}

}  // namespace

extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return *handle = static_cast<cublasLtHandle_t>(create_cublas_handle(75)),
         *handle != nullptr ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ARCH_MISMATCH;
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t layout, std::size_t /*size*/, cudaDataType type,
                                                 std::uint64_t rows, std::uint64_t columns, std::int64_t leading) {
  inside<Layout>(layout) = {type, static_cast<int>(rows), static_cast<int>(columns), static_cast<int>(leading)};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t description, std::size_t /*size*/,
                                               cublasComputeType_t compute, cudaDataType_t scale) {
  inside<Description>(description) = {compute};
  return scale == CUDA_R_32F ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t handle, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, std::size_t bytes) {
  auto& description = inside<Description>(handle);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(description.a_form, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_TRANSB) return assign(description.b_form, value, bytes);
  if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(description.epilogue, value, bytes);
  return attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER ? assign(description.bias, value, bytes)
                                                        : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t preference, std::size_t /*size*/) {
  return inside<Preference>(preference) = {}, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    std::size_t bytes) {
  auto& preference = inside<Preference>(handle);
  if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES) return assign(preference.workspace, value, bytes);
  if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK) return assign(preference.reductions, value, bytes);
  const int matrix = attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  return matrix >= 0 && matrix < 4 ? assign(preference.alignments[matrix], value, bytes) : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t /*description*/,
                                              cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t handle, int /*room*/,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
  const auto& preference = inside<Preference>(handle);
  require((preference.reductions & (CUBLASLT_REDUCTION_SCHEME_INPLACE | CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE)) == 0,
          "split sums may be added in the type of the result");
  require(preference.workspace >= lt_workspace_bytes, "there is no workspace");
  if (inside<Layout>(d).columns == 13)
    return CUBLAS_STATUS_NOT_SUPPORTED;  // stands for the cases that have no algorithm
  *results = {};
  results->workspaceSize = lt_workspace_bytes;
  std::memcpy(results->algo.data, preference.alignments, sizeof preference.alignments);
  return *count = 1, CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t given, const void* alpha,
                              const void* a_data, cublasLtMatrixLayout_t a_layout, const void* b_data,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c_data,
                              cublasLtMatrixLayout_t /*c_layout*/, void* d_data, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, std::size_t bytes,
                              cudaStream_t stream) {
  const auto& [compute, a_form, b_form, epilogue, bias_data] = inside<Description>(given);
  const auto [a, b, d] = std::tuple(inside<Layout>(a_layout), inside<Layout>(b_layout), inside<Layout>(d_layout));
  const int depth = a_form == CUBLAS_OP_N ? a.columns : a.rows;
  require((a_form == CUBLAS_OP_N ? a.rows : a.columns) == d.rows &&
              (b_form == CUBLAS_OP_N ? std::pair(b.rows, b.columns) : std::pair(b.columns, b.rows)) ==
                  std::pair(depth, d.columns),
          "the shapes of a product do not fit");
  require(epilogue == CUBLASLT_EPILOGUE_BIAS && c_data == d_data && bytes >= lt_workspace_bytes,
          "only a bias and a result in place are emulated");
  resolve(workspace, bytes);
  std::uint32_t alignments[4];
  std::memcpy(alignments, algorithm->data, sizeof alignments);
  for (int i = 0; const void* data : {a_data, b_data, c_data, static_cast<const void*>(d_data)})
    require(reinterpret_cast<std::uintptr_t>(data) % alignments[i++] == 0,
            "a matrix is less aligned than the preference said");

  auto* const plain = reinterpret_cast<cublasHandle_t>(handle);
  cublasSetStream(plain, stream);
  const cublasStatus_t status =
      cublasGemmEx(plain, a_form, b_form, d.rows, d.columns, depth, alpha, a_data, a.type, a.leading, b_data, b.type,
                   b.leading, beta, d_data, d.type, d.leading, compute, CUBLAS_GEMM_DEFAULT);
  if (std::getenv("CUDA_EMULATOR_WRONG_BIAS") != nullptr) return status;
  const Reals::Type type = std::map<cudaDataType, Reals::Type>{
      {CUDA_R_16F, Reals::Type::half},
      {CUDA_R_16BF, Reals::Type::bfloat},
      {CUDA_R_32F,
       Reals::Type::single}}.at(d.type);
  enqueue(stream, [shape = d, bias = Reals(bias_data, d.rows, type),
                   result = Reals(d_data, std::int64_t{d.leading} * (d.columns - 1) + d.rows, type)] {
    for (std::int64_t column = 0; column < shape.columns; ++column) {
      for (std::int64_t row = 0; row < shape.rows; ++row)
        result.set(column * shape.leading + row, result.get(column * shape.leading + row) + bias.get(row));
    }
  });
  return status;
}

}  // extern "C"
}  // namespace cuda_emulator
