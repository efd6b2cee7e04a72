#include <catena/core/device.hpp>
#include <ostream>

#include "array/packed_copies.hpp"
#include "kernels/backend.hpp"
#include "kernels/launch.hpp"

namespace catena {

Device::Device() : backend_(&detail::cpu_backend()) {}
Device::Device(std::string_view name) : Device(get_device(name)) {}

const std::string& Device::name() const noexcept { return backend_->name(); }
bool Device::is_host() const noexcept { return backend_->is_host(); }
void Device::synchronize() const {
  if (detail::thread_context.kernel_observer != nullptr) detail::thread_context.kernel_observer->settle();
  backend_->synchronize();
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): a later device may have another
Device Device::fallback_device() const { return {}; }
std::int64_t Device::fallback_count() const noexcept { return backend_->counters.fallbacks; }

MemoryStats Device::memory_stats() const {
  MemoryStats stats = backend_->allocator().stats();
  if (is_host()) stats.cached_bytes += detail::packed_bytes(backend_->allocator());
  return stats;
}
void Device::reset_peak_memory() const { backend_->allocator().reset_peak(); }
void Device::free_cached_memory() const {
  detail::drop_packed_copies(backend_->allocator());
  backend_->allocator().free_cached();
}

std::int64_t Device::limit_packed_weights(std::int64_t bytes) { return detail::limit_packed_copies(bytes); }

detail::CachingAllocator& detail::allocator_of(const Device& device) { return backend_of(device).allocator(); }

std::ostream& operator<<(std::ostream& out, const Device& device) { return out << device.name(); }

}  // namespace catena
