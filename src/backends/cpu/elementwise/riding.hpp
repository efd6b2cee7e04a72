#pragma once

#include "array/storage.hpp"
#include "base/thread_context.hpp"
#include "formula/tape.hpp"
#include "kernels/rider.hpp"

namespace catena::cpu {

/// Takes the thread's Rider if it shares all of `array` with the kernel. The kernel must then apply it to each element
/// at least once, and to none twice unless it has written that element again.
class Riding {
 public:
  Riding() = default;
  Riding(const Array& array, bool leads) {
    detail::Rider* const offered = detail::thread_context.rider;
    if (offered == nullptr || offered->leads != leads || array.dtype() != offered->shared->dtype() ||
        array.size() != offered->shared->size() || detail::host_bytes(array) != detail::host_bytes(*offered->shared))
      return;
    offered->is_taken = true;
    rider_ = offered;
  }

  explicit operator bool() const noexcept { return rider_ != nullptr; }
  /// The work for one element, in the unit of `parallel_for`.
  std::int64_t cost() const { return rider_ != nullptr ? rider_->formula.tape().cost : 0; }

  /// Applies it to `rows` runs of `width` elements of the shared array, which lie `step` apart and start at `first`.
  void apply(const void* first, std::int64_t width, std::int64_t rows = 1, std::int64_t step = 0) const {
    if (rider_ != nullptr) run(first, width, rows, step);
  }
  /// Renews the offer, because the array will be written again.
  void give_back() const {
    if (rider_ != nullptr) rider_->is_taken = false;
  }

 private:
  void run(const void* first, std::int64_t width, std::int64_t rows, std::int64_t step) const;

  detail::Rider* rider_ = nullptr;
};

}  // namespace catena::cpu
