#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// Guards the paths that have never run on a real GPU. The first use of each configuration computes a small case, and
/// compares it with the CPU's result. If they differ, the path is not taken, and there is a warning.
class Trials {
 public:
  /// Computes the small case on a device. For the GPU it takes the path on trial, and returns no array if that
  /// declines.
  using Case = std::function<Arrays(const Device&)>;

  Trials(const Driver& driver, const Device& device) : driver_(driver), device_(device) {}

  /// `what` names the path and its configuration.
  bool passes(const std::string& what, const Case& small_case);

  /// Small whole numbers, which are the same for one `seed`.
  static Array sample(const Shape& shape, Dtype dtype, const Device& device, std::uint64_t seed);

 private:
  const Driver& driver_;
  Device device_;
  std::mutex mutex_;
  std::map<std::string, bool> verdicts_;
};

}  // namespace catena::gpu
