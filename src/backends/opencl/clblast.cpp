#include "backends/opencl/clblast.hpp"

#include <climits>

#include "core/layout.hpp"
#include "core/storage.hpp"

namespace catena::opencl {

using namespace detail;

namespace {

cl_mem memory_of(const Array& x) { return static_cast<cl_mem>(storage_of(x).data()); }

template <class T, class Measure, class Single, class Batched>
void gemm(Measure measure, Single single, Batched batched, cl_command_queue queue, const MatrixProduct& product) {
  const auto& [a, b, out, rows, columns, depth, batch, accumulate] = product;
  const auto form = [](const Matrices& x) { return x.transposed ? CLBlastTransposeYes : CLBlastTransposeNo; };
  const auto offset = [](const Array& x) { return unsigned_size(body_of(x).offset); };
  const auto size = unsigned_size;
  const T beta = accumulate ? 1 : 0;
  if (batch > 1) {
    check(batched(CLBlastLayoutRowMajor, form(a), form(b), size(rows), size(columns), size(depth), 1,
                  memory_of(a.array), offset(a.array), size(a.leading), size(a.batch_step), memory_of(b.array),
                  offset(b.array), size(b.leading), size(b.batch_step), beta, memory_of(out), offset(out),
                  size(columns), size(rows * columns), size(batch), &queue, nullptr),
          "CLBlast's batched gemm");
    return;
  }
  // Left to itself, it would allocate its padded copies in every call.
  std::size_t bytes = 0;
  check(measure(CLBlastLayoutRowMajor, form(a), form(b), size(rows), size(columns), size(depth), offset(a.array),
                size(a.leading), offset(b.array), size(b.leading), offset(out), size(columns), &queue, &bytes),
        "CLBlast's sizing of a gemm");
  const Array workspace = allocate({bytes}, Dtype::uint8, out.device());
  check(single(CLBlastLayoutRowMajor, form(a), form(b), size(rows), size(columns), size(depth), 1, memory_of(a.array),
               offset(a.array), size(a.leading), memory_of(b.array), offset(b.array), size(b.leading), beta,
               memory_of(out), offset(out), size(columns), &queue, nullptr, memory_of(workspace)),
        "CLBlast's gemm");
}

}  // namespace

bool multiply_with_clblast(cl_command_queue queue, const MatrixProduct& product) {
  for (const Array* x : {&product.a.array, &product.b.array, &product.out}) {
    if (storage_of(*x).bytes() / itemsize(x->dtype()) > INT_MAX) return false;  // its kernels count in 32 bits
  }
  const Blas& api = blas();
  if (product.out.dtype() == Dtype::float64) {
    gemm<double>(api.CLBlastDGemmTempBufferSize, api.CLBlastDgemmWithTempBuffer, api.CLBlastDgemmStridedBatched, queue,
                 product);
  } else {
    gemm<float>(api.CLBlastSGemmTempBufferSize, api.CLBlastSgemmWithTempBuffer, api.CLBlastSgemmStridedBatched, queue,
                product);
  }
  return true;
}

}  // namespace catena::opencl
