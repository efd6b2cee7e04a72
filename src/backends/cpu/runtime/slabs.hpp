// Runs a float32 kernel on 16-bit floats. The batch is cut into slabs of a few examples, each of which is widened,
// passes through the kernel, and is rounded into the result while it is still in the cache.
#pragma once

#include <atomic>
#include <catena/core/threads.hpp>
#include <mutex>

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "base/thread_context.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {

class Slabs {
 public:
  /// `elements` is the size of the kernel's largest array, whose first axis has `batch` entries. A slab is made large
  /// enough to repay reading that many `weights`. Its size does not depend on the threads.
  Slabs(std::int64_t batch, std::int64_t elements, std::int64_t weights = 0) : batch_(batch) {
    constexpr std::int64_t cached_elements = 1 << 15;  // 128 KB of float32, so that a few such arrays fit in L2
    size_ = even_block(batch, std::max<std::int64_t>(std::max(cached_elements, 2 * weights) / (elements / batch), 1));
  }

  std::int64_t count() const { return detail::divide_up(batch_, size_); }
  Slice operator[](std::int64_t index) const { return {index * size_, std::min((index + 1) * size_, batch_)}; }

  /// Calls `body(index)` for each index below `count`. If there are enough, each runs whole on one thread. Otherwise
  /// the kernel divides each among the threads.
  static void each(std::int64_t count, const auto& body) {
    const detail::Modes modes = detail::thread_context.modes;
    const bool is_ample = count >= 4 * std::int64_t{get_num_threads()} || count % get_num_threads() == 0;
    parallel_each(count, is_ample ? parallel_grain : 0, [&](std::int64_t index) {
      const detail::ScopedValue as_the_caller(detail::thread_context.modes, modes);
      body(index);
    });
  }

  /// Returns a slab of x in float32, with its order in memory.
  static Array widened(const Array& x, const Slice& slab) {
    const Array part = x.slice(0, slab);
    Array wide = detail::allocate_in_order(part.shape(), detail::memory_order(x), Dtype::float32, x.device());
    wide.copy_from(part);
    return wide;
  }

  /// Stores a slab's result in `whole`, which the first one to come allocates.
  void store(const Array& result, const Slice& slab, Dtype dtype, Array& whole) {
    std::unique_lock lock(mutex_);
    if (!whole.defined()) {
      Shape shape = result.shape();
      shape[0] = batch_;
      Ints order{0};
      std::ranges::copy_if(detail::memory_order(result), std::back_inserter(order),
                           [](std::int64_t axis) { return axis > 0; });
      whole = detail::allocate_in_order(shape, order, dtype, result.device());
    }
    lock.unlock();
    whole.slice(0, slab).copy_from(result);
  }

  /// Returns `kernel(wide slab of x, slab)` for the whole batch, in the dtype of x, or nothing if the kernel declines.
  Array map(const Array& x, const auto& kernel) {
    Array y;
    std::atomic<bool> declined = false;
    each(count(), [&](std::int64_t index) {
      const Slice slab = (*this)[index];
      const Array result = declined ? Array() : kernel(widened(x, slab), slab);
      result.defined() ? store(result, slab, x.dtype(), y) : declined.store(true);
    });
    return declined ? Array() : y;
  }

 private:
  std::int64_t batch_;
  std::int64_t size_;
  std::mutex mutex_;
};

}  // namespace catena::cpu
