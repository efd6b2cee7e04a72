#pragma once

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/immovable.hpp"
#include "kernels/backend.hpp"

namespace catena::cpu {

class ScratchBlock : detail::Immovable {
 public:
  [[gnu::noinline]] explicit ScratchBlock(std::int64_t bytes) {
    if (detail::runs_in_real_time()) {
      planned_ = detail::allocate({bytes}, Dtype::uint8, Device());
    } else {
      block_ = detail::cpu_backend().allocator().allocate(bytes);
    }
  }
  [[gnu::noinline]] ~ScratchBlock() {
    if (block_.data != nullptr) detail::cpu_backend().allocator().free(block_);
  }

  void* data() const { return planned_.defined() ? detail::host_bytes(planned_) : block_.data; }

 private:
  detail::CachingAllocator::Block block_;
  Array planned_;
};

/// Uninitialized working memory for a kernel, aligned for any vector. Up to `LocalBytes` lie in the object itself, and
/// more comes from the CPU's caching allocator or, in a real-time replay, from the arena.
template <class T, std::size_t LocalBytes = 2048>
class Scratch : detail::Immovable {
 public:
  explicit Scratch(std::int64_t count) {
    const std::int64_t bytes = count * std::int64_t{sizeof(T)};
    if (bytes > std::int64_t{sizeof local_}) data_ = static_cast<T*>(outside_.emplace(bytes).data());
  }

  T* data() noexcept { return data_; }
  T& operator[](std::int64_t i) noexcept { return data_[i]; }
  const T* data() const noexcept { return data_; }

 private:
  alignas(detail::host_alignment) T local_[LocalBytes / sizeof(T)];
  T* data_ = local_;
  std::optional<ScratchBlock> outside_;
};

}  // namespace catena::cpu
