#pragma once

#include <cstddef>

namespace catena::detail {

/// While it is `thread_context.work_log`, it hears what the pool's workers do for that thread.
class WorkLog {
 public:
  virtual ~WorkLog() = default;

  /// A worker calls this after its part of a kernel. Workers count from 1, and the times are `steady_seconds`.
  virtual void add_work(std::size_t worker, double start, double end) = 0;
};

}  // namespace catena::detail
