#pragma once

#include <string_view>

namespace catena::gpu {

/// The CUDA side of what source.cpp lists. NVRTC comes without headers, so halves are converted by PTX instructions.
inline constexpr std::string_view cuda_dialect = R"cuda(
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef long long i64;
typedef unsigned long long u64;
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP)
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define GROUP_ID blockIdx.x
#define LANE threadIdx.x
#define BARRIER() __syncthreads()
FUNCTION float float_of(u32 bits) { return __uint_as_float(bits); }
FUNCTION u32 bits_of_float(float x) { return __float_as_uint(x); }
FUNCTION double double_of(i64 bits) { return __longlong_as_double(bits); }
FUNCTION float load_half(const u16* p) { float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(*p)); return x; }
FUNCTION void store_half(u16* p, float x) { u16 h; asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)); *p = h; }
FUNCTION bool claim(i32* p, i32 value) { return atomicCAS(p, 0, value) == 0; }
FUNCTION u64 mul_high(u64 a, u64 b) { return __umul64hi(a, b); }
)cuda";

}  // namespace catena::gpu
