#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "array/allocator.hpp"
#include "array/storage.hpp"

// A cache of packed weights. CPU kernels pack weights, which means copying them into the order in which they are read.
// When the same unchanged weights are packed twice in a row, as in inference and in recurrent networks, the copy is
// kept until the weights are written, freed or packed in another way.
namespace catena::detail {

/// What a storage remembers about being packed.
struct PackingState {
  std::atomic<std::uint64_t> last_request = 0;  // the hash of the latest request
  std::atomic<bool> is_kept = false;
};

/// Numbers that identify a way of packing, such as block sizes. Together with the array they determine the copy.
using PackingRecipe = std::array<std::int64_t, 8>;

class PackedCopy {
 public:
  /// Finds the cached copy, or else allocates memory for a new one, which the caller must fill.
  PackedCopy(const Array& source, const PackingRecipe& recipe, std::int64_t bytes);

  /// Whether the copy is cached, or should be. Each call counts as a request, and the second equal request in a row is
  /// granted.
  static bool is_wanted(const Array& source, const PackingRecipe& recipe, std::int64_t bytes);

  /// Notes a use that needs no packing, as in decoding. Requests with such uses between them are not in a row.
  static void note_unpacked_use(const Array& source) {
    PackingState* state = storage_of(source).packing_state();
    if (state != nullptr && state->last_request.load(std::memory_order_relaxed) != 0) state->last_request = 0;
  }

  bool is_filled() const noexcept;
  /// Marks the memory as filled, and puts the copy in the cache.
  void keep();
  template <class T>
  T* data() const noexcept {
    return static_cast<T*>(data_);
  }

  struct Body;

 private:
  std::shared_ptr<Body> body_;
  Array own_;  // in its place during a real-time replay, which must not wait for the cache's lock
  void* data_;
};

/// Sets the most bytes of all copies together, and returns the limit before. If they take more, all are dropped.
std::int64_t limit_packed_copies(std::int64_t bytes);
void drop_packed_copies(Storage& source) noexcept;
/// Drops the copies whose memory came from this allocator.
void drop_packed_copies(const CachingAllocator& allocator);
std::int64_t packed_bytes(const CachingAllocator& allocator);

}  // namespace catena::detail
