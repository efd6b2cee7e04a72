#pragma once

#include <zip.h>

#include <algorithm>
#include <memory>
#include <span>
#include <string>

#include "base/fail.hpp"

// Owners of libzip's handles. Their errors name the cause but not the file.
namespace catena::detail {

using ZipArchive = std::unique_ptr<zip, void (*)(zip*)>;

inline ZipArchive open_zip(const std::string& path, int flags) {
  int code = 0;
  ZipArchive archive(zip_open(path.c_str(), flags, &code), zip_discard);
  if (archive) return archive;
  if (code == ZIP_ER_NOZIP) fail<FileError>("it is cut short or damaged: it has no ZIP directory");
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw FileError(reason);
}

/// Reads one member of an archive from its start.
class ZipMember {
 public:
  ZipMember(zip* archive, std::size_t index) : file_(zip_fopen_index(archive, index, 0), zip_fclose) {
    if (!file_) throw FileError(zip_strerror(archive));
  }

  void read(std::span<std::byte> target) {
    while (!target.empty()) {
      const std::size_t got = read_some(target);
      if (got == 0) fail<FileError>("it is cut short");
      target = target.subspan(got);
    }
  }

  /// Passes over `count` bytes. Only in a member that is not compressed can libzip seek.
  void skip(std::int64_t count, bool can_seek) {
    if (can_seek && count > 0 && zip_fseek(file_.get(), count, SEEK_CUR) == 0) return;
    std::byte passed[16384];
    for (; count > 0; count -= std::ssize(passed))
      read({passed, static_cast<std::size_t>(std::min<std::int64_t>(count, std::ssize(passed)))});
  }

  /// Reads to the end, where libzip checks the CRC, and returns how many bytes that took.
  std::uint64_t finish() {
    std::uint64_t total = 0;
    std::byte rest[16384];
    while (const std::size_t got = read_some(rest)) total += got;
    return total;
  }

 private:
  std::size_t read_some(std::span<std::byte> target) {
    const zip_int64_t got = zip_fread(file_.get(), target.data(), std::min<std::size_t>(target.size(), 1U << 30U));
    if (got < 0) fail<FileError>("it is damaged: {}", zip_file_strerror(file_.get()));
    return static_cast<std::size_t>(got);
  }

  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> file_;
};

}  // namespace catena::detail
