#pragma once

#include <dlpack/dlpack.h>

#include <catena/core/array.hpp>
#include <memory>

namespace catena::detail {

/// Checks a tensor and wraps it as an array, which keeps `owner` alive.
Array borrow_dlpack(const char* operation, const DLTensor& given, std::shared_ptr<const void> owner, bool read_only);

}  // namespace catena::detail
