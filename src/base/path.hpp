// Catena's paths are strings in UTF-8. On Windows, std::filesystem takes a plain string to be in another encoding, so
// every conversion goes through these functions.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/fail.hpp"

namespace catena::detail {

#ifdef _WIN32
inline std::filesystem::path native_path(std::string_view text) try {
  return std::u8string(text.begin(), text.end());
} catch (const std::system_error&) {
  fail<FileError>("the path '{}' is not in UTF-8", text);
}

/// The separators are forward slashes, which Windows also takes.
inline std::string path_text(const std::filesystem::path& path) try {
  const std::u8string text = path.generic_u8string();
  return {text.begin(), text.end()};
} catch (const std::system_error&) {
  fail<FileError>("the name of a file is not valid Unicode");
}
#else
inline std::filesystem::path native_path(std::string_view text) { return text; }
inline std::string path_text(const std::filesystem::path& path) { return path.string(); }
#endif

/// Returns the path of `name` in `folder`. An absolute name stays as it is.
inline std::string joined_path(std::string_view folder, std::string_view name) {
  return path_text(native_path(folder) / native_path(name));
}

/// Throws a FileError if the system cannot tell, as when a folder on the way may not be entered.
inline bool path_exists(std::string_view path) {
  std::error_code error;
  const bool exists = std::filesystem::exists(native_path(path), error);
  if (error) fail<FileError>("cannot examine '{}': {}", path, error.message());
  return exists;
}

}  // namespace catena::detail
