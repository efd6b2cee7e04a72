#include "platform/console.hpp"

#include <atomic>
#include <csignal>
#include <mutex>

#include "platform/system.hpp"

namespace catena::detail {
namespace {

// Handlers belong to the process, so all threads share them.
std::mutex handlers_mutex;
constinit int listeners = 0;
constinit std::atomic<int> received_signal = 0;
constinit std::atomic<std::int64_t> received_at = 0;  // in milliseconds

// One request often arrives twice, as when `timeout` signals a process and then its group.
void note_signal(int number) {
  const std::int64_t milliseconds = os::signal_safe_milliseconds();
  if (received_signal == 0) {
    received_at = milliseconds;
    received_signal = number;
  } else if (milliseconds - received_at >= 1000) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void catch_stop_signals() {
  const std::scoped_lock lock(handlers_mutex);
  if (listeners++ > 0) return;
  received_signal = 0;
  os::handle_stop_signals(note_signal);
}

int release_stop_signals() {
  const std::scoped_lock lock(handlers_mutex);
  if (--listeners == 0) os::restore_stop_signals();
  return received_signal;
}

int caught_stop_signal() noexcept { return received_signal; }

}  // namespace catena::detail
