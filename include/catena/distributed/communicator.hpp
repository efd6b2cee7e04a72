#pragma once

#include <catena/core/array.hpp>
#include <catena/core/error.hpp>
#include <catena/core/serializer.hpp>
#include <cstdint>
#include <functional>
#include <vector>

namespace catena::detail {
struct Communicators;
}

/// Training across processes that `mpirun` has started.
namespace catena::distributed {

class Job;

/// Thrown when the ranks make different collective calls, a rank does not answer in time, or MPI fails.
class CommunicationError : public Error {
 public:
  using Error::Error;
};

/// How `allreduce` combines the ranks' elements.
enum class ReduceOp : std::uint8_t { sum, maximum, minimum };

/// Counters of the communication that this rank has started.
struct Traffic {
  std::int64_t messages = 0;  ///< The number of collective operations.
  std::int64_t bytes = 0;     ///< The total size of this rank's operands in those operations.
};

/// A group of the processes, called ranks, of an MPI job: all of them, or a part that `split` has made. Without
/// `mpirun`, this process is the only rank. It is a handle to state that the whole process shares, so only one thread
/// may use any Communicator at a time.
///
/// All ranks must make the same collective calls in the same order, or else all get a CommunicationError. Arrays may be
/// on any device, and a result is on that of the argument.
class Communicator {
 public:
  /// The first Communicator initializes MPI, unless the program already has, and divides the CPU threads among the
  /// ranks that share cores. MPI is finalized when the program ends. A rank that exits with a nonzero status ends the
  /// whole job.
  Communicator();

  /// A collective call that divides the ranks into groups, and returns this rank's. The ranks that pass the same
  /// `color` form a group, and are numbered in the order of their `key`, and then of their present rank. A group lasts
  /// until the program ends.
  Communicator split(int color, int key = 0) const;

  /// The rank of this process, from 0 to `size() - 1`.
  int rank() const noexcept;
  /// The number of processes in the group.
  int size() const noexcept;
  /// The rank among all of the job's processes on this machine.
  int local_rank() const noexcept;
  /// The number of the job's processes on this machine.
  int local_size() const noexcept;
  /// The device that this rank should use: GPU `local_rank()` modulo the number of GPUs, or the CPU if there is none.
  Device local_device() const;

  /// Waits until all ranks have called it.
  void barrier() const;
  /// Returns a copy of rank `root`'s x on every rank. On the other ranks, x only chooses the result's device; it may be
  /// undefined, for the CPU.
  Array broadcast(const Array& x, int root = 0) const;
  /// Gives a link, or any other object with `serialize`, on every rank the state that it has on rank `root`.
  template <Serializable T>
  void broadcast(T& object, int root = 0) const {
    share([&](Serializer& serializer) { object.serialize(serializer); }, root);
  }
  /// All-reduce: returns the elementwise sum, maximum or minimum of all ranks' x, which must have one shape and dtype.
  /// 16-bit floats are combined in float32.
  Array allreduce(const Array& x, ReduceOp op = ReduceOp::sum) const;
  /// All-gather: returns every rank's x, indexed by rank. The shapes may differ.
  std::vector<Array> allgather(const Array& x) const;

  /// Sets the number of examples that this rank's next losses are averaged over. It weights this rank's gradients and
  /// reports against the others'. The updaters set it themselves. Until it is set, all ranks have the same weight.
  void set_example_count(std::int64_t count) const;
  /// Sets how long a call waits for the other ranks before it throws a CommunicationError, in all groups. The default
  /// is 30 minutes.
  void set_timeout(double seconds) const;
  /// Returns this rank's traffic since the process started.
  Traffic traffic() const noexcept;

 private:
  friend struct detail::Communicators;

  explicit Communicator(Job& job) noexcept : job_(&job) {}
  void share(const std::function<void(Serializer&)>& serialize, int root) const;

  Job* job_;
};

}  // namespace catena::distributed
