// What the portable sources of this layer need from `posix` or `windows`. No other layer uses it.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <span>

namespace catena::detail::os {

/// Opens a binary stream that child processes do not inherit. `mode` is 'r', 'w' or 'a'. A failure gives null, and
/// sets errno.
std::FILE* open_stream(const std::filesystem::path& path, char mode);

///@{
/// A file that several threads may read at once, and that may be replaced meanwhile. A failure is a FileError.
std::intptr_t open_for_reading(const std::filesystem::path& path);
std::size_t read_some(std::intptr_t file, std::int64_t offset, std::span<std::byte> target);
void close_file(std::intptr_t file) noexcept;
///@}

/// Throws a FileError if the file exists and is write-protected.
void check_writable(const std::filesystem::path& path);
/// Waits until `temporary` is on the disk, and renames it to `target`. A failure is a FileError.
void replace_file(const std::filesystem::path& temporary, const std::filesystem::path& target);

/// Calls `action`, which must not throw, with all signals blocked. A thread that it starts inherits that mask.
void with_signals_blocked(const std::function<void()>& action);

std::int32_t process_id();
bool has_process(std::int32_t id);

/// Returns how many more bytes the process can use, or the largest int64 if that is unknown.
std::int64_t available_memory();

///@{
/// Sends requests to stop, such as Ctrl-C, to `handler`, and then to the program's own handlers again.
void handle_stop_signals(void (*handler)(int));
void restore_stop_signals();
///@}
/// Reads a steady clock. Unlike those of std::chrono, it is safe in a signal handler.
std::int64_t signal_safe_milliseconds() noexcept;

}  // namespace catena::detail::os
