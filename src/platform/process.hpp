// The process: its forks, its exit, its cores and its threads.
#pragma once

#include <bitset>
#include <functional>
#include <thread>
#include <vector>

namespace catena::detail {

/// Returns how many forks separate this process from the one that first asked, without a system call. On a system
/// that has no `fork`, it is always 0.
int fork_depth() noexcept;

/// Remembers the process that created it. The child of a fork inherits its parent's objects but none of its threads, so
/// an object that relies on threads, its own or a library's, keeps a mark and checks it before use.
class ProcessMark {
 public:
  /// Returns true if this process is the child of a fork, and the mark was created before that fork.
  bool is_inherited() const noexcept { return fork_depth() != depth_; }

 private:
  int depth_ = fork_depth();
};

/// Calls `lock` before every fork and `unlock` after it in both processes, so that the child inherits no lock that
/// another thread held. The lock of `lock_registries` is always taken last.
void lock_around_forks(void (*lock)(), void (*unlock)());

/// Calls `action` when the program exits with status 0. Only glibc has this function.
void at_successful_exit(void (*action)());

/// One bit for each core of the machine.
using CoreSet = std::bitset<1024>;

/// Returns the calling thread's affinity mask, or an empty set if the system does not tell. Windows lacks this
/// function.
CoreSet allowed_cores();

/// Returns how many cores the process can keep busy, given its affinity mask and its container's CPU quota.
int usable_cores();

/// Starts `count` threads, or as many as the system grants. Thread i calls `serve(i)`. The threads block all signals,
/// so that signals still go to the program's own threads.
std::vector<std::thread> start_threads(int count, const std::function<void(std::size_t)>& serve);

}  // namespace catena::detail
