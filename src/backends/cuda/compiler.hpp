#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/gpu/driver.hpp"

namespace catena::cuda {

struct Nvrtc;

/// Compiles kernels with NVRTC for one compute capability. It works without a GPU driver.
class Compiler {
 public:
  /// Checks that some version of NVRTC can be loaded, and throws a DeviceError if not.
  static void load();

  /// `capability` is 90 for compute capability 9.0. It takes the newest NVRTC that serves that GPU, or throws a
  /// DeviceError.
  explicit Compiler(int capability);

  gpu::Driver::Traits traits() const;
  /// Returns machine code, or PTX for the driver to compile further if the GPU is newer than NVRTC.
  std::string compile(const std::string& source) const;

 private:
  std::shared_ptr<const Nvrtc> nvrtc_;
  std::vector<std::string> options_;
  int target_;  // the compute capability that it compiles for
  bool makes_machine_code_;
};

}  // namespace catena::cuda
