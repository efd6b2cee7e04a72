#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <catena/core/error.hpp>
#include <cerrno>
#include <system_error>
#include <tuple>

#include "platform/system.hpp"

namespace catena::detail::os {
namespace {

[[noreturn]] void throw_errno(int number = errno) { throw FileError(std::generic_category().message(number)); }

// Returns 0, or the number of the error.
int sync(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int status = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  return status;
}

}  // namespace

std::FILE* open_stream(const std::filesystem::path& path, char mode) {
  return std::fopen(path.c_str(), std::array{mode, 'b', 'e', '\0'}.data());
}

std::intptr_t open_for_reading(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw_errno();
  return file;
}

std::size_t read_some(std::intptr_t file, std::int64_t offset, std::span<std::byte> target) {
  for (;;) {
    const ssize_t got = pread(static_cast<int>(file), target.data(), target.size(), offset);
    if (got >= 0) return static_cast<std::size_t>(got);
    if (errno != EINTR) throw_errno();
  }
}

void close_file(std::intptr_t file) noexcept { close(static_cast<int>(file)); }

void check_writable(const std::filesystem::path& path) {
  if (faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno != ENOENT) throw_errno();
}

void replace_file(const std::filesystem::path& temporary, const std::filesystem::path& target) {
  if (const int status = sync(temporary); status != 0) throw_errno(status);
  // The file keeps its owner and its mode, as far as this user and this file system allow.
  if (struct stat old{}; stat(target.c_str(), &old) == 0) {
    std::ignore = chown(temporary.c_str(), geteuid() == 0 ? old.st_uid : geteuid(), old.st_gid);
    chmod(temporary.c_str(), old.st_mode & 07777U);
  }
  if (std::rename(temporary.c_str(), target.c_str()) != 0) throw_errno();
  sync(target.parent_path());  // not every file system can sync a folder
}

}  // namespace catena::detail::os
