#pragma once

#include <cstdint>

namespace catena::tests {

/// How often this thread has called `operator new`. Under AddressSanitizer it does not count.
std::int64_t heap_allocations() noexcept;

}  // namespace catena::tests
