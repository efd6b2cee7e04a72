// Finds the back end for a device's name.
#include <pthread.h>

#include <charconv>
#include <map>
#include <memory>
#include <mutex>

#include "backends/cpu/cpu_backend.hpp"
#include "core/fail.hpp"

namespace catena {
namespace {

class NativeDevices {
 public:
  // Never destroyed: a user's static arrays may outlive every other static.
  static NativeDevices& instance() {
    static auto* const devices = new NativeDevices;
    return *devices;
  }

  detail::Backend& get(unsigned index) {
    const std::scoped_lock lock(mutex_);
    std::unique_ptr<detail::Backend>& backend = backends_[index];
    if (!backend) backend = std::make_unique<cpu::CpuBackend>(index == 0 ? "cpu" : fmt::format("native:{}", index));
    return *backend;
  }

 private:
  // The child of a fork must not inherit a lock that another thread held.
  NativeDevices() { pthread_atfork(lock_all, unlock_all, unlock_all); }

  static void lock_all() {
    instance().mutex_.lock();
    for (const auto& [index, backend] : instance().backends_) backend->allocator().mutex().lock();
  }
  static void unlock_all() {
    for (const auto& [index, backend] : instance().backends_) backend->allocator().mutex().unlock();
    instance().mutex_.unlock();
  }

  std::mutex mutex_;
  std::map<unsigned, std::unique_ptr<detail::Backend>> backends_;
};

}  // namespace

detail::Backend& detail::cpu_backend() {
  static Backend& backend = NativeDevices::instance().get(0);
  return backend;
}

Device get_device(std::string_view name) {
  if (name == "cpu" || name == "native") return {};
  constexpr std::string_view native = "native:";
  if (name.starts_with(native)) {
    unsigned index = 0;
    const auto [end, error] = std::from_chars(name.data() + native.size(), name.data() + name.size(), index);
    if (error == std::errc() && end == name.data() + name.size()) return Device(NativeDevices::instance().get(index));
  }
  detail::fail<DeviceError>("get_device: there is no device '{}'; there are cpu and native:N for N = 0, 1, ...", name);
}

}  // namespace catena
