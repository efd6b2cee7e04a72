#pragma once

#include <cstdint>
#include <string>

namespace catena::cpu {

/// How many more bytes the process can fill before the system or its container would kill it, by the files below
/// `root`. It is the largest int64 if they do not tell.
std::int64_t free_memory(const std::string& root = "");

}  // namespace catena::cpu
