#pragma once

#include <cublas_v2.h>
#include <cuda.h>

#include <optional>
#include <string>
#include <vector>

#include "base/immovable.hpp"
#include "platform/shared_library.hpp"

namespace catena::cuda {

/// The functions of the CUDA driver API. Catena does not use the CUDA runtime.
struct Api {
  detail::SharedLibrary library{"NVIDIA's driver", {"libcuda.so.1"}};
  CATENA_IMPORT(cuInit);
  CATENA_IMPORT(cuDriverGetVersion);
  CATENA_IMPORT(cuGetErrorName);
  CATENA_IMPORT(cuDeviceGetCount);
  CATENA_IMPORT(cuDeviceGet);
  CATENA_IMPORT(cuDeviceGetName);
  CATENA_IMPORT(cuDeviceGetAttribute);
  CATENA_IMPORT(cuDevicePrimaryCtxRetain);
  CATENA_IMPORT(cuCtxPushCurrent);
  CATENA_IMPORT(cuCtxPopCurrent);
  CATENA_IMPORT(cuStreamCreate);
  CATENA_IMPORT(cuStreamSynchronize);
  CATENA_IMPORT(cuStreamWaitEvent);
  CATENA_IMPORT(cuStreamBeginCapture);
  CATENA_IMPORT(cuStreamEndCapture);
  CATENA_IMPORT(cuGraphInstantiateWithFlags);
  CATENA_IMPORT(cuGraphLaunch);
  CATENA_IMPORT(cuGraphDestroy);
  CATENA_IMPORT(cuGraphExecDestroy);
  CATENA_IMPORT(cuEventCreate);
  CATENA_IMPORT(cuEventRecord);
  CATENA_IMPORT(cuEventQuery);
  CATENA_IMPORT(cuEventSynchronize);
  CATENA_IMPORT(cuEventDestroy);
  CATENA_IMPORT(cuMemAlloc);
  CATENA_IMPORT(cuMemFree);
  CATENA_IMPORT(cuMemPoolCreate);
  CATENA_IMPORT(cuMemPoolSetAttribute);
  CATENA_IMPORT(cuMemPoolTrimTo);
  CATENA_IMPORT(cuMemAllocFromPoolAsync);
  CATENA_IMPORT(cuMemFreeAsync);
  CATENA_IMPORT(cuMemHostAlloc);
  CATENA_IMPORT(cuMemcpyHtoDAsync);
  CATENA_IMPORT(cuMemcpyDtoHAsync);
  CATENA_IMPORT(cuModuleLoadData);
  CATENA_IMPORT(cuModuleGetFunction);
  CATENA_IMPORT(cuLaunchKernel);
};

/// Loads the driver, or throws a DeviceError.
const Api& api();
/// Throws an OutOfMemoryError or a DeviceError that names `call`, unless the result is success.
void check(CUresult result, std::string_view call);

/// Returns the newest major version of the toolkit that the driver can run, or that of the headers if there is no
/// driver.
int toolkit_version();
/// Returns the files to try for a toolkit library such as "nvrtc", from `toolkit_version()` down to version 12. Given a
/// compute capability, such as 61 for 6.1, it leaves out the versions that no longer support that GPU.
std::vector<std::string> toolkit_files(std::string_view name, std::optional<int> capability = {});
/// Returns the paths to try for one file: the loader's own search, CUDA_HOME, and the toolkit's default folder.
std::vector<std::string> toolkit_places(const std::string& file);
/// Returns the name by which an error refers to a library that is missing for a GPU of this compute capability.
std::string describe_library(std::string_view title, int capability);

/// Makes a context current until the end of the scope, and then restores the one that was current before.
class ContextScope : detail::Immovable {
 public:
  explicit ContextScope(CUcontext context) noexcept : is_pushed_(api().cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  ~ContextScope() {
    CUcontext own = nullptr;
    if (is_pushed_) api().cuCtxPopCurrent(&own);
  }

 private:
  bool is_pushed_;  // if not, the call that needs the context fails and says why
};

}  // namespace catena::cuda
