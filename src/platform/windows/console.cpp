#include "platform/console.hpp"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <atomic>
#include <csignal>

#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace catena::detail {
namespace {

using Handler = void (*)(int);

// The C library turns Ctrl-C into SIGINT, and Ctrl-Break into SIGBREAK.
constexpr std::array stop_signals{SIGINT, SIGTERM, SIGBREAK};
constinit std::array<Handler, stop_signals.size()> old_handlers{};
constinit std::atomic<Handler> stop_handler = nullptr;

// The C library removes a handler before it calls it.
void pass_on_signal(int number) {
  std::signal(number, pass_on_signal);
  stop_handler.load()(number);
}

HANDLE console_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

// A console knows the escape sequences of a terminal only once it is told to.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(console_of(stream), &mode) != 0 &&
         SetConsoleMode(console_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0;
}

std::size_t terminal_width(std::FILE* stream) {
  CONSOLE_SCREEN_BUFFER_INFO screen{};
  if (GetConsoleScreenBufferInfo(console_of(stream), &screen) == 0) return 80;
  return static_cast<std::size_t>(screen.srWindow.Right - screen.srWindow.Left) + 1;
}

void set_binary_mode(std::FILE* stream) { _setmode(_fileno(stream), _O_BINARY); }

void os::handle_stop_signals(Handler handler) {
  stop_handler = handler;
  for (std::size_t i = 0; i < stop_signals.size(); ++i) old_handlers[i] = std::signal(stop_signals[i], pass_on_signal);
}

void os::restore_stop_signals() {
  for (std::size_t i = 0; i < stop_signals.size(); ++i) std::signal(stop_signals[i], old_handlers[i]);
}

std::int64_t os::signal_safe_milliseconds() noexcept { return static_cast<std::int64_t>(GetTickCount64()); }

}  // namespace catena::detail
