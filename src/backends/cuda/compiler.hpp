#pragma once

#include <string>
#include <vector>

#include "backends/gpu/driver.hpp"

namespace catena::cuda {

/// NVRTC, set up for one kind of GPU. It needs no driver.
class Compiler {
 public:
  /// Throws a DeviceError if the library is missing.
  static void load();

  /// `capability` is 90 for compute capability 9.0. Throws a DeviceError if NVRTC does not go that low.
  explicit Compiler(int capability);

  gpu::Driver::Traits traits() const;
  /// Machine code, or PTX for the driver to finish if the GPU is newer than NVRTC.
  std::string compile(const std::string& source) const;

 private:
  std::vector<std::string> options_;
  bool makes_machine_code_;
};

}  // namespace catena::cuda
