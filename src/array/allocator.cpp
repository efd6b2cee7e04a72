#include "array/allocator.hpp"

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

#include "base/fail.hpp"

namespace catena::detail {
namespace {

constexpr std::int64_t allowance = std::int64_t{8} << 20;

// Rounds a request up to one of eight sizes per doubling, so that similar requests share blocks and at most an eighth
// is wasted.
std::int64_t block_capacity(std::int64_t bytes) {
  const auto power = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const std::int64_t step = std::max<std::int64_t>(power / 8, 256);
  return std::max<std::int64_t>((bytes + step - 1) / step, 1) * step;
}

}  // namespace

CachingAllocator::CachingAllocator(std::string device_name, MemorySource& source)
    : device_name_(std::move(device_name)), source_(source) {}

CachingAllocator::Block CachingAllocator::allocate(std::int64_t bytes) {
  Block block{.capacity = block_capacity(bytes)};
  const std::scoped_lock lock(mutex_);
  const auto bin = cache_.find(block.capacity);
  if (bin != cache_.end() && !bin->second.empty()) {
    // A block that this thread freed lately is still in its own cache, from which another core would have to fetch it.
    std::vector<Cached>& blocks = bin->second;
    const auto recent = blocks.rbegin() + std::min<std::ptrdiff_t>(std::ssize(blocks), 64);
    const auto own = std::ranges::find(blocks.rbegin(), recent, std::this_thread::get_id(), &Cached::freed_by);
    const auto chosen = std::prev(own != recent ? own.base() : blocks.end());
    block.data = chosen->data;
    blocks.erase(chosen);
    cached_ -= block.capacity;
  } else {
    const std::int64_t most = std::max(most_lent_, lent_ + block.capacity);
    shrink_cache_to(most - (lent_ + block.capacity) + most / 2 + allowance);
    block.data = source_.allocate(block.capacity);
  }
  if (block.data == nullptr) {
    shrink_cache_to(0);
    source_.settle();
    block.data = source_.allocate(block.capacity);
  }
  if (block.data == nullptr) {
    fail<OutOfMemoryError>("{} has no memory for {} more bytes, with {} bytes in use", device_name_, bytes,
                           live_bytes_.load());
  }
  lent_ += block.capacity;
  most_lent_ = std::max(most_lent_, lent_);
  return block;
}

void CachingAllocator::free(Block block) noexcept {
  const std::scoped_lock lock(mutex_);
  lent_ -= block.capacity;
  try {
    cache_[block.capacity].push_back({block.data, ++clock_, std::this_thread::get_id()});
    cached_ += block.capacity;
  } catch (const std::bad_alloc&) {
    source_.free(block.data, block.capacity);
  }
}

void CachingAllocator::free_cached() {
  const std::scoped_lock lock(mutex_);
  shrink_cache_to(0);
  source_.settle();
  most_lent_ = lent_;
}

MemoryStats CachingAllocator::stats() {
  const std::scoped_lock lock(mutex_);
  return {.live_bytes = live_bytes_.load(), .peak_bytes = peak_bytes_.load(), .cached_bytes = cached_};
}

void CachingAllocator::shrink_cache_to(std::int64_t bytes) {
  while (cached_ > bytes) {
    auto& [capacity, blocks] = *std::ranges::min_element(
        cache_, {}, [](const auto& bin) { return bin.second.empty() ? UINT64_MAX : bin.second.front().freed_at; });
    auto kept = blocks.begin();
    for (; kept != blocks.end() && cached_ > bytes; ++kept) {
      source_.free(kept->data, capacity);
      cached_ -= capacity;
    }
    blocks.erase(blocks.begin(), kept);
  }
}

}  // namespace catena::detail
