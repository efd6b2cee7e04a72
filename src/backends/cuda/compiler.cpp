#include "backends/cuda/compiler.hpp"

#include <nvrtc.h>

#include <algorithm>

#include "backends/cuda/api.hpp"
#include "backends/gpu/cuda_dialect.hpp"
#include "base/fail.hpp"

namespace catena::cuda {

using namespace detail;

struct Nvrtc {
  void check(nvrtcResult result, std::string_view call) const {
    if (result != NVRTC_SUCCESS) fail<DeviceError>("NVRTC: {} failed with {}", call, nvrtcGetErrorString(result));
  }

  std::string version() const {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor), "nvrtcVersion");
    return format("{}.{}", major, minor);
  }

  // NVRTC 13 opens its builtins by name alone, which fails if its folder is not on the loader's path. A library that
  // is loaded already is found by its name. If the file is not there, NVRTC's own search may still succeed.
  void load_builtins() const { library.load_beside("nvrtcVersion", "libnvrtc-builtins.so." + version()); }

  template <class GetSize, class Get>
  std::string read_output(nvrtcProgram program, GetSize get_size, Get get) const {
    std::size_t size = 0;
    check(get_size(program, &size), "measuring its output");
    std::string output(size, '\0');
    check(get(program, output.data()), "reading its output");
    return output;
  }

  SharedLibrary library;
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

void Compiler::load() { const Nvrtc any{SharedLibrary("NVRTC", toolkit_files("nvrtc"))}; }

Compiler::Compiler(int capability)
    : nvrtc_(std::make_shared<Nvrtc>(
          Nvrtc{SharedLibrary(describe_library("NVRTC", capability), toolkit_files("nvrtc", capability))})) {
  nvrtc_->load_builtins();
  int count = 0;
  nvrtc_->check(nvrtc_->nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> known(static_cast<std::size_t>(count));  // in ascending order
  nvrtc_->check(nvrtc_->nvrtcGetSupportedArchs(known.data()), "nvrtcGetSupportedArchs");
  const auto above = std::ranges::upper_bound(known, capability);
  if (above == known.begin()) {
    fail<DeviceError>("this NVRTC is too new for compute capability {}.{}; install an older CUDA toolkit",
                      capability / 10, capability % 10);
  }
  target_ = above[-1];
  makes_machine_code_ = target_ == capability;
  options_ = {format("--gpu-architecture={}_{}", makes_machine_code_ ? "sm" : "compute", above[-1]), "--fmad=false"};
}

gpu::Driver::Traits Compiler::traits() const {
  std::string identity = "NVRTC " + nvrtc_->version();
  for (const std::string& option : options_) identity += ' ' + option;
  gpu::Driver::Traits traits = gpu::cuda_traits(target_);
  traits.compiler = identity;
  return traits;
}

std::string Compiler::compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  nvrtc_->check(nvrtc_->nvrtcCreateProgram(&program, source.c_str(), "catena.cu", 0, nullptr, nullptr),
                "nvrtcCreateProgram");
  const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::nvrtcDestroyProgram)> owner(&program,
                                                                                  nvrtc_->nvrtcDestroyProgram);
  std::vector<const char*> options(options_.size());
  std::ranges::transform(options_, options.begin(), &std::string::c_str);
  const nvrtcResult result = nvrtc_->nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  if (result != NVRTC_SUCCESS) {
    const std::string log = nvrtc_->read_output(program, nvrtc_->nvrtcGetProgramLogSize, nvrtc_->nvrtcGetProgramLog);
    fail<DeviceError>("NVRTC could not compile a kernel ({}):\n{}\n{}", nvrtc_->nvrtcGetErrorString(result),
                      log.substr(0, log.find('\0')), source);
  }
  return makes_machine_code_ ? nvrtc_->read_output(program, nvrtc_->nvrtcGetCUBINSize, nvrtc_->nvrtcGetCUBIN)
                             : nvrtc_->read_output(program, nvrtc_->nvrtcGetPTXSize, nvrtc_->nvrtcGetPTX);
}

}  // namespace catena::cuda
