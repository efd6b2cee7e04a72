#include "platform/shared_library.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/fail.hpp"

namespace catena::detail {

std::vector<std::string> library_files(std::string_view name, std::string_view version) {
  const std::string suffix = version.empty() ? "" : format(".{}", version);
#ifdef __APPLE__
  const std::string file = format("lib{}{}.dylib", name, suffix);
  return {file, "/opt/homebrew/lib/" + file};
#else
  return {format("lib{}.so{}", name, suffix)};
#endif
}

void* SharedLibrary::open_file(const std::string& file, std::string& reason) {
  void* const handle = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) reason = dlerror();
  return handle;
}

void* SharedLibrary::look_up(const char* name) const noexcept { return dlsym(handle_, name); }

void SharedLibrary::load_beside(const char* neighbour, const std::string& file) const {
  Dl_info place{};
  if (dladdr(look_up(neighbour), &place) == 0) return;
  dlopen(std::filesystem::path(place.dli_fname).replace_filename(file).c_str(), RTLD_LAZY | RTLD_LOCAL);
}

}  // namespace catena::detail
