#include "backends/cpu/free_memory.hpp"

#include <algorithm>
#include <fstream>
#include <optional>

namespace catena::cpu {
namespace {

// The number after `label`, or without one the first in the file.
std::optional<std::int64_t> number_in(const std::string& path, std::string_view label = {}) {
  std::ifstream file(path);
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
  // A container's cached files can go, so only what it has allocated counts. These are cgroups 2 and 1.
  const std::string group = root + "/sys/fs/cgroup/";
  if (const auto limit = number_in(group + "memory.max"))
    bytes = std::min(bytes, *limit - number_in(group + "memory.stat", "anon").value_or(0));
  if (const auto limit = number_in(group + "memory/memory.limit_in_bytes"))
    bytes = std::min(bytes, *limit - number_in(group + "memory/memory.stat", "total_rss").value_or(0));
  return bytes;
}

}  // namespace catena::cpu
