#include "backends/gpu/kernels.hpp"

#include "backends/gpu/disk_cache.hpp"

namespace catena::gpu {

Driver::Kernel Kernels::find(const Call& call, const std::function<KernelText()>& make_text) {
  driver_.require_own_process();
  // Beyond a formula's operands there is only the fault record, whose dtype is fixed.
  std::array<Dtype, max_operands> dtypes{};
  for (int i = 0; i < std::min<int>(call.bindings.size(), max_operands); ++i)
    dtypes[static_cast<std::size_t>(i)] = call.bindings[i].stored;
  const Key key{call.family, call.compute, call.variant, dtypes};
  std::unique_lock lock(mutex_);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  // Other threads may launch while this one compiles. If two compile the same kernel, one result is dropped.
  lock.unlock();
  Driver::Kernel kernel = build(kernel_source(driver_.traits, call, make_text()));
  lock.lock();
  return kernels_.try_emplace(key, kernel).first->second;
}

Driver::Kernel Kernels::build(const std::string& source) {
  const std::string key = "// " + driver_.traits.compiler + '\n' + source;
  if (const std::optional<std::string> binary = read_cached(key)) {
    if (Driver::Kernel kernel = driver_.load(*binary)) return kernel;
  }
  const Driver::Compiled compiled = driver_.compile(source);
  if (!compiled.binary.empty()) write_cached(key, compiled.binary);
  return compiled.kernel;
}

}  // namespace catena::gpu
