// Per-thread free lists for the small objects that every operation creates, such as array bodies and graph nodes.
#include <array>
#include <catena/core/detail/pool.hpp>
#include <cstdint>
#include <new>
#include <utility>

#ifdef __MINGW32__
#include <cxxabi.h>
#endif

namespace catena::detail {
namespace {

constexpr std::size_t granule = 32;
constexpr std::size_t size_classes = 40;
// AddressSanitizer can only watch blocks that really go back to the system.
#ifdef __SANITIZE_ADDRESS__
constexpr std::int64_t cache_limit = 0;
#else
constexpr std::int64_t cache_limit = std::int64_t{16} << 20;
#endif

struct FreeBlock {
  FreeBlock* next;
};

// One list for each size class. The struct has no destructor, so it stays usable while a thread ends.
struct FreeLists {
  // Returns the cached blocks to the system.
  void drain() noexcept {
    for (FreeBlock*& head : heads) {
      while (head != nullptr) ::operator delete(std::exchange(head, head->next));
    }
    room = 0;
  }

  std::array<FreeBlock*, size_classes> heads{};
  std::int64_t room = 0;  // bytes that may still be cached: none before the first use or after the thread's end
  bool opened = false;
};

#ifdef __MINGW32__
// MinGW frees a thread's variables before it runs their destructors, so the lists are on the heap. The two that all
// threads share have no room, and so never change.
constinit FreeLists unopened_lists;
constinit FreeLists closed_lists{.opened = true};
constinit thread_local FreeLists* own_lists = &unopened_lists;

FreeLists& thread_lists() noexcept { return *own_lists; }

void open_lists() {
  own_lists = new FreeLists{.room = cache_limit, .opened = true};
  const auto close = [](void* lists) {
    own_lists = &closed_lists;
    static_cast<FreeLists*>(lists)->drain();
    delete static_cast<FreeLists*>(lists);
  };
  abi::__cxa_thread_atexit(close, own_lists, nullptr);
}
#else
constinit thread_local FreeLists own_lists;

FreeLists& thread_lists() noexcept { return own_lists; }

struct Drain {
  ~Drain() { own_lists.drain(); }
};

void open_lists() {
  static thread_local const Drain drain;
  own_lists = {.room = cache_limit, .opened = true};
}
#endif

constexpr std::size_t size_class(std::size_t bytes) { return (bytes - 1) / granule; }
constexpr std::int64_t class_bytes(std::size_t index) { return static_cast<std::int64_t>((index + 1) * granule); }

[[gnu::noinline]] void* allocate_new(std::size_t index) {
  if (!thread_lists().opened) open_lists();
  return ::operator new(static_cast<std::size_t>(class_bytes(index)));
}

}  // namespace

void* pool_allocate(std::size_t bytes) {
  FreeLists& lists = thread_lists();
  const std::size_t index = size_class(bytes);
  if (index >= size_classes || lists.heads[index] == nullptr) return allocate_new(index);
  FreeBlock* block = lists.heads[index];
  lists.heads[index] = block->next;
  lists.room += class_bytes(index);
  return block;
}

void pool_free(void* block, std::size_t bytes) noexcept {
  FreeLists& lists = thread_lists();
  const std::size_t index = size_class(bytes);
  if (index >= size_classes || lists.room < class_bytes(index)) {
    ::operator delete(block);
    return;
  }
  lists.room -= class_bytes(index);
  lists.heads[index] = ::new (block) FreeBlock{lists.heads[index]};
}

}  // namespace catena::detail
