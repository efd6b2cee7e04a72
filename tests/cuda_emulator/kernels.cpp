// NVRTC and the driver's modules. A kernel is compiled by the host's compiler into a shared library, and a "cubin" is
// that library after its size.
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "cuda_emulator/machine.hpp"

namespace cuda_emulator {
namespace {

constexpr std::string_view before_source = R"(
#include <math.h>
#define __global__
#define __device__ static
#define __forceinline__ inline
#define __launch_bounds__(threads, groups)
#define __shared__ static
struct { unsigned x; } static threadIdx, blockIdx;
static void (*yield)();
static void __syncthreads() { const unsigned own = threadIdx.x; yield(); threadIdx.x = own; }
#define __uint_as_float(x) __builtin_bit_cast(float, x)
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define __longlong_as_double(x) __builtin_bit_cast(double, x)
#define __umul64hi(a, b) (u64)((unsigned __int128)(a) * (b) >> 64)
#define atomicCAS __sync_val_compare_and_swap
#define cospi(x) (T)cosl(3.14159265358979323846264L * (x))
#define sinpi(x) (T)sinl(3.14159265358979323846264L * (x))
// mma.m16n8k16, by the section of the PTX manual on its fragments. Thread t of a warp has the rows t / 4 and t / 4 + 8 of A
// and C, and the column t / 4 of B. Its pairs start at 2 (t % 4) and 8 further on.
static inline void emulated_mma(bool is_half, float* c, const unsigned* a, const unsigned* b) {
  static float left[32][16][16], right[32][16][8];
  const unsigned warp = threadIdx.x / 32, line = threadIdx.x % 32 / 4, pair = threadIdx.x % 4 * 2;
  const auto value = [=](unsigned bits, int i) -> float {
    const unsigned short h = bits >> 16 * i;
    return is_half ? (float)__builtin_bit_cast(_Float16, h) : __builtin_bit_cast(float, (unsigned)h << 16);
  };
  for (int i = 0; i < 8; ++i) left[warp][line + i / 2 % 2 * 8][pair + i % 2 + i / 4 * 8] = value(a[i / 2], i % 2);
  for (int i = 0; i < 4; ++i) right[warp][pair + i % 2 + i / 2 * 8][line] = value(b[i / 2], i % 2);
  __syncthreads();
  for (int i = 0; i < 4; ++i) for (int k = 0; k < 16; ++k) c[i] += left[warp][line + i / 2 * 8][k] * right[warp][k][pair + i % 2];
  __syncthreads();
}
)";

constexpr std::string_view after_source = R"(
template <unsigned long...> struct Indices {};
template <int Count> Indices<__integer_pack(Count)...> indices() { return {}; }
template <class... Parameters, unsigned long... I>
void call(void (*kernel)(Parameters...), void** arguments, Indices<I...>) { kernel(*(Parameters*)arguments[I]...); }
template <class... Parameters> constexpr int count_of(void (*)(Parameters...)) { return sizeof...(Parameters); }
extern "C" const int traits[] = {count_of(run), sizeof(Words), GROUP, USES_BARRIER};
extern "C" void run_thread(void** arguments, unsigned group, unsigned thread, void (*on_barrier)()) {
  blockIdx.x = group, threadIdx.x = thread, yield = on_barrier;
  call(run, arguments, indices<count_of(run)>());
}
)";

constexpr std::pair<std::string_view, std::string_view> instructions[] = {
    {R"(asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h)))", "x = __builtin_bit_cast(_Float16, h)"},
    {"#define MMA(", "#define MMA(type, c, a, b) emulated_mma(type[0] == 'f', c, a, b)\n#define REAL_MMA("},
    {R"(asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x)))", "h = __builtin_bit_cast(u16, (_Float16)x)"}};

struct Program {
  std::string source;
  std::string cubin = {};
};

struct Function {
  const int* traits;  // the number of parameters, the size of the last, the group's size, whether it has barriers
  void (*run_thread)(void** arguments, unsigned group, unsigned thread, void (*on_barrier)());
};

Program& program_of(nvrtcProgram handle) { return *reinterpret_cast<Program*>(handle); }

// Runs the threads of a group as coroutines, each up to its next barrier in turn. They switch by _longjmp, because
// swapcontext makes a system call.
class Group {
 public:
  static void run(const Function& function, void** arguments, unsigned index) {
    const auto threads = static_cast<unsigned>(function.traits[2]);
    if (function.traits[3] == 0) {
      for (unsigned thread = 0; thread < threads; ++thread) function.run_thread(arguments, index, thread, nullptr);
      return;
    }
    Group& group = only();
    group.body_ = [&] { function.run_thread(arguments, index, group.thread_, pause); };
    for (group.ended_ = 0; group.ended_ < threads;) {
      require(group.ended_ == 0, "only some threads of a group reach a barrier");
      for (group.thread_ = 0; group.thread_ < threads; ++group.thread_) resume();
    }
  }

 private:
  struct Thread {
    std::jmp_buf place;
    std::array<char, 32768> stack;
  };

  static Group& only() {
    static Group group;
    return group;
  }

