#include "support/heap.hpp"

#include <cstdlib>
#include <new>

namespace {

constinit thread_local std::int64_t allocations = 0;

}  // namespace

std::int64_t catena::tests::heap_allocations() noexcept { return allocations; }

#ifndef __SANITIZE_ADDRESS__
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* block = std::malloc(bytes == 0 ? 1 : bytes)) return block;
  throw std::bad_alloc();
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
#endif
