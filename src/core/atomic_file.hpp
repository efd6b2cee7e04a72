#pragma once

#include <functional>
#include <string>

namespace catena::detail {

/// Lets `write` fill a temporary file beside `path`, syncs it and renames it, so that `path` is always whole.
void write_atomically(const std::string& path, const std::function<void(const std::string& temporary)>& write);

}  // namespace catena::detail
