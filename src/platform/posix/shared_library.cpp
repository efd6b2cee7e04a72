#include "platform/shared_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.hpp"

namespace catena::detail {

SharedLibrary::SharedLibrary(std::string_view title, const std::vector<std::string>& files) {
  std::string reason;
  for (const std::string& file : files) {
    file_ = file;
    handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (const char* error = dlerror(); reason.empty()) reason = error;
  }
  fail<DeviceError>("{} is missing ({})", title, reason);
}

void* SharedLibrary::look_up(const char* name) const noexcept { return dlsym(handle_, name); }

void SharedLibrary::load_beside(const char* neighbour, const std::string& file) const {
  Dl_info place{};
  if (dladdr(look_up(neighbour), &place) == 0) return;
  dlopen(std::filesystem::path(place.dli_fname).replace_filename(file).c_str(), RTLD_LAZY | RTLD_LOCAL);
}

void* SharedLibrary::require(const char* name) const {
  void* const function = look_up(name);
  if (function == nullptr) fail<DeviceError>("{} is too old: it has no {}", file_, name);
  return function;
}

}  // namespace catena::detail
