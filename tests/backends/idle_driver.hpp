#pragma once

#include "backends/families.hpp"
#include "backends/gpu/dry_driver.hpp"

namespace catena::tests {

/// A dry driver with little memory, whose work never ends and whose kernels can be cached.
class IdleDriver : public gpu::DryDriver {
 public:
  IdleDriver() { passes_fences = false; }

  void* allocate_block(std::int64_t bytes) override {
    if (bytes > room) return nullptr;
    room -= bytes;
    return this;
  }
  void free_block(void* /*block*/, std::int64_t bytes) noexcept override { room += bytes; }

  Compiled compile(const std::string& source) override { return {DryDriver::compile(source).kernel, "binary"}; }
  Kernel load(const std::string& binary) override { return loads && binary == "binary" ? this : nullptr; }

  std::int64_t room = std::int64_t{1} << 30;
  bool loads = true;
};

/// A device of its own, which has to outlive its arrays.
struct IdleDevice {
  IdleDriver* driver = new IdleDriver;
  std::unique_ptr<detail::Backend> backend = gpu::make_backend("idle", std::unique_ptr<gpu::Driver>(driver));
  Device device{*backend};
};

}  // namespace catena::tests
