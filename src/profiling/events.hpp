#pragma once

#include <catena/core/device.hpp>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.hpp"

namespace catena::detail {

/// What a Timeline has recorded. Any thread may add to it. Times are `steady_seconds`.
class TimelineEvents {
 public:
  struct Span {
    const char* category;
    std::string name;
    /// Arguments that the viewer shows for a selected span. An empty one is left out.
    std::string link = {};
    std::string shapes = {};
    double start = 0;
    double end = 0;
    /// 0 for the calling thread, and else the number of one of the pool's workers.
    std::size_t worker = 0;
  };

  explicit TimelineEvents(std::int64_t most) : most_(most) {}

  void add(Span span);
  /// Notes how much memory the device's arrays take now.
  void add_memory(const Device& device);
  std::string to_json() const;

 private:
  struct Memory {
    Device device;
    double time;
    std::int64_t bytes;
  };

  bool has_room(std::unique_lock<std::mutex>& lock);

  std::int64_t most_;
  std::int64_t offered_ = 0;
  double origin_ = steady_seconds();
  mutable std::mutex mutex_;
  std::map<std::thread::id, std::size_t> threads_;   // numbered from 1
  std::vector<std::pair<std::size_t, Span>> spans_;  // with the number of each one's track
  std::vector<Memory> memory_;
};

}  // namespace catena::detail
