#include "backends/cuda/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>

#include "backends/cuda/api.hpp"
#include "core/fail.hpp"

namespace catena::cuda {

using namespace detail;

namespace {

// NVRTC comes without headers, so halves are converted by PTX instructions.
constexpr std::string_view dialect = R"cuda(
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

struct Nvrtc {
  SharedLibrary library{"NVRTC", toolkit_files("nvrtc")};
  CATENA_IMPORT(nvrtcVersion);
  CATENA_IMPORT(nvrtcGetErrorString);
  CATENA_IMPORT(nvrtcGetNumSupportedArchs);
  CATENA_IMPORT(nvrtcGetSupportedArchs);
  CATENA_IMPORT(nvrtcCreateProgram);
  CATENA_IMPORT(nvrtcDestroyProgram);
  CATENA_IMPORT(nvrtcCompileProgram);
  CATENA_IMPORT(nvrtcGetProgramLogSize);
  CATENA_IMPORT(nvrtcGetProgramLog);
  CATENA_IMPORT(nvrtcGetCUBINSize);
  CATENA_IMPORT(nvrtcGetCUBIN);
  CATENA_IMPORT(nvrtcGetPTXSize);
  CATENA_IMPORT(nvrtcGetPTX);
};

const Nvrtc& nvrtc() {
  static const Nvrtc* const loaded = new Nvrtc;
  return *loaded;
}

void check_nvrtc(nvrtcResult result, std::string_view call) {
  if (result != NVRTC_SUCCESS) fail<DeviceError>("NVRTC: {} failed with {}", call, nvrtc().nvrtcGetErrorString(result));
}

template <class GetSize, class Get>
std::string read_output(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size), "measuring its output");
  std::string output(size, '\0');
  check_nvrtc(get(program, output.data()), "reading its output");
  return output;
}

}  // namespace

void Compiler::load() { nvrtc(); }

Compiler::Compiler(int capability) {
  int count = 0;
  check_nvrtc(nvrtc().nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(static_cast<std::size_t>(count));  // in ascending order
  check_nvrtc(nvrtc().nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  const auto above = std::ranges::upper_bound(known, capability);
  if (above == known.begin()) {
    fail<DeviceError>("this NVRTC is too new for compute capability {}.{}; install an older CUDA toolkit",
                      capability / 10, capability % 10);
  }
  makes_machine_code_ = above[-1] == capability;
  options_ = {format("--gpu-architecture={}_{}", makes_machine_code_ ? "sm" : "compute", above[-1]), "--fmad=false"};
}

gpu::Driver::Traits Compiler::traits() const {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtc().nvrtcVersion(&major, &minor), "nvrtcVersion");
  std::string identity = format("NVRTC {}.{}", major, minor);
  for (const std::string& option : options_) identity += ' ' + option;
  return {.dialect = dialect, .compiler = identity};
}

std::string Compiler::compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtc().nvrtcCreateProgram(&program, source.c_str(), "catena.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::nvrtcDestroyProgram)> owner(&program,
                                                                                  nvrtc().nvrtcDestroyProgram);
  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), &std::string::c_str);
  const nvrtcResult result = nvrtc().nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result != NVRTC_SUCCESS) {
    const std::string log = read_output(program, nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog);
    fail<DeviceError>("NVRTC could not compile a kernel ({}):\n{}\n{}", nvrtc().nvrtcGetErrorString(result),
                      log.substr(0, log.find('\0')), source);
  }
  return makes_machine_code_ ? read_output(program, nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN)
                             : read_output(program, nvrtc().nvrtcGetPTXSize, nvrtc().nvrtcGetPTX);
}

}  // namespace catena::cuda
