#pragma once

#include <catena/core/array.hpp>
#include <string>

namespace catena::detail {

enum class Combine : std::uint8_t { sum, max, min };

/// Transfers between devices of one kind in several processes, which bypass the host. They take contiguous arrays,
/// follow the device's work so far, and run beside its later work. Failures are DeviceErrors.
class Collectives {
 public:
  Collectives() = default;
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  virtual ~Collectives() = default;

  /// Loads the library, and on rank 0 returns what all ranks pass to `connect`.
  virtual std::string prepare(int rank) = 0;
  virtual void connect(const std::string& address, int rank, int size) = 0;

  /// In place, on int32, int64, float32 or float64.
  virtual void allreduce(const Array& x, Combine how) = 0;
  virtual void broadcast(const Array& x, int root) = 0;
  virtual void allgather(const Array& own, const Array& all) = 0;
  /// Makes the device's later work wait for the transfers so far. Until then their arrays must stay.
  virtual void join() = 0;
};

}  // namespace catena::detail
