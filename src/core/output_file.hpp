#pragma once

#include <catena/core/array.hpp>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace catena::detail {

/// A new file, where each failure is a FileError with the system's reason.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);

  void write(std::string_view bytes);
  /// In row-major order, from any device.
  void write_elements(const Array& array);
  /// Until this returns, the file may be incomplete.
  void close();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace catena::detail
