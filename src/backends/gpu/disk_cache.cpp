// A cache file holds the key, a line with the binary's size and hash, and the binary. Its name is a hash of the key.
#include "backends/gpu/disk_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "base/fail.hpp"
#include "platform/whole_file.hpp"

namespace catena::gpu {
namespace {

// Returns an empty path if there is to be no cache.
std::string cache_file(const std::string& key) {
  const char* chosen = std::getenv("CATENA_CACHE_DIR");
  const std::string folder = chosen != nullptr ? chosen : detail::user_cache_folder();
  return folder.empty() ? "" : detail::format("{}/{:016x}.kernel", folder, std::hash<std::string>()(key));
}

// Returns the line with the size and the hash, which has a fixed length. A CRC would make every program link zlib.
std::string seal(std::string_view binary) {
  return detail::format("\n{:016x} {:016x}\n", binary.size(), std::hash<std::string_view>()(binary));
}

}  // namespace

std::optional<std::string> read_cached(const std::string& key) {
  const std::string path = cache_file(key);
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return std::nullopt;
  try {
    const std::string content = detail::read_whole_file(path);
    const std::string binary = content.substr(std::min(key.size() + seal({}).size(), content.size()));
    return !binary.empty() && content.starts_with(key + seal(binary)) ? std::optional(binary) : std::nullopt;
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void write_cached(const std::string& key, const std::string& binary) {
  const std::string path = cache_file(key);
  try {
    if (!path.empty() && !binary.empty()) detail::write_whole_file(path, key + seal(binary) + binary);
  } catch (const FileError&) {  // NOLINT(bugprone-empty-catch): the next process compiles the kernel again
  }
}

}  // namespace catena::gpu
