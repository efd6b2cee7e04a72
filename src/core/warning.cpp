#include <catena/core/warning.hpp>
#include <cstdio>
#include <mutex>
#include <utility>

namespace catena {
namespace {

struct Warnings {
  std::mutex mutex;
  WarningHandler handler;
};

Warnings& warnings() {
  static auto* const state = new Warnings;  // never destroyed: static destructors may warn
  return *state;
}

}  // namespace

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warnings().mutex);
  return std::exchange(warnings().handler, std::move(handler));
}

void warn(std::string_view message) {
  std::unique_lock lock(warnings().mutex);
  const WarningHandler handler = warnings().handler;
  lock.unlock();
  if (handler) {
    handler(message);
  } else {
    std::fprintf(stderr, "catena: warning: %.*s\n", static_cast<int>(message.size()), message.data());
  }
}

}  // namespace catena
