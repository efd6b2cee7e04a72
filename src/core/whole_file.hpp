#pragma once

#include <string>
#include <string_view>

namespace catena::detail {

/// It may be a pipe.
std::string read_whole_file(const std::string& path);
/// Creates missing folders, and replaces an old file only by a whole new one.
void write_whole_file(const std::string& path, std::string_view bytes);

}  // namespace catena::detail
