#pragma once

#include <atomic>
#include <catena/core/device.hpp>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/immovable.hpp"

namespace catena::detail {

/// The alignment of a new array's elements in host memory: one cache line, which also suits the widest vectors.
inline constexpr std::size_t host_alignment = 64;

/// Where an allocator gets its blocks.
class MemorySource : Immovable {
 public:
  virtual ~MemorySource() = default;

  /// Returns null if there is no memory.
  virtual void* allocate(std::int64_t bytes) = 0;
  /// Work that was sent to the device earlier may still use the block.
  virtual void free(void* block, std::int64_t bytes) noexcept = 0;
  /// Waits until the freed blocks have really gone back to the system.
  virtual void settle() noexcept {}
};

/// Keeps freed blocks for reuse, since a training step asks for the same sizes as the one before it.
/// Live and cached blocks together stay within 1.5 times the most that was ever live, plus a small allowance;
/// the blocks that were freed longest ago go first.
class CachingAllocator : Immovable {
 public:
  struct Block {
    void* data = nullptr;
    std::int64_t capacity = 0;
  };

  CachingAllocator(std::string device_name, MemorySource& source);
  ~CachingAllocator() { free_cached(); }

  Block allocate(std::int64_t bytes);
  void free(Block block) noexcept;
  void free_cached();
  /// Waits until the work sent to the device so far no longer uses any block.
  void settle() noexcept { source_.settle(); }

  /// Adds an array's bytes to the live total. A negative number takes them off.
  void count(std::int64_t bytes) noexcept {
    const std::int64_t live = live_bytes_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    std::int64_t peak = peak_bytes_.load(std::memory_order_relaxed);
    while (live > peak && !peak_bytes_.compare_exchange_weak(peak, live, std::memory_order_relaxed)) {
    }
  }
  MemoryStats stats();
  void reset_peak() noexcept { peak_bytes_ = live_bytes_.load(); }

  /// The fork handlers hold this mutex across a fork, so that the child finds the cache in a consistent state.
  std::mutex& mutex() noexcept { return mutex_; }

 private:
  struct Cached {
    void* data;
    std::uint64_t freed_at;
    std::thread::id freed_by;
  };

  void shrink_cache_to(std::int64_t bytes);

  std::string device_name_;
  MemorySource& source_;
  std::atomic<std::int64_t> live_bytes_ = 0;
  std::atomic<std::int64_t> peak_bytes_ = 0;

  std::mutex mutex_;
  std::map<std::int64_t, std::vector<Cached>> cache_;  // keyed by capacity; the oldest block of each comes first
  std::uint64_t clock_ = 0;
  std::int64_t cached_ = 0;
  std::int64_t lent_ = 0;  // the capacity of the blocks in use
  std::int64_t most_lent_ = 0;
};

/// The allocator of a device. It is defined with the rest of `Device`, in src/kernels.
CachingAllocator& allocator_of(const Device& device);

}  // namespace catena::detail
