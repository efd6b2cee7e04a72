#pragma once

#include <mpi.h>

#include <catena/distributed/communicator.hpp>
#include <functional>
#include <string>
#include <vector>

#include "kernels/collectives.hpp"
#include "platform/process.hpp"

// MPI's operations on contiguous arrays in host memory. All are non-blocking, so that backward can go on
// meanwhile and a wait can time out.
namespace catena::distributed {

/// Throws a CommunicationError that names `call`, and marks the wire as broken, unless `result` is MPI_SUCCESS.
void check_mpi(int result, std::string_view call);

/// The state that all channels of the process share.
struct Wire {
  /// Adds a message with the elements of `own` to the traffic.
  void count(const Array& own) {
    ++traffic.messages;
    traffic.bytes += own.nbytes();
  }

  double timeout_seconds = 1800;
  Traffic traffic;
  /// True once a call was abandoned half-way. The ranks are then out of step, and every later call throws.
  bool is_broken = false;
};
Wire& wire() noexcept;

/// Polls `is_done` until it returns true. After the time limit, it marks the wire as broken and throws an error that
/// names `what`. A `patient` wait starts to sleep between polls once it has lasted a while.
void poll_until(std::string_view what, const std::function<bool()>& is_done, bool patient);

/// An MPI operation in progress. It keeps its arrays alive, and marks the wire as broken if it is destroyed unfinished.
class Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept = default;
  Request& operator=(Request&& other) = delete;
  ~Request();

  /// Tests for completion. MPI makes progress only during such calls.
  bool is_done();
  /// Blocks until the operation is complete. The arguments are those of `poll_until`.
  void wait(std::string_view what, bool patient = false);

 private:
  friend class Channel;

  std::vector<MPI_Request> parts_;
  std::vector<Array> buffers_;
};

/// An MPI communicator. The ranks' operations on one channel are matched in the order in which they start.
class Channel {
 public:
  /// Duplicates MPI_COMM_WORLD, so that Catena's messages cannot mix with the program's own.
  Channel();
  /// A collective call that makes the channel of those ranks of `whole` that pass the same color, which is not
  /// negative.
  Channel(const Channel& whole, int color, int key);

  MPI_Comm handle() const noexcept { return handle_; }
  /// The child of a fork shares its parent's connections, and must not use them.
  bool is_inherited() const noexcept { return origin_.is_inherited(); }
  /// The dtype must be int32, int64, float32 or float64.
  Request allreduce(const Array& own, const Array& result, detail::Combine how) const;
  Request broadcast(const Array& x, int root) const;
  Request allgather(const Array& own, const Array& all) const;
  ///@{
  /// A transfer between two ranks, whose arrays must have the same number of bytes.
  Request send(const Array& x, int peer) const;
  Request receive(const Array& x, int peer) const;
  ///@}

 private:
  /// `own` is what this rank sends and `result` what it receives. Either may be undefined.
  Request begin(const Array& own, const Array& result) const;

  detail::ProcessMark origin_;
  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace catena::distributed
