#include "platform/shared_library.hpp"

#include "base/fail.hpp"

namespace catena::detail {

SharedLibrary::SharedLibrary(std::string_view title, const std::vector<std::string>& files) {
  std::string first_reason;
  for (const std::string& file : files) {
    std::string reason;
    file_ = file;
    handle_ = open_file(file, reason);
    if (handle_ != nullptr) return;
    if (first_reason.empty()) first_reason = reason;
  }
  fail<DeviceError>("{} is missing ({})", title, first_reason);
}

void* SharedLibrary::require(const char* name) const {
  void* const function = look_up(name);
  if (function == nullptr) fail<DeviceError>("{} is too old: it has no {}", file_, name);
  return function;
}

}  // namespace catena::detail
