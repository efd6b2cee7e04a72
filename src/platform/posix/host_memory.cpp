#include "platform/host_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "platform/free_memory.hpp"
#include "platform/system.hpp"

namespace catena::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

// Large blocks bypass malloc, whose heap would keep them resident after they are freed.
bool is_mapped([[maybe_unused]] std::size_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  return false;
#else
  return bytes >= huge_page;
#endif
}

// A huge page needs an aligned address, so this maps one page too many and unmaps what sticks out at both ends.
void* map_huge_pages(std::size_t bytes) {
  void* region = mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (region == MAP_FAILED) return nullptr;
  const std::size_t lead = (huge_page - reinterpret_cast<std::uintptr_t>(region) % huge_page) % huge_page;
  std::byte* block = static_cast<std::byte*>(region) + lead;
  if (lead > 0) munmap(region, lead);
  munmap(block + bytes, huge_page - lead);
#ifdef MADV_HUGEPAGE
  madvise(block, bytes, MADV_HUGEPAGE);  // strided passes over a matrix would miss the TLB on every row
#endif
  return block;
}

}  // namespace

void* allocate_host_block(std::size_t bytes, std::size_t alignment) {
  if (!has_room_for(static_cast<double>(bytes))) return nullptr;
  return is_mapped(bytes) ? map_huge_pages(bytes) : std::aligned_alloc(alignment, bytes);
}

void free_host_block(void* block, std::size_t bytes) noexcept {
  is_mapped(bytes) ? static_cast<void>(munmap(block, bytes)) : std::free(block);
}

std::int64_t os::available_memory() {
#ifdef __linux__
  return free_memory();
#else
  return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);  // macOS swaps as it needs to, so the whole memory counts
#endif
}

}  // namespace catena::detail
