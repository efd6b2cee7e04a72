#include "backends/cpu/runtime/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <catena/core/threads.hpp>
#include <catena/core/warning.hpp>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/clock.hpp"
#include "base/compiler.hpp"
#include "base/fail.hpp"
#include "base/text.hpp"
#include "base/thread_context.hpp"
#include "base/work_log.hpp"
#include "platform/float_mode.hpp"
#include "platform/process.hpp"

namespace catena {
namespace cpu {
namespace {

constexpr int max_threads = 1024;

// How long an idle worker spins before it sleeps. Waking it takes tens of microseconds, so it should stay awake through
// the serial stretches of a training step.
constexpr std::chrono::microseconds spin_time{300};

// Spins until `done()`, and returns false if `spin_time` runs out first. It yields now and then, so that other threads
// can run when there are more threads than cores.
template <class Condition>
bool spin_until(const Condition& done) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  for (unsigned turn = 1; !done(); ++turn) {
#if defined(CATENA_X86_64)
    _mm_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    if (turn % 128 != 0) continue;
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

// One thread's range of tasks, in a cache line of its own. A thread starts on its own share, which keeps it on the same
// data from one kernel to the next, and then steals tasks from the others.
struct alignas(64) Share {
  std::atomic<std::int64_t> next = 0;
  std::int64_t end = 0;
};

// One call of `run_tasks`. It lives on the caller's stack.
struct Job {
  void (*run)(const void*, std::int64_t);
  const void* context;
  std::uint64_t float_mode = detail::FloatMode::current();
  detail::WorkLog* log = detail::thread_context.work_log;
  std::atomic<bool> failed = false;
  std::exception_ptr error = {};
};

class ThreadPool {
 public:
  // Runs the job on the workers and the calling thread. Returns false at once if the pool is busy with another job.
  bool try_run(Job& job, std::int64_t count, int threads) {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> release(
        &busy_, [](std::atomic<bool>* busy) { busy->store(false, std::memory_order_release); });
    if (threads != static_cast<int>(shares_.size())) resize(threads);
    for (std::int64_t i = 0; Share & share : shares_) {
      share.next.store(count * i / threads, std::memory_order_relaxed);
      share.end = count * ++i / threads;
    }
    job_ = &job;
    announce();
    work_on(job, 0);
    // Every task has been claimed. The caller waits only for workers that have joined the job; a later one finds none.
    job_ = nullptr;
    while (!spin_until([&] { return working_ == 0; })) std::this_thread::yield();
    return true;
  }

  const detail::ProcessMark origin;  // the process in which the workers run

 private:
  // Tells the workers that there is a new job, or that they must stop.
  void announce() {
    ++epoch_;
    if (sleeping_ == 0) return;
    const std::scoped_lock lock(mutex_);
    wake_.notify_all();
  }

  void resize(int threads) {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
    stopping_ = false;
    shares_ = std::vector<Share>(static_cast<std::size_t>(threads));
    // If the system grants fewer threads, those that start take the others' shares.
    workers_ = detail::start_threads(threads - 1, [this, seen = epoch_.load()](std::size_t i) { serve(i + 1, seen); });
  }

  // A worker's main loop. `seen` is the last epoch that it has answered.
  void serve(std::size_t index, std::uint64_t seen) {
    const auto announced = [&] { return epoch_ != seen; };
    while (!stopping_) {
      if (!spin_until(announced)) {
        std::unique_lock lock(mutex_);
        ++sleeping_;
        wake_.wait(lock, announced);
        --sleeping_;
      }
      seen = epoch_;
      ++working_;
      if (Job* job = job_) {
        const detail::FloatMode mode(job->float_mode);
        work_on(*job, index);
      }
      --working_;
    }
  }

  void work_on(Job& job, std::size_t own) noexcept {
    try {
      const bool is_logged = job.log != nullptr && own > 0;
      const double start = is_logged ? detail::steady_seconds() : 0;
      for (std::size_t i = 0; i < shares_.size(); ++i) {
        Share& share = shares_[(own + i) % shares_.size()];
        while (share.next.load(std::memory_order_relaxed) < share.end && !job.failed) {
          const std::int64_t task = share.next.fetch_add(1, std::memory_order_relaxed);
          if (task < share.end) job.run(job.context, task);
        }
      }
      if (is_logged) job.log->add_work(own, start, detail::steady_seconds());
    } catch (...) {
      if (!job.failed.exchange(true)) job.error = std::current_exception();
    }
  }

  std::atomic<bool> busy_ = false;
  std::vector<Share> shares_;
  std::vector<std::thread> workers_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<std::uint64_t> epoch_ = 0;  // counts the announcements
  std::atomic<int> working_ = 0;          // workers that may be using `job_`
  std::atomic<int> sleeping_ = 0;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
};

// The pool is never destroyed, so exit does not wait for the workers. The child of a fork inherits no workers, and
// starts a pool of its own.
ThreadPool& pool() {
  static constinit std::atomic<ThreadPool*> instance = nullptr;
  ThreadPool* current = instance;
  if (current != nullptr && !current->origin.is_inherited()) return *current;
  auto fresh = std::make_unique<ThreadPool>();
  return instance.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

// An error that a worker made does not know which link is running.
[[noreturn]] void throw_here(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (Error& error) {
  if (detail::thread_context.locate_error != nullptr) detail::thread_context.locate_error(error);
  throw;
}

constinit std::atomic<int> chosen_thread_count = 0;

}  // namespace

int default_thread_count() {
  if (const char* text = std::getenv("CATENA_NUM_THREADS"); text != nullptr && *text != '\0') {
    const int count = detail::parse_number<int>(text).value_or(0);
    if (count >= 1 && count <= max_threads) return count;
    warn(detail::format("CATENA_NUM_THREADS is '{}' but must be a number from 1 to {}; it is ignored", text,
                        max_threads));
  }
  return std::min(detail::usable_cores(), max_threads);
}

void run_tasks(std::int64_t count, void (*run)(const void* context, std::int64_t task), const void* context) {
  Job job{.run = run, .context = context};
  const int threads = get_num_threads();
  if (count > 1 && threads > 1 && detail::thread_context.modes.uses_thread_pool &&
      pool().try_run(job, count, threads)) {
    if (job.error) throw_here(job.error);
    return;
  }
  for (std::int64_t task = 0; task < count; ++task) run(context, task);
}

}  // namespace cpu

int get_num_threads() {
  if (const int chosen = cpu::chosen_thread_count; chosen > 0) return chosen;
  static const int by_default = cpu::default_thread_count();
  return by_default;
}

void set_num_threads(int count) {
  if (count < 1 || count > cpu::max_threads) {
    detail::fail<ValueError>("set_num_threads: the count is {} but must be from 1 to {}", count, cpu::max_threads);
  }
  cpu::chosen_thread_count = count;
}

}  // namespace catena
