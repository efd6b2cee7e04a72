#include <atomic>
#include <catena/links/attention.hpp>

#include "functions/fused.hpp"

namespace catena {

// Buffers whose first positions are the keys and values of a cache. Copies of the cache share them. No one writes a
// position twice, so each copy's views keep their values.
struct detail::CacheRoom {
  CacheRoom(Array key_buffer, Array value_buffer, std::int64_t filled)
      : keys(std::move(key_buffer)), values(std::move(value_buffer)), used(filled) {}
  static bool is_start_of(const Array& buffer, const Array& view) {
    return view.shares_storage_with(buffer) && body_of(view).offset == 0 && view.strides() == buffer.strides() &&
           view.shape() == buffer.slice(2, {0, view.shape()[2]}).shape();
  }

  // Takes the `count` positions after those of the cache, if they exist and no copy of the cache has taken them.
  bool claim(const links::KeyValueCache& cache, std::int64_t count) {
    std::int64_t size = cache.size();
    return size > 0 && size + count <= keys.shape()[2] && is_start_of(keys, cache.keys.array()) &&
           is_start_of(values, cache.values.array()) && used.compare_exchange_strong(size, size + count);
  }

  Array keys;
  Array values;
  std::atomic<std::int64_t> used;
};

namespace links {
namespace {

// Whether `held` is absent, or differs from `added` only in its length.
bool is_continued_by(const Variable& held, const Variable& added, std::int64_t length) {
  Shape shape = added.shape();
  shape[2] = length;
  return !held.defined() ? length == 0
                         : held.shape() == shape && held.dtype() == added.dtype() && held.device() == added.device();
}

Array buffer_for(const Variable& held, const Variable& added, std::int64_t capacity) {
  Shape shape = added.shape();
  shape[2] = capacity;
  Array buffer = empty(shape, added.dtype(), added.device());
  if (held.defined()) buffer.slice(2, {0, held.shape()[2]}).copy_from(held.array());
  return buffer;
}

}  // namespace

void KeyValueCache::reserve(std::int64_t length) {
  F::check_not_negative("KeyValueCache::reserve", "the length", static_cast<double>(length));
  reserved_ = length;
}

void KeyValueCache::visit(Visitor& visitor) {
  room_.reset();
  visitor.transient("keys", keys);
  visitor.transient("values", values);
}

void KeyValueCache::clear() {
  keys = values = Variable();
  room_.reset();
}

void KeyValueCache::append(const Variable& new_keys, const Variable& new_values) {
  const std::int64_t length = size();
  // A graph or an exporter must see the operation. `concat` also reports a cache that does not fit.
  if (is_backprop_enabled() || !F::may_fuse_layers() || !is_continued_by(keys, new_keys, length) ||
      !is_continued_by(values, new_values, length)) {
    room_.reset();
    values = keys.defined() ? F::concat({values, new_values}, 2) : new_values;
    keys = keys.defined() ? F::concat({keys, new_keys}, 2) : new_keys;
    return;
  }
  const std::int64_t end = length + new_keys.shape()[2];
  if (!room_ || !room_->claim(*this, end - length)) {
    const std::int64_t capacity = reserved_ >= end ? reserved_ : end + end / 2 + 16;
    room_ = std::make_shared<detail::CacheRoom>(buffer_for(keys, new_keys, capacity),
                                                buffer_for(values, new_values, capacity), end);
  }
  room_->keys.slice(2, {length, end}).copy_from(new_keys.array());
  room_->values.slice(2, {length, end}).copy_from(new_values.array());
  keys = room_->keys.slice(2, {0, end});
  values = room_->values.slice(2, {0, end});
}

}  // namespace links
}  // namespace catena
