#pragma once

#include <optional>
#include <string>

// Compiled kernels on disk, found by the whole text that they were made from. No trouble with a file is an error.
namespace catena::gpu {

std::optional<std::string> read_cached(const std::string& key);
void write_cached(const std::string& key, const std::string& binary);

}  // namespace catena::gpu
