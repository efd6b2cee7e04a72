#pragma once

#include <memory>

#include "backends/cuda/api.hpp"
#include "backends/gpu/driver.hpp"
#include "base/immovable.hpp"

namespace catena::cuda {

/// Convolutions by cuDNN. The stream's context must be current during each call.
class Cudnn : detail::Immovable {
 public:
  /// Throws a DeviceError if the library is missing or does not start.
  static std::unique_ptr<Cudnn> open();

  virtual ~Cudnn() = default;

  /// Returns false if cuDNN has no algorithm that is deterministic, direct and modest in memory.
  virtual bool convolve(const gpu::Convolution& convolution, CUstream stream) = 0;
};

}  // namespace catena::cuda
