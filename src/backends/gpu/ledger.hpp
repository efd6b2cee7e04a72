#pragma once

#include <functional>
#include <map>
#include <string>

#include "backends/gpu/driver.hpp"

namespace catena::gpu {

/// Adds up what a GPU is asked to do until the end of the scope. Only one thread may use the device meanwhile.
class Ledger : Immovable {
 public:
  /// A launch is a kernel, a call of a library or an upload. Its bytes are the sizes of the arrays that it reads plus
  /// those that it writes. A repeated read within a launch is taken to come from the cache.
  struct Entry {
    std::int64_t launches = 0;
    std::int64_t bytes = 0;
    double seconds = 0;
  };

  /// With `is_timing`, the host waits for each launch, so a time includes the latency of one launch.
  explicit Ledger(const Device& device, bool is_timing = false);
  ~Ledger();

  /// Runs `launch`, and enters it in the driver's ledger, if it has one.
  template <class Launch>
  static void enter(Driver& driver, std::string_view name, std::int64_t bytes, const Launch& launch) {
    driver.ledger == nullptr ? launch() : driver.ledger->add(name, bytes, std::cref(launch));
  }

  const std::map<std::string, Entry, std::less<>>& by_kernel() const noexcept { return entries_; }
  Entry total() const;
  /// How often the host has waited for the device, besides for timing.
  std::int64_t waits() const noexcept { return counters_.waits - earlier_waits_; }

 private:
  void add(std::string_view name, std::int64_t bytes, const std::function<void()>& launch);

  Driver& driver_;
  const Counters& counters_;
  std::int64_t earlier_waits_;
  bool is_timing_;
  std::map<std::string, Entry, std::less<>> entries_;
};

/// The bytes of an array's distinct elements.
std::int64_t footprint(const Array& x);

}  // namespace catena::gpu
