#include "array/packed_copies.hpp"

#include <map>
#include <string_view>

#include "array/layout.hpp"
#include "base/fail.hpp"
#include "base/immovable.hpp"
#include "base/registry_lock.hpp"

namespace catena::detail {

struct PackingRequest {
  PackingRequest(const Array& source, const PackingRecipe& how)
      : version(storage_of(source).version()),
        offset(body_of(source).offset),
        shape(source.shape()),
        strides(source.strides()),
        recipe(how) {}

  std::uint64_t hash() const {
    const auto of = [](const auto& words) {
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char*>(words.begin()), reinterpret_cast<const char*>(words.end())});
    };
    return of(
        std::array<std::uint64_t, 5>{version, static_cast<std::uint64_t>(offset), of(shape), of(strides), of(recipe)});
  }
  bool operator==(const PackingRequest&) const = default;

  std::uint64_t version;
  std::int64_t offset;
  Ints shape;
  Ints strides;
  PackingRecipe recipe;
};

struct PackedCopy::Body : private Immovable {
  Body(const Array& array, const PackingRecipe& recipe, std::int64_t bytes)
      : source(&storage_of(array)),
        request(array, recipe),
        allocator(allocator_of(array.device())),
        block(allocator.allocate(bytes)) {}
  ~Body() { allocator.free(block); }

  Storage* source;
  PackingRequest request;
  CachingAllocator& allocator;
  CachingAllocator::Block block;
  bool is_filled = false;
};

namespace {

constinit std::atomic<std::int64_t> most_packed_bytes = std::int64_t{256} << 20;

using KeptCopy = std::shared_ptr<PackedCopy::Body>;

// At most one copy for each storage. The registries' lock guards the map. A copy is never freed under that lock, since
// freeing takes the allocator's.
std::map<const Storage*, KeptCopy>& kept_copies() {
  static auto* const copies = new std::map<const Storage*, KeptCopy>;  // never destroyed: static arrays may outlive it
  return *copies;
}
constinit std::atomic<std::int64_t> kept_bytes = 0;

KeptCopy find_kept(const Storage& source) {
  const auto lock = lock_registries();
  const auto found = kept_copies().find(&source);
  return found != kept_copies().end() ? found->second : nullptr;
}

// Keeps `copy`, or nothing if that is null, and returns the copy that was kept before.
KeptCopy replace_kept(Storage& source, KeptCopy copy) {
  const auto lock = lock_registries();
  source.packing_state()->is_kept = copy != nullptr;
  const std::int64_t added = copy ? copy->block.capacity : 0;
  if (copy) {
    std::swap(copy, kept_copies()[&source]);
  } else if (auto old = kept_copies().extract(&source)) {
    copy = std::move(old.mapped());
  }
  kept_bytes += added - (copy ? copy->block.capacity : 0);
  return copy;
}

KeptCopy find_packed(Storage& source, const PackingRequest& request) {
  const PackingState* state = source.packing_state();
  if (state == nullptr || !state->is_kept) return nullptr;
  KeptCopy copy = find_kept(source);
  if (!copy || source.is_exposed() || copy->request.version != request.version) {
    drop_packed_copies(source);
    return nullptr;
  }
  return copy->request == request ? copy : nullptr;
}

}  // namespace

bool PackedCopy::is_wanted(const Array& source, const PackingRecipe& recipe, std::int64_t bytes) {
  Storage& storage = storage_of(source);
  PackingState* state = storage.packing_state();
  if (state == nullptr || runs_in_real_time()) return false;
  const PackingRequest request(source, recipe);
  const std::uint64_t hash = request.hash();
  const bool repeats = state->last_request.exchange(hash, std::memory_order_relaxed) == hash;
  return find_packed(storage, request) || (repeats && !storage.is_exposed() && kept_bytes + bytes <= most_packed_bytes);
}

PackedCopy::PackedCopy(const Array& source, const PackingRecipe& recipe, std::int64_t bytes) {
  if (runs_in_real_time()) {
    own_ = allocate({bytes}, Dtype::uint8, source.device());
    data_ = host_bytes(own_);
    return;
  }
  body_ = find_packed(storage_of(source), {source, recipe});
  if (!body_) body_ = std::make_shared<Body>(source, recipe, bytes);
  data_ = body_->block.data;
}

bool PackedCopy::is_filled() const noexcept { return body_ && body_->is_filled; }

void PackedCopy::keep() {
  body_->is_filled = true;
  replace_kept(*body_->source, body_);
}

std::int64_t limit_packed_copies(std::int64_t bytes) {
  if (bytes < 0) fail<ValueError>("limit_packed_weights: the limit is {} but must not be negative", bytes);
  std::map<const Storage*, KeptCopy> dropped;  // outlives the lock
  const auto lock = lock_registries();
  if (kept_bytes > bytes) {
    dropped.swap(kept_copies());
    kept_bytes = 0;
  }
  return most_packed_bytes.exchange(bytes);
}

void drop_packed_copies(Storage& source) noexcept { replace_kept(source, nullptr); }

void drop_packed_copies(const CachingAllocator& allocator) {
  std::vector<KeptCopy> dropped;  // outlives the lock
  const auto lock = lock_registries();
  std::erase_if(kept_copies(), [&](const auto& entry) {
    if (&entry.second->allocator != &allocator) return false;
    kept_bytes -= dropped.emplace_back(entry.second)->block.capacity;
    return true;
  });
}

std::int64_t packed_bytes(const CachingAllocator& allocator) {
  const auto lock = lock_registries();
  std::int64_t total = 0;
  for (const auto& [source, copy] : kept_copies()) total += &copy->allocator == &allocator ? copy->block.capacity : 0;
  return total;
}

}  // namespace catena::detail
