#pragma once

#include <cstddef>

namespace catena::detail {

/// Memory for the small objects that every operation makes, from free lists of the calling thread.
/// A block may be freed by any thread, also during static destruction.
void* pool_allocate(std::size_t bytes);
void pool_free(void* block, std::size_t bytes) noexcept;

}  // namespace catena::detail
