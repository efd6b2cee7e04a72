#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// Errors that only a kernel can see, such as a bad index. It writes the first to a record in device memory, and the
/// host reads that when it waits anyway. Each thread has its own record, so that it gets only its own errors.
class Faults {
 public:
  struct Report {
    std::int64_t site;  // 0 if there is no fault
    std::int64_t position;
    std::int64_t value;
    std::int64_t size;
  };

  /// The kind of error that one check raises, and its message.
  struct Site {
    Raise raise;
    std::function<std::string(const Report&)> describe;
  };

  /// What a checking kernel passes to `report`.
  struct Check {
    Array record;
    std::int64_t site;
  };

  Faults(Driver& driver, const Device& device) : driver_(driver), device_(device) {}

  /// Call it before launching a kernel that checks. Sites with one key are the same.
  Check begin_check(const std::string& key, Site site);
  /// This thread's record, whose first word is not 0 after a fault.
  Array record();
  /// Throws what this thread's kernels, or those of all threads, have reported, and clears it.
  void raise(bool of_all_threads);

 private:
  struct Record {
    Array array;
    bool is_unread = false;
  };

  Record& own_record();

  Driver& driver_;
  Device device_;
  std::mutex mutex_;
  std::map<std::thread::id, Record> records_;
  std::map<std::string, std::int64_t> numbers_;
  std::vector<Site> sites_;
};

}  // namespace catena::gpu
