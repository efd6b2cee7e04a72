#include "platform/host_memory.hpp"

#include <malloc.h>

#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace catena::detail {
namespace {

// Large blocks bypass the heap, which would keep them resident after they are freed.
bool is_mapped(std::size_t bytes) { return bytes >= std::size_t{2} << 20U; }

}  // namespace

// Windows grants no more memory than it has, so the allocation itself is the check.
void* allocate_host_block(std::size_t bytes, std::size_t alignment) {
  return is_mapped(bytes) ? VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
                          : _aligned_malloc(bytes, alignment);
}

void free_host_block(void* block, std::size_t bytes) noexcept {
  is_mapped(bytes) ? static_cast<void>(VirtualFree(block, 0, MEM_RELEASE)) : _aligned_free(block);
}

std::int64_t os::available_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) != 0 ? static_cast<std::int64_t>(status.ullAvailPageFile) : INT64_MAX;
}

}  // namespace catena::detail
