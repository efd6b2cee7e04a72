#include "backends/gpu/faults.hpp"

#include <catena/core/creation.hpp>

#include "array/storage.hpp"
#include "base/fail.hpp"

namespace catena::gpu {

Faults::Record& Faults::own_record() {
  Record& record = records_[std::this_thread::get_id()];
  if (!record.array.defined()) {
    const ScopedValue<ArraySource*> lasting(thread_context.array_source, nullptr);
    record.array = zeros({sizeof(Report) / sizeof(std::int64_t)}, Dtype::int64, device_);
  }
  return record;
}

Array Faults::record() {
  driver_.require_own_process();
  const std::scoped_lock lock(mutex_);
  return own_record().array;
}

void Faults::expect_report() {
  driver_.require_own_process();
  const std::scoped_lock lock(mutex_);
  own_record().is_unread = true;
}

Faults::Check Faults::begin_check(const std::string& key, Site site) {
  driver_.require_own_process();
  const std::scoped_lock lock(mutex_);
  const auto [number, is_new] = numbers_.try_emplace(key, std::ssize(sites_) + 1);
  if (is_new) sites_.push_back(std::move(site));
  Record& record = own_record();
  record.is_unread = true;
  return {record.array, number->second};
}

void Faults::raise(bool of_all_threads) {
  driver_.require_own_process();
  std::vector<Array> unread;
  std::unique_lock lock(mutex_);
  for (auto& [thread, record] : records_) {
    const bool is_own = thread == std::this_thread::get_id();
    if (record.is_unread && (is_own || of_all_threads))
      unread.insert(is_own ? unread.begin() : unread.end(), record.array);
    if (is_own) record.is_unread = false;  // another thread may be about to launch, so its record stays unread
  }
  lock.unlock();

  for (const Array& record : unread) {
    Report report{};
    driver_.read(storage_of(record).data(), 0, reinterpret_cast<std::byte*>(&report), sizeof report);
    if (report.site == 0) continue;
    record.fill(0);
    lock.lock();
    const Site& site = sites_.at(static_cast<std::size_t>(report.site - 1));
    site.raise(format("{} ({} found this after the call had returned, and has left out optimizer steps since)",
                      site.describe(report), device_));
  }
}

}  // namespace catena::gpu
