#include "platform/process.hpp"

#include <algorithm>
#include <bit>

#include "base/registry_lock.hpp"
#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace catena::detail {

int fork_depth() noexcept { return 0; }

void lock_around_forks(void (* /*lock*/)(), void (* /*unlock*/)()) {}

std::unique_lock<std::mutex> lock_registries() {
  static auto* const mutex = new std::mutex;  // never destroyed, because static destructors may use Catena
  return std::unique_lock(*mutex);
}

// A mask covers only one group of 64 cores, so it counts only if it leaves out some of those.
int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) != 0 && own != 0 && own != all) return std::popcount(own);
  return std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
}

// Windows runs signal handlers on a thread of their own, so there is nothing to block.
void os::with_signals_blocked(const std::function<void()>& action) { action(); }

std::int32_t os::process_id() { return static_cast<std::int32_t>(GetCurrentProcessId()); }

bool os::has_process(std::int32_t id) {
  HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, static_cast<DWORD>(id));
  if (process == nullptr) return GetLastError() != ERROR_INVALID_PARAMETER;
  const bool is_running = WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
  CloseHandle(process);
  return is_running;
}

}  // namespace catena::detail
