#include "platform/free_memory.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "platform/system.hpp"

namespace catena::detail {
namespace {

// Returns the number that follows `label` in a file, or the first number if there is no label.
std::optional<std::int64_t> number_in(const std::string& path, std::string_view label = {}) {
  std::ifstream file(native_path(path));
  for (std::string word; word != label && file >> word;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::int64_t free_memory(const std::string& root) {
  std::int64_t bytes = INT64_MAX;
  const std::string machine = root + "/proc/meminfo";
  if (const auto available = number_in(machine, "MemAvailable:"))
    bytes = (*available + number_in(machine, "SwapFree:").value_or(0)) * 1024;
  // The system can drop a container's cached files, so only its allocated memory counts. The first limit is that of
  // cgroup v2, and the second that of v1.
  const std::string group = root + "/sys/fs/cgroup/";
  if (const auto limit = number_in(group + "memory.max"))
    bytes = std::min(bytes, *limit - number_in(group + "memory.stat", "anon").value_or(0));
  if (const auto limit = number_in(group + "memory/memory.limit_in_bytes"))
    bytes = std::min(bytes, *limit - number_in(group + "memory/memory.stat", "total_rss").value_or(0));
  return bytes;
}

bool has_room_for(double bytes) {
  constexpr double worth_asking = 64 << 20;
  return bytes < worth_asking || bytes <= static_cast<double>(os::available_memory());
}

void check_room(std::string_view operation, std::int64_t count, std::size_t item_bytes) {
  if (!has_room_for(static_cast<double>(count) * static_cast<double>(item_bytes)))
    fail<OutOfMemoryError>("{}: there is no memory for {} items of {} bytes", operation, count, item_bytes);
}

}  // namespace catena::detail
