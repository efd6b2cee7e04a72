#pragma once

#include <catena/core/error.hpp>
#include <filesystem>
#include <fstream>
#include <random>
#include <string>

namespace examples {

/// Writes the text beside `path` and then renames it, so that a failed write leaves an old file whole. A pipe or a
/// device, such as /dev/stdout, is written to directly.
inline void write_text(const std::string& path, const std::string& text) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::path given(std::u8string(path.begin(), path.end()));  // Windows must be told that it is UTF-8
  const fs::file_status old = fs::status(given, error);
  const bool replaces = fs::is_regular_file(old);
  const fs::path target = replaces ? fs::canonical(given) : given;
  fs::path written = target;
  if (replaces) written += '.' + std::to_string(std::random_device()()) + ".tmp";
  if (replaces && !std::ofstream(target, std::ios::app)) throw catena::FileError("cannot write '" + path + "'");
  std::ofstream file(written, std::ios::binary);
  file << text;
  file.close();
  if (file.fail()) {
    if (replaces) fs::remove(written, error);
    throw catena::FileError("cannot write '" + path + "'");
  }
  if (!replaces) return;
  fs::permissions(written, old.permissions(), error);
  fs::rename(written, target);
}

}  // namespace examples
