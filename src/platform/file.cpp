#include "platform/file.hpp"

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "base/fail.hpp"
#include "base/path.hpp"
#include "platform/system.hpp"

namespace catena::detail {
namespace {

// This runs before the file is opened, because opening a pipe would block.
std::int64_t regular_size(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(native_path(path), error);
  if (error == std::errc::not_supported) fail<FileError>("it is not a regular file");
  if (error) throw FileError(error.message());
  return static_cast<std::int64_t>(size);
}

void check_system_call(bool succeeded) {
  if (!succeeded) throw FileError(std::generic_category().message(errno));
}

}  // namespace

InputFile::InputFile(const std::string& path)
    : size_(regular_size(path)), handle_(os::open_for_reading(native_path(path))) {}

InputFile::~InputFile() { os::close_file(handle_); }

void InputFile::read(std::int64_t offset, std::span<std::byte> target) const {
  constexpr std::size_t most_at_once = std::size_t{1} << 30U;  // macOS and Windows count in 32 bits
  while (!target.empty()) {
    const std::size_t got = os::read_some(handle_, offset, target.first(std::min(target.size(), most_at_once)));
    if (got == 0) fail<FileError>("it is cut short");
    offset += static_cast<std::int64_t>(got);
    target = target.subspan(got);
  }
}

std::string InputFile::text(std::int64_t offset, std::int64_t count) const {
  if (count > size_ - offset) fail<FileError>("it is cut short");
  std::string bytes(static_cast<std::size_t>(count), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

ReadBytes InputFile::from(std::int64_t offset) const {
  return [this, offset](std::span<std::byte> target) mutable {
    read(offset, target);
    offset += std::ssize(target);
  };
}

OutputFile::OutputFile(const std::string& path, Mode mode)
    : file_(os::open_stream(native_path(path), mode == Mode::append ? 'a' : 'w'), std::fclose) {
  check_system_call(file_ != nullptr);
}

void OutputFile::write(std::string_view bytes) {
  check_system_call(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
}

void OutputFile::close() { check_system_call(std::fclose(file_.release()) == 0); }

}  // namespace catena::detail
