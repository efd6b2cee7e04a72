#pragma once

#include "base/immovable.hpp"
#include "kernels/backend.hpp"

namespace catena::cpu {

/// Uninitialized working memory for a kernel, aligned for any vector. Up to `LocalBytes` lie in the object itself, and
/// more comes from the CPU's caching allocator.
template <class T, std::size_t LocalBytes = 2048>
class Scratch : detail::Immovable {
 public:
  explicit Scratch(std::int64_t count) {
    const std::int64_t bytes = count * std::int64_t{sizeof(T)};
    if (bytes > std::int64_t{sizeof local_}) block_ = detail::cpu_backend().allocator().allocate(bytes);
  }
  ~Scratch() {
    if (block_.data != nullptr) detail::cpu_backend().allocator().free(block_);
  }

  T* data() noexcept { return block_.data != nullptr ? static_cast<T*>(block_.data) : local_; }
  T& operator[](std::int64_t i) noexcept { return data()[i]; }

 private:
  alignas(detail::host_alignment) T local_[LocalBytes / sizeof(T)];
  detail::CachingAllocator::Block block_;
};

}  // namespace catena::cpu
