#pragma once

#include <string_view>

#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// CUDA's definitions of the types and macros that the shared kernels use, which source.cpp lists. NVRTC comes without
/// headers, so PTX instructions convert float16.
inline constexpr std::string_view cuda_dialect = R"cuda(
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
// Without the second bound, ptxas would spill registers to fit more groups on a multiprocessor.
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP, 1)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define LOCAL
#define GROUP_ID blockIdx.x
#define LANE threadIdx.x
#define BARRIER() __syncthreads()
FUNCTION float float_of(u32 bits) { return __uint_as_float(bits); }
FUNCTION u32 bits_of_float(float x) { return __float_as_uint(x); }
FUNCTION double double_of(i64 bits) { return __longlong_as_double(bits); }
FUNCTION float float_of_half(u16 h) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)); return x; }
FUNCTION u16 half_of(float x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); return h; }
// A warp adds the product of a 16 x 16 and a 16 x 8 matrix of 16-bit floats to c. The PTX manual gives the layout.
#define MMA(type, c, a, b)                                                                                          \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "  \
      "{%0, %1, %2, %3};"                                                                                           \
      : "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])                                                      \
      : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))
FUNCTION bool claim(i32* p, i32 value) { return atomicCAS(p, 0, value) == 0; }
FUNCTION u64 mul_high(u64 a, u64 b) { return __umul64hi(a, b); }
)cuda";

/// The traits of a GPU with that compute capability, such as 80 for 8.0.
inline Driver::Traits cuda_traits(int capability) {
  return {.dialect = cuda_dialect,
          .has_addresses = true,
          .has_graphs = true,
          .adds_bias = true,
          .has_tensor_cores = capability >= 80,
          .argument_bytes = 4096};
}

}  // namespace catena::gpu
