// Runs a float32 kernel on 16-bit floats. The batch is cut into slabs of a few examples, each of which is widened,
// passes through the kernel, and is rounded into the result while it is still in the cache.
#pragma once

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {

class Slabs {
 public:
  /// `elements` is the size of the kernel's largest array, whose first axis has `batch` entries.
  Slabs(std::int64_t batch, std::int64_t elements) : batch_(batch) {
    constexpr std::int64_t most_elements = 1 << 19;  // 2 MB of float32
    size_ = even_block(batch, std::max<std::int64_t>(most_elements / (elements / batch), 1));
  }

  /// Calls `body(slab)` for each range of examples until it returns false, and returns whether it never did.
  bool all(const auto& body) const {
    for (std::int64_t first = 0; first < batch_; first += size_) {
      if (!body(Slice{first, std::min(first + size_, batch_)})) return false;
    }
    return true;
  }

  /// Returns a slab of x in float32, with its order in memory.
  static Array widened(const Array& x, const Slice& slab) {
    const Array part = x.slice(0, slab);
    Array wide = detail::allocate_in_order(part.shape(), detail::memory_order(x), Dtype::float32, x.device());
    wide.copy_from(part);
    return wide;
  }

  /// Stores a slab's result in `whole`, which the first one allocates. Returns false if the kernel declined.
  bool store(const Array& result, const Slice& slab, Dtype dtype, Array& whole) const {
    if (!result.defined()) return false;
    if (!whole.defined()) {
      Shape shape = result.shape();
      shape[0] = batch_;
      Ints order{0};
      std::ranges::copy_if(detail::memory_order(result), std::back_inserter(order),
                           [](std::int64_t axis) { return axis > 0; });
      whole = detail::allocate_in_order(shape, order, dtype, result.device());
    }
    whole.slice(0, slab).copy_from(result);
    return true;
  }

  /// Returns `kernel(wide slab of x, slab)` for the whole batch, in the dtype of x, or nothing if the kernel declines.
  Array map(const Array& x, const auto& kernel) const {
    Array y;
    return all([&](const Slice& slab) { return store(kernel(widened(x, slab), slab), slab, x.dtype(), y); }) ? y
                                                                                                             : Array();
  }

 private:
  std::int64_t batch_;
  std::int64_t size_;
};

}  // namespace catena::cpu
