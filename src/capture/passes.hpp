// The passes from a recorded trace to one that is ready to replay, in their order. None changes a bit of any result.
#pragma once

#include "capture/trace.hpp"

namespace catena::detail::capture {

/// Removes the kernels whose results nothing reads.
void drop_unused(Trace& trace);
/// Runs the kernels that depend on constants alone now, and keeps their results.
void fold_constants(Trace& trace);
/// Merges elementwise steps. A merged step has `parts`, until `finish_fusion` makes one formula of them.
void fuse(Trace& trace);
/// Computes elementwise results and normalized rows again where the backward pass needs them, until that saves a good
/// part of the peak.
void recompute(Trace& trace);
void finish_fusion(Trace& trace);
/// Lets products, convolutions and reductions on the host run the elementwise step beside them.
void attach_riders(Trace& trace);
/// Copies arguments and results through the arena on devices with graphs, whose kernels have fixed addresses.
void stage_for_graphs(Trace& trace);

/// The first and the last step that use a buffer.
struct Lifetime {
  int first = none;
  int last = none;
};
std::vector<Lifetime> lifetimes(const Trace& trace);

/// The place of each temporary buffer in its device's arena.
struct MemoryPlan {
  /// By buffer, in bytes. It is `none` for a buffer that is no temporary or is never used.
  std::vector<std::int64_t> offsets;
  std::vector<std::pair<Device, std::int64_t>> arenas;
};

/// Gives the arrays that kernels allocate buffers too, and places all. `Allocation::share` then names the buffer.
MemoryPlan plan_memory(Trace& trace);

/// The elementwise calls of a step that could be fused with others. There are none if it cannot be.
std::vector<Part> parts_of(const Step& step);

}  // namespace catena::detail::capture
