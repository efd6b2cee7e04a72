#pragma once

#include <catena/core/array.hpp>

/// As <dlpack/dlpack.h> defines it.
struct DLManagedTensor;

namespace catena {

/// Shares an array in host or CUDA memory with another library, which has to call the tensor's deleter once. The
/// device's work is finished first. A read-only array is refused, as DLPack cannot mark it so.
DLManagedTensor* to_dlpack(const Array& array);

/// An array over another library's tensor, whose producer has finished writing it. Its deleter is called when the last
/// view is gone. If this throws, the tensor is still the caller's.
Array from_dlpack(DLManagedTensor* tensor);

}  // namespace catena
