#pragma once

#include "distributed/channel.hpp"

// This process's start and end in the job.
namespace catena::distributed {

/// Where the process stands among the others.
struct Seat {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
};

/// Starts MPI unless the program has, and returns whether it did.
bool start_mpi();
/// It also divides the CPU threads among the ranks that share cores.
Seat take_seat(const Channel& channel);
/// Ends MPI when the program does. `channel` must live until then.
void finalize_at_exit(const Channel& channel, const Seat& seat);

}  // namespace catena::distributed
