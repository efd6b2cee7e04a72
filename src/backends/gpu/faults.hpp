#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// Collects errors that only a kernel can detect, such as an index out of range. The kernel writes the first one to a
/// record in device memory, and the host reads the record the next time that it has to wait for the device anyway. Each
/// thread has its own record, so that it gets only its own errors.
class Faults {
 public:
  struct Report {
    std::int64_t site;  // 0 if there is no fault
    std::int64_t position;
    std::int64_t value;
    std::int64_t size;
  };

  /// A place that checks: the kind of error that it throws, and how to word the message.
  struct Site {
    Raise raise;
    std::function<std::string(const Report&)> describe;
  };

  /// The arguments that a checking kernel passes to its function `report`.
  struct Check {
    Array record;
    std::int64_t site;
  };

  Faults(Driver& driver, const Device& device) : driver_(driver), device_(device) {}

  /// Call this before launching a kernel that checks. Calls with the same key share one site.
  Check begin_check(const std::string& key, Site site);
  /// Call this before launching such kernels again, as a part of a graph.
  void expect_report();
  /// Returns this thread's record. Its first word is nonzero after a fault.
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
