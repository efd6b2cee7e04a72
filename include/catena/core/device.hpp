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

/// What a device's allocator holds, in bytes.
struct MemoryStats {
  std::int64_t live_bytes = 0;    ///< in arrays now
  std::int64_t peak_bytes = 0;    ///< the most that was live since `reset_peak_memory`
  std::int64_t cached_bytes = 0;  ///< freed, and kept for reuse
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

  /// Where an operation runs that this device cannot: the CPU.
  Device fallback_device() const;
  /// How often this device's arrays were copied there for an operation.
  std::int64_t fallback_count() const noexcept;

  /// What its allocator holds now.
  MemoryStats memory_stats() const;
  /// Restarts the peak from what is live now.
  void reset_peak_memory() const;
  /// Gives cached memory back to the system.
  void free_cached_memory() const;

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
/// The GPU of that number, or the CPU for a negative one. The GPUs are CUDA's if it has any, and else OpenCL's.
Device get_device(int number);

/// An entry of `available_devices`.
struct DeviceInfo {
  /// As `get_device` takes it.
  std::string name = {};
  /// The hardware or library, for people to read.
  std::string description = {};
  /// False for a CPU behind OpenCL too.
  bool is_gpu = false;
};

/// The devices that this machine has, but for "native:N". It opens none of them.
std::vector<DeviceInfo> available_devices();

std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace catena
