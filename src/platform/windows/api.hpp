// Windows' own header. Its macros would collide with names in other files, so this folder is a unit of its own.
#pragma once

#ifndef NOMINMAX
#define NOMINMAX
#endif
#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <string>
#include <system_error>

namespace catena::detail::os {

inline std::string error_text(DWORD code = GetLastError()) {
  return std::system_category().message(static_cast<int>(code));
}

}  // namespace catena::detail::os
