#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "serializers/entry.hpp"

// NumPy's format for one array.
namespace catena::detail {

struct NpyEncoding {
  std::string head;  // the header, and for a string its text too
  Array data;        // contiguous, on the CPU; undefined for a string
};

/// bfloat16, which NumPy lacks, becomes raw 2-byte items.
NpyEncoding encode_npy(const Entry& entry);

/// Reads exactly `size` bytes through `read`, which fills the span or throws. A pickle is never read: one without axes
/// is how Chainer stores None, and is taken as absent. Errors do not name the file.
Entry decode_npy(std::int64_t size, const std::function<void(std::span<std::byte>)>& read,
                 std::optional<Dtype> void_dtype);

}  // namespace catena::detail
