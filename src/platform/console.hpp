// The terminal, and requests to stop such as Ctrl-C.
#pragma once

#include <cstdio>
#include <string_view>

namespace catena::detail {

/// Printed to a terminal, this erases the current line and returns to its start.
inline constexpr std::string_view clear_line = "\r\x1b[K";

/// Returns true if the stream is a terminal that can redraw a line.
bool is_terminal(std::FILE* stream);
/// Returns the terminal's width in characters, or 80 if it is unknown.
std::size_t terminal_width(std::FILE* stream);

/// Stops Windows from translating the line ends of a standard stream.
void set_binary_mode(std::FILE* stream);

/// Catches SIGINT and SIGTERM until the matching `release_stop_signals`. Calls may nest, and come from any thread.
/// If another signal arrives a second or more after the first, it ends the process.
void catch_stop_signals();
/// Returns `caught_stop_signal()`. The last release first restores the program's own handlers.
int release_stop_signals();
/// Returns the number of the first signal that was caught, or 0.
int caught_stop_signal() noexcept;

}  // namespace catena::detail
