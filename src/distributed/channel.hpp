#pragma once

#include <mpi.h>

#include <catena/distributed/communicator.hpp>
#include <string>
#include <vector>

#include "core/collectives.hpp"

// MPI's collective operations, on contiguous arrays in host memory. None of them blocks, so that backward can go on
// meanwhile, and a wait can give up.
namespace catena::distributed {

void check_mpi(int result, std::string_view call);

/// What all channels of the process share.
struct Wire {
  double timeout_seconds = 1800;
  Traffic traffic;
  /// A call was given up half-way, so the ranks can no longer be in step.
  bool is_broken = false;
};
Wire& wire() noexcept;

/// An operation that is under way. It keeps its arrays, and breaks the wire if it is dropped unfinished.
class Request {
 public:
  Request() = default;
  Request(Request&& other) noexcept = default;
  Request& operator=(Request&& other) = delete;
  ~Request();

  /// Asking is also what makes it advance.
  bool is_done();
  /// `what` names it if it takes too long. A `patient` wait goes to sleep between polls once it has lasted a while.
  void wait(std::string_view what, bool patient = false);

 private:
  friend class Channel;

  std::vector<MPI_Request> parts_;
  std::vector<Array> buffers_;
};

/// The operations on one channel match in the order in which they start.
class Channel {
 public:
  /// A copy of MPI_COMM_WORLD, so that the program's own messages stay apart.
  Channel();

  MPI_Comm handle() const noexcept { return handle_; }
  /// Of int32, int64, float32 or float64.
  Request allreduce(const Array& own, const Array& result, detail::Combine how) const;
  Request broadcast(const Array& x, int root) const;
  Request allgather(const Array& own, const Array& all) const;

 private:
  static Request begin(const Array& own, const Array& result);

  MPI_Comm handle_ = MPI_COMM_NULL;
};

}  // namespace catena::distributed
