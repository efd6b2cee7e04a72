// Per-thread free lists for the small objects that every operation creates, such as array bodies and graph nodes.
#include <array>
#include <catena/core/detail/pool.hpp>
#include <cstdint>
#include <new>

namespace catena::detail {
namespace {

constexpr std::size_t granule = 32;
constexpr std::size_t size_classes = 40;
// AddressSanitizer can only watch blocks that really go back to the system. MinGW frees a thread's variables before it
// runs their destructors, so that the lists would leak.
#if defined(__SANITIZE_ADDRESS__) || defined(__MINGW32__)
constexpr std::int64_t cache_limit = 0;
#else
constexpr std::int64_t cache_limit = std::int64_t{16} << 20;
#endif

struct FreeBlock {
  FreeBlock* next;
};

// One list for each size class. The struct has no destructor, so it stays usable while a thread ends.
struct FreeLists {
  std::array<FreeBlock*, size_classes> heads{};
  std::int64_t room = 0;  // bytes that may still be cached: none before the first use or after the thread's end
  bool opened = false;
};

constinit thread_local FreeLists lists;

// Returns the cached blocks to the system when their thread ends.
struct Drain {
  ~Drain() {
    for (FreeBlock*& head : lists.heads) {
      while (FreeBlock* block = head) {
        head = block->next;
        ::operator delete(block);
      }
    }
    lists.room = 0;
  }
};

constexpr std::size_t size_class(std::size_t bytes) { return (bytes - 1) / granule; }
constexpr std::int64_t class_bytes(std::size_t index) { return static_cast<std::int64_t>((index + 1) * granule); }

[[gnu::noinline]] void* allocate_new(std::size_t index) {
  if (!lists.opened) {
    static thread_local const Drain drain;
    lists.opened = true;
    lists.room = cache_limit;
  }
  return ::operator new(static_cast<std::size_t>(class_bytes(index)));
}

}  // namespace

void* pool_allocate(std::size_t bytes) {
  if (cache_limit == 0) return ::operator new(bytes);
  const std::size_t index = size_class(bytes);
  if (index >= size_classes || lists.heads[index] == nullptr) return allocate_new(index);
  FreeBlock* block = lists.heads[index];
  lists.heads[index] = block->next;
  lists.room += class_bytes(index);
  return block;
}

void pool_free(void* block, std::size_t bytes) noexcept {
  const std::size_t index = size_class(bytes);
  if (cache_limit == 0 || index >= size_classes || lists.room < class_bytes(index)) {
    ::operator delete(block);
    return;
  }
  lists.room -= class_bytes(index);
  lists.heads[index] = ::new (block) FreeBlock{lists.heads[index]};
}

}  // namespace catena::detail
