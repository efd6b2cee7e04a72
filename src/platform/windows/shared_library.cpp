#include "platform/shared_library.hpp"

#include "base/fail.hpp"
#include "base/path.hpp"
#include "platform/windows/api.hpp"

namespace catena::detail {

// MSVC's builds have the first name, and MinGW's one of the others.
std::vector<std::string> library_files(std::string_view name, std::string_view version) {
  return {format("{}.dll", name), format("lib{}.dll", name), format("lib{}-{}.dll", name, version)};
}

void* SharedLibrary::open_file(const std::string& file, std::string& reason) {
  HMODULE module = LoadLibraryW(native_path(file).c_str());
  if (module == nullptr) reason = format("{}: {}", file, os::error_text());
  return module;
}

void* SharedLibrary::look_up(const char* name) const noexcept {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

}  // namespace catena::detail
