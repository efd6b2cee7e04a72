#include <share.h>

#include <array>
#include <catena/core/error.hpp>
#include <cerrno>

#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace catena::detail::os {
namespace {

HANDLE open_existing(const std::filesystem::path& path, DWORD access) {
  HANDLE file = CreateFileW(path.c_str(), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  if (file == INVALID_HANDLE_VALUE) throw FileError(error_text());  // NOLINT(performance-no-int-to-ptr)
  return file;
}

HANDLE as_handle(std::intptr_t file) { return reinterpret_cast<HANDLE>(file); }  // NOLINT(performance-no-int-to-ptr)

bool has_attribute(const std::filesystem::path& path, DWORD attribute) {
  const DWORD all = GetFileAttributesW(path.c_str());
  return all != INVALID_FILE_ATTRIBUTES && (all & attribute) != 0;
}

}  // namespace

std::FILE* open_stream(const std::filesystem::path& path, char mode) {
  if (has_attribute(path, FILE_ATTRIBUTE_DIRECTORY)) {
    errno = EISDIR;  // the C library would say that permission is denied
    return nullptr;
  }
  return _wfsopen(path.c_str(), std::array{static_cast<wchar_t>(mode), L'b', L'N', L'\0'}.data(), _SH_DENYNO);
}

std::intptr_t open_for_reading(const std::filesystem::path& path) {
  return reinterpret_cast<std::intptr_t>(open_existing(path, GENERIC_READ));
}

std::size_t read_some(std::intptr_t file, std::int64_t offset, std::span<std::byte> target) {
  OVERLAPPED place{};
  place.Offset = static_cast<DWORD>(offset);
  place.OffsetHigh = static_cast<DWORD>(offset >> 32);
  DWORD got = 0;
  if (ReadFile(as_handle(file), target.data(), static_cast<DWORD>(target.size()), &got, &place) == 0 &&
      GetLastError() != ERROR_HANDLE_EOF)
    throw FileError(error_text());
  return got;
}

void close_file(std::intptr_t file) noexcept { CloseHandle(as_handle(file)); }

void check_writable(const std::filesystem::path& path) {
  if (has_attribute(path, FILE_ATTRIBUTE_DIRECTORY)) throw FileError("it is a directory");
  if (has_attribute(path, FILE_ATTRIBUTE_READONLY)) throw FileError("it is read-only");
}

// Only MoveFileEx is atomic, but it refuses a target that is open. ReplaceFile takes one whose readers allow that. A
// virus scanner or an indexer may hold either file for a moment, so both get about two seconds.
void replace_file(const std::filesystem::path& temporary, const std::filesystem::path& target) {
  HANDLE written = open_existing(temporary, GENERIC_WRITE);
  const DWORD status = FlushFileBuffers(written) != 0 ? ERROR_SUCCESS : GetLastError();
  CloseHandle(written);
  if (status != ERROR_SUCCESS) throw FileError(error_text(status));

  for (DWORD pause = 1; pause <= 1024; pause *= 2) {
    if (MoveFileExW(temporary.c_str(), target.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH) != 0) return;
    if (const DWORD code = GetLastError(); code != ERROR_ACCESS_DENIED && code != ERROR_SHARING_VIOLATION)
      throw FileError(error_text(code));
    // Without a backup, a failure halfway could lose the old file.
    const std::wstring backup = temporary.native() + L".old";
    if (ReplaceFileW(target.c_str(), temporary.c_str(), backup.c_str(), REPLACEFILE_IGNORE_MERGE_ERRORS, nullptr,
                     nullptr) != 0) {
      DeleteFileW(backup.c_str());
      return;
    }
    MoveFileExW(backup.c_str(), target.c_str(), 0);
    Sleep(pause);
  }
  throw FileError("another program has it open, or access is denied");
}

}  // namespace catena::detail::os
