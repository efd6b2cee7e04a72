#pragma once

#include <cstdint>
#include <string>

namespace catena::detail {

/// Returns how many more bytes the process can use before the system or its container would kill it, or the largest
/// int64 if that is unknown. It reads Linux's files. Tests pass a `root` folder with their own /proc and /sys.
std::int64_t free_memory(const std::string& root = "");

/// Returns true if that many bytes are free. A successful allocation does not prove it: with overcommit, the system
/// grants more than it has, and kills the process when the memory is used.
bool has_room_for(double bytes);

/// Throws an OutOfMemoryError unless `count` items fit in memory. Call it before filling a container whose length the
/// user chose; arrays check for themselves.
void check_room(std::string_view operation, std::int64_t count, std::size_t item_bytes);

}  // namespace catena::detail
