#pragma once

#include <catena/core/array.hpp>
#include <catena/core/error.hpp>
#include <catena/core/serializer.hpp>
#include <cstdint>
#include <functional>
#include <vector>

/// Training across processes that `mpirun` has started.
namespace catena::distributed {

/// The ranks make different calls, one does not answer, or MPI fails.
class CommunicationError : public Error {
 public:
  using Error::Error;
};

/// How `allreduce` combines the ranks' elements.
enum class ReduceOp : std::uint8_t { sum, maximum, minimum };

/// What this rank has handed to the transport.
struct Traffic {
  std::int64_t messages = 0;  ///< collective operations
  std::int64_t bytes = 0;     ///< of this rank's operands
};

/// All processes of the job; without `mpirun`, this one alone. It is a handle, for one thread at a time.
///
/// All ranks must make the same collective calls in the same order, or else all get a CommunicationError. Arrays may be
/// on any device, and a result is on that of the argument.
class Communicator {
 public:
  /// The first one starts MPI, unless the program has, and divides the CPU threads among the ranks that share cores.
  /// MPI ends with the program. A rank that exits with another status than 0 ends the job.
  Communicator();

  /// This process's number, from 0.
  int rank() const noexcept;
  /// The number of processes.
  int size() const noexcept;
  /// The rank among the processes of this machine.
  int local_rank() const noexcept;
  /// The number of processes on this machine.
  int local_size() const noexcept;
  /// The GPU of the local rank, counted round and round, or the CPU if there is none.
  Device local_device() const;

  /// Waits for all ranks.
  void barrier() const;
  /// A copy of the array that `root` has. The others' may be undefined, and only says which device they want.
  Array broadcast(const Array& x, int root = 0) const;
  /// Gives a link, or anything else with `serialize`, the state that it has on `root`.
  template <Serializable T>
  void broadcast(T& object, int root = 0) const {
    share([&](Serializer& serializer) { object.serialize(serializer); }, root);
  }
  /// Combines arrays of one shape and dtype. 16-bit floats are combined in float32.
  Array allreduce(const Array& x, ReduceOp op = ReduceOp::sum) const;
  /// The array of each rank. Their shapes may differ.
  std::vector<Array> allgather(const Array& x) const;

  /// Says how many examples this rank's next losses are the mean of, which weights its gradients and reports. The
  /// updaters do so themselves. Until then all ranks count alike.
  void set_example_count(std::int64_t count) const;
  /// How long a call waits for the other ranks before it throws: 30 minutes at first.
  void set_timeout(double seconds) const;
  /// Since the start of the process.
  Traffic traffic() const noexcept;

 private:
  void share(const std::function<void(Serializer&)>& serialize, int root) const;
};

}  // namespace catena::distributed
