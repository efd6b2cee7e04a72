#pragma once

#include <atomic>
#include <catena/core/array.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "array/recording.hpp"
#include "base/immovable.hpp"

namespace catena::detail {

/// The host's copy of a view of a device's storage, which a fallback made. It stays valid until either side is written.
struct HostCopy {
  Array array;
  Ints view;  // offset, shape and strides
  std::uint64_t source_version;
  std::uint64_t own_version;
};

struct PackingState;
class Storage;

/// The contents that a storage had at one version. Graphs that retained it then read this copy instead.
struct EarlierContents {
  Ref<Storage> copy;
  std::uint64_t version;
};

/// The memory behind an array and its views.
class Storage : public Counted {
 public:
  static Ref<Storage> allocate(const Device& device, std::int64_t bytes);
  static Ref<Storage> borrow(void* data, std::int64_t bytes, std::shared_ptr<const void> owner, bool read_only);

  /// On a host device this is an address. On others it is whatever handle the allocator gave.
  void* data() const noexcept { return data_; }
  std::int64_t bytes() const noexcept { return bytes_; }
  /// Outside code can write borrowed memory without raising the version.
  bool is_borrowed() const noexcept { return access_ != Access::owned; }
  bool is_read_only() const noexcept { return access_ == Access::read_only; }

  /// A counter that changes with every write, so that graphs and caches can tell that their contents are stale.
  std::uint64_t version() const noexcept { return version_.load(std::memory_order_relaxed); }
  // `launch` calls this for the arrays that a kernel writes. Writers that race may lose a count, but the version still
  // changes.
  void raise_version() noexcept {
    version_.store(version() + 1, std::memory_order_relaxed);
    is_retained_.store(false, std::memory_order_relaxed);
  }

  /// Whether outside code may hold a pointer through which it can write at any time.
  bool is_exposed() const noexcept {
    return is_borrowed() || is_exposed_for_ever_.load(std::memory_order_relaxed) ||
           loans_.load(std::memory_order_relaxed) > 0;
  }
  void expose_for_ever() noexcept { is_exposed_for_ever_.store(true, std::memory_order_relaxed); }

  /// Notes that a graph relies on the present contents, and returns their version.
  std::uint64_t mark_retained() noexcept {
    if (!is_retained_.load(std::memory_order_relaxed)) is_retained_.store(true, std::memory_order_relaxed);
    return version();
  }

  /// Returns null if this kind of storage cannot have a cached packed copy.
  virtual PackingState* packing_state() noexcept { return nullptr; }

  /// The latest copy that a fallback made.
  std::unique_ptr<HostCopy> host_copy;
  /// The contents that a graph had retained when the storage was last lent out. `lock_registries` guards it.
  std::unique_ptr<EarlierContents> earlier;
  /// A static graph sets this, to learn when the storage has gone without keeping it alive.
  std::shared_ptr<void> life;

 protected:
  enum class Access : std::uint8_t { owned, borrowed, read_only };

  Storage(void* data, std::int64_t bytes, Access access) : access_(access), data_(data), bytes_(bytes) {}

 private:
  friend class Loan;

  Access access_;
  std::atomic<bool> is_exposed_for_ever_ = false;
  std::atomic<bool> is_retained_ = false;  // at the present version
  std::atomic<int> loans_ = 0;
  void* data_;
  std::int64_t bytes_;
  std::atomic<std::uint64_t> version_ = 0;
};

/// Lends an array's memory to outside code, which may write it at any time. While the loan lasts, graphs and caches do
/// not rely on the storage's version.
class Loan : Immovable {
 public:
  explicit Loan(Array array);
  ~Loan();

  const Array& array() const noexcept { return array_; }

 private:
  Array array_;
};

/// The array with the values that it had at an earlier `version`, if a loan has kept those; else an undefined array.
Array as_it_was(const Array& array, std::uint64_t version);

inline Storage& storage_of(const Array& array) { return *body_of(array).storage; }

/// The address of the first element of an array in host memory. A caller that only reads asks for a const T.
template <class T>
T* host_pointer(const Array& array) {
  note_host_access(array, !std::is_const_v<T>);
  const ArrayBody& body = body_of(array);
  return static_cast<T*>(body.storage->data()) + body.offset;
}

inline std::byte* host_bytes(const Array& array, bool may_write = true) {
  note_host_access(array, may_write);
  const ArrayBody& body = body_of(array);
  return static_cast<std::byte*>(body.storage->data()) + body.offset * itemsize(body.dtype);
}

/// Writable elements of a contiguous host array. The version is not raised, so the array must be so new that no graph
/// or cache knows it.
template <class T>
std::span<T> fresh_span(const Array& array) {
  note_host_access(array, true);
  return {const_cast<T*>(array.span<T>().data()), static_cast<std::size_t>(array.size())};
}

/// Whether this handle is the only way to reach its storage, and covers each element of it once. If so, nobody else can
/// see a write to it.
inline bool is_exclusive(const Array& array) {
  const ArrayBody& body = body_of(array);
  return handle_of(array).unique() && body.storage.unique() && body.dense && !body.storage->is_borrowed() &&
         body.size * itemsize(body.dtype) == body.storage->bytes();
}

}  // namespace catena::detail
