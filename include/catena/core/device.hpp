#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace catena {

class Device;

namespace detail {
class Backend;
inline Backend& backend_of(const Device& device) noexcept;
}  // namespace detail

/// The memory use of a device's allocator.
struct MemoryStats {
  /// The bytes that arrays occupy now.
  std::int64_t live_bytes = 0;
  /// The highest `live_bytes` since the last `reset_peak_memory`.
  std::int64_t peak_bytes = 0;
  /// The bytes that are kept for reuse, which `free_cached_memory` releases.
  std::int64_t cached_bytes = 0;
};

/// A place where arrays live and kernels run. A name converts to a device, so `x.to("cuda:0")` works.
class Device {
 public:
  /// The CPU.
  Device();
  Device(std::string_view name);
  Device(const std::string& name) : Device(std::string_view(name)) {}
  // A template, so that a literal 0 is not taken for a null name.
  template <std::same_as<char> Char>
  Device(const Char* name) : Device(std::string_view(name == nullptr ? "" : name)) {}
  explicit Device(detail::Backend& backend) noexcept : backend_(&backend) {}

  /// The name that `get_device` takes: "cpu" or "cuda:0", say.
  const std::string& name() const noexcept;
  /// Whether the program can address this device's memory.
  bool is_host() const noexcept;
  /// Waits for the work that was sent to the device, and throws any error that it found, such as a bad index.
  void synchronize() const;

  /// The device that runs the operations that this one does not support. It is the CPU.
  Device fallback_device() const;
  /// How often this device's arrays were copied to the fallback device for an operation.
  std::int64_t fallback_count() const noexcept;

  /// The current memory use of this device's allocator.
  MemoryStats memory_stats() const;
  /// Resets `MemoryStats::peak_bytes` to the number of bytes in use now.
  void reset_peak_memory() const;
  /// Gives cached memory back to the system.
  void free_cached_memory() const;
  /// Sets how many bytes the CPU kernels may keep as packed copies of weights, and returns the limit before. It holds
  /// for all devices on the processor together, and starts at 256 MB. With 0, there is only one copy of the weights.
  static std::int64_t limit_packed_weights(std::int64_t bytes);

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Backend& detail::backend_of(const Device& device) noexcept;

  detail::Backend* backend_;
};

detail::Backend& detail::backend_of(const Device& device) noexcept { return *device.backend_; }

/// The device of that name: "cpu", "native:N", "cuda:N", "opencl:N" (":0" may be left out), "intel64", or "auto" for
/// the first GPU if there is one and else the CPU. It also takes Chainer's "@numpy", "@cupy:N", "@intel64" and numbers.
/// If the device is absent, the DeviceError says what is missing and what is there.
Device get_device(std::string_view name);
/// The GPU with that number, or the CPU for a negative number. GPUs are numbered by CUDA if it finds any, and otherwise
/// by OpenCL.
Device get_device(int number);

/// An entry of `available_devices`.
struct DeviceInfo {
  /// The name to pass to `get_device`.
  std::string name = {};
  /// A description of the hardware or library, for people to read.
  std::string description = {};
  /// Whether the device is a GPU. It is false for an OpenCL device that runs on a CPU.
  bool is_gpu = false;
};

/// Lists this machine's devices, except the "native:N" ones, without initializing any of them.
std::vector<DeviceInfo> available_devices();

std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace catena
