#pragma once

#include <catena/core/array.hpp>

/// The DLPack tensor, which <dlpack/dlpack.h> defines.
struct DLManagedTensor;
/// The tensor of DLPack 1.0 and later, which has a version and flags.
struct DLManagedTensorVersioned;

namespace catena {

/// Exports an array in host or CUDA memory through DLPack, without a copy, after waiting for its device. The receiver
/// must call the tensor's deleter exactly once. Until then, graphs that need the array copy it, since the receiver may
/// write to it. Throws for a read-only array, which this form cannot mark as such, and for a view with a negative
/// stride, on which PyTorch ends the process.
DLManagedTensor* to_dlpack(const Array& array);

/// Wraps another library's DLPack tensor as an array, without a copy. The producer must have finished writing it. The
/// tensor's deleter is called when the last view is destroyed. If this throws, the caller still owns the tensor.
Array from_dlpack(DLManagedTensor* tensor);

/// Works like `to_dlpack`, but gives a tensor of version 1.0. A read-only array is marked as such.
DLManagedTensorVersioned* to_dlpack_versioned(const Array& array);

/// Works like `from_dlpack`, for a tensor of any version 1.x. A tensor that is marked as read-only gives a read-only
/// array.
Array from_dlpack_versioned(DLManagedTensorVersioned* tensor);

}  // namespace catena
