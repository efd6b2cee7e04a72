#include "platform/process.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <fstream>

#include "base/registry_lock.hpp"
#include "platform/system.hpp"

namespace catena::detail {
namespace {

constinit std::atomic<int> forks_so_far = 0;
constinit std::mutex registry_mutex;

void watch_forks() noexcept {
  // Unlike the initializer of a static variable, pthread_once starts again in a child that was forked while it ran.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] {
    pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
    pthread_atfork([] { registry_mutex.lock(); }, [] { registry_mutex.unlock(); }, [] { registry_mutex.unlock(); });
  });
}

}  // namespace

int fork_depth() noexcept {
  watch_forks();
  return forks_so_far.load(std::memory_order_relaxed);
}

std::unique_lock<std::mutex> lock_registries() {
  watch_forks();
  return std::unique_lock(registry_mutex);
}

void lock_around_forks(void (*lock)(), void (*unlock)()) {
  watch_forks();  // the handler that is registered first takes its lock last
  pthread_atfork(lock, unlock, unlock);
}

#ifdef __GLIBC__
void at_successful_exit(void (*action)()) {
  on_exit([](int status, void* function) { status == 0 ? reinterpret_cast<void (*)()>(function)() : void(); },
          reinterpret_cast<void*>(action));
}
#endif

CoreSet allowed_cores() {
  CoreSet cores;
#ifdef __linux__
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof mask, &mask);
  for (std::size_t core = 0; core < cores.size(); ++core) cores[core] = CPU_ISSET(core, &mask);
#endif
  return cores;
}

int usable_cores() {
  const CoreSet allowed = allowed_cores();
  const auto cores = static_cast<int>(allowed.any() ? allowed.count() : std::thread::hardware_concurrency());
  double quota = 0;
  double period = 0;
  const bool has_quota = std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0;
  return std::max(has_quota ? std::min(cores, static_cast<int>(std::ceil(quota / period))) : cores, 1);
}

void os::with_signals_blocked(const std::function<void()>& action) {
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  action();
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

std::int32_t os::process_id() { return getpid(); }

// Signal 0 only asks whether the process exists.
bool os::has_process(std::int32_t id) { return kill(id, 0) == 0 || errno != ESRCH; }

}  // namespace catena::detail
