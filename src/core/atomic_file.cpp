#include "core/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <filesystem>
#include <system_error>

#include "core/fail.hpp"

namespace catena::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_prefix = ".catena-";

std::error_code sync(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int status = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  return {status, std::generic_category()};
}

}  // namespace

void write_atomically(const std::string& path, const std::function<void(const std::string& temporary)>& write) {
  static constinit std::atomic<int> serial = 0;
  std::error_code error;
  // Through a symbolic link, it is the file behind it that is replaced.
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (!error) fs::create_directories(target.parent_path(), error);
  if (error) fail<FileError>("cannot write '{}': {}", path, error.message());

  const fs::path temporary = target.parent_path() / format("{}{}-{}.tmp", temporary_prefix, getpid(), serial++);
  std::error_code ignored;
  try {
    write(temporary.string());
    if (const fs::file_status old = fs::status(target, ignored); fs::is_regular_file(old)) {
      fs::permissions(temporary, old.permissions(), ignored);
    }
    error = sync(temporary);
    if (!error) fs::rename(temporary, target, error);
    if (error) throw FileError(error.message());
  } catch (const FileError& failure) {
    fs::remove(temporary, ignored);
    fail<FileError>("cannot write '{}': {}", path, failure.what());
  } catch (...) {
    fs::remove(temporary, ignored);
    throw;
  }
  ignored = sync(target.parent_path());  // not every file system can sync a folder
}

void remove_abandoned_files(const std::string& folder) {
  std::error_code error;
  for (fs::directory_iterator at(folder.empty() ? "." : folder, error), end; at != end; at.increment(error)) {
    const std::string name = at->path().filename().string();
    if (!name.starts_with(temporary_prefix) || name.find(".tmp") == std::string::npos) continue;
    pid_t writer = 0;
    std::from_chars(name.data() + temporary_prefix.size(), name.data() + name.size(), writer);
    // Signal 0 only asks whether the process exists.
    if (writer > 0 && kill(writer, 0) != 0 && errno == ESRCH) fs::remove(at->path(), error);
  }
}

}  // namespace catena::detail
