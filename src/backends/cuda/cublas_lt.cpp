#include "backends/cuda/cublas_lt.hpp"

#include <cublasLt.h>

#include <algorithm>

#include "array/layout.hpp"
#include "backends/cuda/arguments.hpp"
#include "base/fail.hpp"

namespace catena::cuda {

using namespace detail;

struct CublasLtApi {
  static void check(cublasStatus_t status, std::string_view call) {
    if (status != CUBLAS_STATUS_SUCCESS)
      fail<DeviceError>("cuBLASLt: {} failed with status {}", call, static_cast<int>(status));
  }

  SharedLibrary library;
  CATENA_IMPORT(cublasLtCreate);
  CATENA_IMPORT(cublasLtMatmulDescInit_internal);
  CATENA_IMPORT(cublasLtMatmulDescSetAttribute);
  CATENA_IMPORT(cublasLtMatrixLayoutInit_internal);
  CATENA_IMPORT(cublasLtMatmulPreferenceInit_internal);
  CATENA_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  CATENA_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  CATENA_IMPORT(cublasLtMatmul);
  cublasLtHandle_t handle = nullptr;
};

namespace {

constexpr std::uint32_t lt_alignment = 16;

// The descriptors lie on the stack, as with the header's inline functions `cublasLtMatmulDescInit` and so on.
cublasLtMatrixLayoutOpaque_t layout_of(const CublasLtApi& lt, Dtype dtype, std::int64_t rows, std::int64_t columns,
                                       std::int64_t leading) {
  cublasLtMatrixLayoutOpaque_t layout;
  CublasLtApi::check(lt.cublasLtMatrixLayoutInit_internal(&layout, sizeof layout, element_type(dtype),
                                                          static_cast<std::uint64_t>(rows),
                                                          static_cast<std::uint64_t>(columns), leading),
                     "describing a matrix");
  return layout;
}

// The library is column-major, and so is asked for out^T = b^T a^T. Its bias has a value for each row of that.
cublasLtMatmulDescOpaque_t description_of(const CublasLtApi& lt, const MatrixProduct& product, const Array& bias) {
  cublasLtMatmulDescOpaque_t description;
  CublasLtApi::check(
      lt.cublasLtMatmulDescInit_internal(&description, sizeof description, compute_type(bias.dtype()), CUDA_R_32F),
      "describing a product");
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, const auto& value) {
    CublasLtApi::check(
        lt.cublasLtMatmulDescSetAttribute(&description, attribute, static_cast<const void*>(&value), sizeof value),
        "describing a product");
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{product.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
  set(CUBLASLT_MATMUL_DESC_TRANSB, std::int32_t{product.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N});
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, std::uint32_t{CUBLASLT_EPILOGUE_BIAS});
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, address(bias));
  return description;
}

// The heuristics assume 256 bytes of alignment unless told otherwise, and may add up split sums in 16 bits.
cublasLtMatmulPreferenceOpaque_t preference_for(const CublasLtApi& lt, std::uint64_t workspace) {
  cublasLtMatmulPreferenceOpaque_t preference;
  CublasLtApi::check(lt.cublasLtMatmulPreferenceInit_internal(&preference, sizeof preference), "making a preference");
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, const auto& value) {
    CublasLtApi::check(lt.cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value),
                       "making a preference");
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace);
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  for (const auto attribute : {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                               CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
    set(attribute, lt_alignment);
  return preference;
}

}  // namespace

bool CublasLt::multiply(const MatrixProduct& product, const Array& bias, CUstream stream) {
  std::call_once(tried_, [this] {
    try {
      auto loaded =
          std::make_shared<CublasLtApi>(CublasLtApi{SharedLibrary("cuBLASLt", toolkit_files("cublasLt", capability_))});
      CublasLtApi::check(loaded->cublasLtCreate(&loaded->handle), "cublasLtCreate");
      api_ = std::move(loaded);
    } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): the bias then takes a launch of its own
    }
  });
  const auto& [a, b, out, rows, columns, depth, batch, accumulate] = product;
  const auto is_aligned = [](const Array* x) {
    return reinterpret_cast<std::uintptr_t>(address(*x)) % lt_alignment == 0;
  };
  if (!api_ || !std::ranges::all_of(std::array{&a.array, &b.array, &out, &bias}, is_aligned)) return false;

  const CublasLtApi& lt = *api_;
  const Dtype dtype = out.dtype();
  auto first =
      b.transposed ? layout_of(lt, dtype, depth, columns, b.leading) : layout_of(lt, dtype, columns, depth, b.leading);
  auto second =
      a.transposed ? layout_of(lt, dtype, rows, depth, a.leading) : layout_of(lt, dtype, depth, rows, a.leading);
  auto result = layout_of(lt, dtype, columns, rows, columns);
  auto description = description_of(lt, product, bias);
  auto preference = preference_for(lt, capability_ >= 90 ? 32 << 20 : 4 << 20);  // as NVIDIA recommends
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  if (lt.cublasLtMatmulAlgoGetHeuristic(lt.handle, &description, &first, &second, &result, &result, &preference, 1,
                                        &best, &found) != CUBLAS_STATUS_SUCCESS ||
      found == 0)
    return false;
  const Array workspace = allocate({best.workspaceSize}, Dtype::uint8, out.device());
  CublasLtApi::check(
      lt.cublasLtMatmul(lt.handle, &description, factor(dtype, true), address(b.array), &first, address(a.array),
                        &second, factor(dtype, accumulate), address(out), &result, address(out), &result, &best.algo,
                        address(workspace), best.workspaceSize, stream),
      "cublasLtMatmul");
  return true;
}

}  // namespace catena::cuda
