// Builds kernels with the driver's compiler.
#include "backends/opencl/program.hpp"

#include <bit>

#include "base/fail.hpp"

namespace catena::opencl {

using namespace detail;

namespace {

// Kernels only load and store float16, and never compute in it, so they need no extension for it.
constexpr std::string_view dialect = R"(
#pragma OPENCL FP_CONTRACT OFF
#if FLOAT64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define double_of(bits) as_double((long)(bits))
#else
#define double this_device_has_no_float64
#endif
typedef char i8;
typedef uchar u8;
typedef short i16;
typedef ushort u16;
typedef int i32;
typedef uint u32;
typedef long i64;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
// PoCL gives all groups the same local array if a function that it has not inlined is always called with that array.
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define LOCAL __local
#define GROUP_ID ((u32)get_group_id(0))
#define LANE ((u32)get_local_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
FUNCTION float float_of(u32 bits) { return as_float(bits); }
FUNCTION u32 bits_of_float(float x) { return as_uint(x); }
FUNCTION float float_of_half(u16 h) { return vload_half(0, (const half*)&h); }
FUNCTION u16 half_of(float x) { u16 h; vstore_half_rte(x, 0, (half*)&h); return h; }
FUNCTION bool claim(GLOBAL i32* p, i32 value) { return atomic_cmpxchg(p, 0, value) == 0; }
FUNCTION u64 mul_high(u64 a, u64 b) { return mul_hi(a, b); }
)";

using Program = std::unique_ptr<std::remove_pointer_t<cl_program>, decltype(Api::clReleaseProgram)>;

std::string build_options(const Hardware& hardware) {
  const auto single = hardware.number<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG);
  const bool can_round = (single & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  return std::string("-cl-std=CL1.2 -w") + (can_round ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
}

// Returns null if the build fails. The kernel keeps its program alive.
cl_kernel build_kernel(const Program& program, const Hardware& hardware) {
  const cl_int status =
      api().clBuildProgram(program.get(), 1, &hardware.device, build_options(hardware).c_str(), nullptr, nullptr);
  return status == CL_SUCCESS ? api().clCreateKernel(program.get(), "run", nullptr) : nullptr;
}

// Returns the program's binary, or an empty string if the driver gives none.
std::string binary_of(const Program& program) {
  std::size_t size = 0;
  if (api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
    return {};
  std::string binary(size, '\0');
  char* targets[] = {binary.data()};
  const cl_int status =
      api().clGetProgramInfo(program.get(), CL_PROGRAM_BINARIES, sizeof targets, static_cast<void*>(targets), nullptr);
  return status == CL_SUCCESS ? binary : std::string();
}

}  // namespace

gpu::Driver::Traits traits_of(const Hardware& hardware) {
  std::vector<std::size_t> item_sizes(hardware.number<cl_uint>(CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS));
  check(api().clGetDeviceInfo(hardware.device, CL_DEVICE_MAX_WORK_ITEM_SIZES, item_sizes.size() * sizeof(std::size_t),
                              item_sizes.data(), nullptr),
        "clGetDeviceInfo");
  const std::size_t largest_group =
      std::min(hardware.number<std::size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE), item_sizes[0]);
  gpu::Driver::Traits traits{
      .dialect = dialect,
      .compiler = format("{}; {}; {}; {}", hardware.platform_text(CL_PLATFORM_VERSION), hardware.text(CL_DEVICE_NAME),
                         hardware.text(CL_DRIVER_VERSION), build_options(hardware)),
      .has_float64 = hardware.text(CL_DEVICE_EXTENSIONS).find("cl_khr_fp64") != std::string::npos,
      .unrolls = hardware.is_gpu()};
  traits.group = std::min(traits.group, static_cast<std::int64_t>(std::bit_floor(largest_group)));
  return traits;
}

gpu::Driver::Compiled compile_program(cl_context context, const Hardware& hardware, const std::string& source) {
  const char* text = source.c_str();
  cl_int status = CL_SUCCESS;
  const Program program(api().clCreateProgramWithSource(context, 1, &text, nullptr, &status), api().clReleaseProgram);
  check(status, "clCreateProgramWithSource");
  if (cl_kernel kernel = build_kernel(program, hardware)) return {kernel, binary_of(program)};
  const std::string log = read_text(api().clGetProgramBuildInfo, program.get(), hardware.device,
                                    cl_program_build_info{CL_PROGRAM_BUILD_LOG});
  fail<DeviceError>("OpenCL: the driver could not build a kernel:\n{}\n{}", log, source);
}

cl_kernel load_program(cl_context context, const Hardware& hardware, const std::string& binary) {
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const Program program(api().clCreateProgramWithBinary(context, 1, &hardware.device, &size, &bytes, nullptr, nullptr),
                        api().clReleaseProgram);
  return program ? build_kernel(program, hardware) : nullptr;
}

}  // namespace catena::opencl
