// Open files. Every failure is a FileError that gives the system's reason; the caller adds the path.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/immovable.hpp"

namespace catena::detail {

/// Fills the span with the next bytes, or throws.
using ReadBytes = std::function<void(std::span<std::byte>)>;

/// A regular file, open for reading at any position.
class InputFile : Immovable {
 public:
  explicit InputFile(const std::string& path);
  ~InputFile();

  std::int64_t size() const noexcept { return size_; }
  /// Fills `target` with the bytes from `offset` on, or throws if the file ends before that.
  void read(std::int64_t offset, std::span<std::byte> target) const;
  /// Returns `count` bytes from `offset` on. It checks the range first, so a false count cannot allocate much memory.
  std::string text(std::int64_t offset, std::int64_t count) const;
  /// Returns a reader that starts at `offset`, and advances with each call. The file must outlive it.
  ReadBytes from(std::int64_t offset) const;

 private:
  std::int64_t size_;
  std::intptr_t handle_;
};

/// A file that is open for buffered writing.
class OutputFile {
 public:
  enum class Mode : std::uint8_t { replace, append };

  explicit OutputFile(const std::string& path, Mode mode = Mode::replace);

  void write(std::string_view bytes);
  /// Flushes and closes the file. Call it after the last write, because the destructor would ignore a failure.
  void close();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace catena::detail
