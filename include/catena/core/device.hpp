#pragma once

#include <concepts>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace catena {

namespace detail {
class Backend;
}

/// What a device's allocator holds, in bytes.
struct MemoryStats {
  std::int64_t live_bytes = 0;    ///< in arrays now
  std::int64_t peak_bytes = 0;    ///< the most that was live since `reset_peak_memory`
  std::int64_t cached_bytes = 0;  ///< freed, and kept for reuse
};

/// A place where arrays live and kernels run. A name converts to a device, so `x.to("native:1")` works.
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

  /// The name that `get_device` takes: "cpu" or "native:1", say.
  const std::string& name() const noexcept;
  /// Whether the program can address this device's memory.
  bool is_host() const noexcept;
  /// Waits for the work that was sent to the device.
  void synchronize() const;

  MemoryStats memory_stats() const;
  void reset_peak_memory() const;
  /// Gives cached memory back to the system.
  void free_cached_memory() const;

  detail::Backend& backend() const noexcept { return *backend_; }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  detail::Backend* backend_;
};

/// The device of that name: "cpu", or "native:N" for the Nth device in host memory, of which "cpu" is number 0.
Device get_device(std::string_view name);

std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace catena