  static void resume() {
    if (_setjmp(only().scheduler_) != 0) return;
    if (only().thread_ < only().threads_.size()) _longjmp(only().threads_[only().thread_].place, 1);
    Thread& thread = only().threads_.emplace_back();
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = thread.stack.data(), .ss_flags = 0, .ss_size = thread.stack.size()};
    makecontext(&context, serve, 0);
    setcontext(&context);
  }

  static void pause() {
    if (_setjmp(only().threads_[only().thread_].place) == 0) _longjmp(only().scheduler_, 1);
  }

  static void serve() {
    while (true) {
      only().body_();
      ++only().ended_;
      pause();
    }
  }

  std::function<void()> body_;
  std::jmp_buf scheduler_{};
  std::deque<Thread> threads_;
  unsigned thread_ = 0;
  unsigned ended_ = 0;
};

std::string host_source(std::string source) {
  for (const auto& [instruction, replacement] : instructions) {
    const std::size_t place = source.find(instruction);
    require(place != std::string::npos, "the dialect's PTX has changed");
    source.replace(place, instruction.size(), replacement);
  }
  const bool uses_barrier = source.find(" BARRIER();") != std::string::npos;
  return std::string(before_source) + source + "\n#define USES_BARRIER " + (uses_barrier ? "1" : "0") +
         std::string(after_source);
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) { return *major = 0, *minor = 0, NVRTC_SUCCESS; }
const char* nvrtcGetErrorString(nvrtcResult /*result*/) { return "an emulated error"; }
nvrtcResult nvrtcGetNumSupportedArchs(int* count) { return *count = 2, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetSupportedArchs(int* list) { return list[0] = 80, list[1] = 90, NVRTC_SUCCESS; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int /*header_count*/,
                               const char* const* /*headers*/, const char* const* /*header_names*/) {
  return *program = reinterpret_cast<nvrtcProgram>(new Program{source}), NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) { return delete &program_of(*program), NVRTC_SUCCESS; }

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*option_count*/, const char* const* /*options*/) {
  std::string folder = (std::filesystem::temp_directory_path() / "catena-kernel-XXXXXX").string();
  require(mkdtemp(folder.data()) != nullptr, "there is no temporary folder");
  std::ofstream(folder + "/kernel.cpp") << host_source(program_of(program).source);
  const std::string command = "cd '" + folder +
                              "' && g++ -std=c++11 -O1 -w -ffp-contract=off -shared -fPIC -nostdlib " +
                              "kernel.cpp -lm -lgcc -o kernel.so";
  const bool compiled = std::system(command.c_str()) == 0;
  std::ostringstream library;
  library << std::ifstream(folder + "/kernel.so", std::ios::binary).rdbuf();
  std::filesystem::remove_all(folder);
  const std::size_t size = library.view().size();
  program_of(program).cubin = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library.str();
  return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram /*program*/, std::size_t* size) { return *size = 1, NVRTC_SUCCESS; }
nvrtcResult nvrtcGetProgramLog(nvrtcProgram /*program*/, char* log) { return *log = '\0', NVRTC_SUCCESS; }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram /*program*/, std::size_t* /*size*/) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetPTX(nvrtcProgram /*program*/, char* /*ptx*/) { return NVRTC_ERROR_INVALID_PROGRAM; }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return *size = program_of(program).cubin.size(), NVRTC_SUCCESS;
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  return std::ranges::copy(program_of(program).cubin, cubin), NVRTC_SUCCESS;
}

// The file stays open, since the loader would take another one with its number for the same library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  require_context();
  std::size_t size = 0;
  std::memcpy(&size, image, sizeof size);
  const int file = memfd_create("kernel", MFD_CLOEXEC);
  require(write(file, static_cast<const char*>(image) + sizeof size, size) > 0, "a module cannot be stored");
  *module = static_cast<CUmodule>(dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW));
  return *module != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function = reinterpret_cast<CUfunction>(
      new Function{static_cast<const int*>(dlsym(module, "traits")),
                   reinterpret_cast<decltype(Function::run_thread)>(dlsym(module, "run_thread"))});
  return dlsym(module, name) != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned groups, unsigned groups_y, unsigned groups_z, unsigned threads,
                        unsigned threads_y, unsigned threads_z, unsigned /*shared_bytes*/, CUstream stream,
                        void** parameters, void** /*extra*/) {
  const Function& function = *reinterpret_cast<Function*>(handle);
  require(groups > 0 && groups_y * groups_z * threads_y * threads_z == 1 && std::cmp_equal(threads, function.traits[2]),
          "the grid does not fit the kernel");
  std::vector<void*> blocks(static_cast<std::size_t>(function.traits[0] - 1));
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = *static_cast<void**>(parameters[i]);
  const auto* first = static_cast<const std::int64_t*>(parameters[blocks.size()]);
  enqueue(stream, [&function, groups, blocks, words = std::vector(first, first + function.traits[1] / 8)]() mutable {
    std::vector<void*> arguments;
    arguments.reserve(blocks.size() + 1);
    for (void*& block : blocks) arguments.push_back(static_cast<void*>(&(block = resolve(block, 1))));
    arguments.push_back(words.data());
    for (unsigned group = 0; group < groups; ++group) Group::run(function, arguments.data(), group);
  });
  return CUDA_SUCCESS;
}

}  // extern "C"
}  // namespace cuda_emulator
