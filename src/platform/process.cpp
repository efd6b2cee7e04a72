#include "platform/process.hpp"

#include "platform/system.hpp"

namespace catena::detail {

std::vector<std::thread> start_threads(int count, const std::function<void(std::size_t)>& serve) {
  std::vector<std::thread> threads;
  os::with_signals_blocked([&] {
    try {
      while (std::ssize(threads) < count) threads.emplace_back(serve, threads.size());
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller works with the threads that started
    }
  });
  return threads;
}

}  // namespace catena::detail
