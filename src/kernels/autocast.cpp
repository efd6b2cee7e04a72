#include <catena/core/autocast.hpp>

#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/thread_context.hpp"
#include "kernels/cast_cache.hpp"

namespace catena {

Array detail::CastCache::rounded(const Array& source, Dtype dtype, bool is_weight) {
  const Storage& storage = storage_of(source);
  if (storage.is_exposed()) return source.astype(dtype);
  if (weights_.size() >= sweep_at_) {
    std::erase_if(weights_, [](const auto& pair) { return handle_of(pair.second.source).unique(); });
    sweep_at_ = 2 * weights_.size() + 8;
  }
  Entry& entry = is_weight ? weights_[&body_of(source)] : latest_;
  if (!entry.copy.defined() || &body_of(entry.source) != &body_of(source) || entry.version != storage.version() ||
      entry.copy.dtype() != dtype) {
    entry = {source, storage.version(), {}};  // frees the old copy first
    entry.copy = source.astype(dtype);
  }
  return entry.copy;
}

Autocast::Autocast(Dtype dtype) : mode_(detail::thread_context.modes.autocast, dtype) {
  if (dtype == Dtype::float32) return;
  if (!detail::is_narrow_float(dtype))
    detail::fail<DtypeError>("Autocast: the dtype is {} but must be bfloat16, float16 or float32", dtype);
  if (detail::thread_context.cast_cache != nullptr) return;
  cache_ = std::make_unique<detail::CastCache>();
  detail::thread_context.cast_cache = cache_.get();
}

Autocast::~Autocast() {
  if (cache_) detail::thread_context.cast_cache = nullptr;
}

}  // namespace catena
