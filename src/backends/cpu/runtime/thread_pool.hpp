#pragma once

#include <algorithm>
#include <cstdint>

#include "array/layout.hpp"

namespace catena::cpu {

/// Returns CATENA_NUM_THREADS if that is set, and otherwise the number of cores that the process can use.
int default_thread_count();

/// The least work for one task. Below about this much, handing work to another thread costs more than it saves. Work is
/// counted in simple operations, such as the addition of two elements.
inline constexpr std::int64_t parallel_grain = std::int64_t{1} << 15;

/// Returns the size of the blocks when `size` is cut into the fewest equal blocks of at most `limit`. It is rounded up
/// to a multiple of `unit`, unless one block holds everything.
constexpr std::int64_t even_block(std::int64_t size, std::int64_t limit, std::int64_t unit = 1) {
  if (size <= limit) return size;
  return std::min(size, detail::round_up(detail::divide_up(size, detail::divide_up(size, limit)), unit));
}

/// Runs tasks [0, count) on the pool and the calling thread, in the caller's floating-point mode, and rethrows the
/// first exception. If the pool is busy, as in a nested call, the calling thread runs all the tasks.
void run_tasks(std::int64_t count, void (*run)(const void* context, std::int64_t task), const void* context);

/// Calls `body(first, last)` on ranges that cover [0, count). `cost` is the work for one item, in simple operations.
/// The ranges depend only on these two numbers, and never on the number of threads.
template <class Body>
void parallel_for(std::int64_t count, std::int64_t cost, const Body& body) {
  const double work = static_cast<double>(count) * static_cast<double>(cost);
  if (count <= 1 || work < 2 * parallel_grain) {
    if (count > 0) body(std::int64_t{0}, count);
    return;
  }
  // Ranges of equal size, and two or a multiple of four of them, keep a few threads equally busy.
  const auto grains = static_cast<std::int64_t>(std::min(work / parallel_grain, 0x1p60));
  const std::int64_t tasks = std::min(count, grains < 4 ? 2 : grains / 4 * 4);
  const auto start = [size = count / tasks, longer = count % tasks](std::int64_t task) {
    return task * size + std::min(task, longer);
  };
  const auto range = [&](std::int64_t task) { body(start(task), start(task + 1)); };
  const auto run = [](const void* context, std::int64_t task) { (*static_cast<decltype(&range)>(context))(task); };
  run_tasks(tasks, run, &range);
}

/// Like `parallel_for`, but calls `body(item)` for each item.
template <class Body>
void parallel_each(std::int64_t count, std::int64_t cost, const Body& body) {
  parallel_for(count, cost, [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t item = first; item < last; ++item) body(item);
  });
}

}  // namespace catena::cpu
