#include "array/dlpack.hpp"

#include <catena/core/dlpack.hpp>
#include <utility>

#include "array/allocator.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "base/immovable.hpp"

namespace catena {

using namespace detail;

namespace {

constexpr std::string_view cuda_prefix = "cuda:";

DLDataType dlpack_type(Dtype dtype) {
  const std::int8_t code = entry_in("DLPack", &DtypeTraits::dlpack, dtype);
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)), 1};
}

Dtype dtype_from(const char* operation, const DLDataType& type) {
  for (const DtypeTraits& row : dtype_table.rows) {
    if (std::cmp_equal(row.dlpack, type.code) && 8 * row.bytes == type.bits && type.lanes == 1) return row.dtype;
  }
  fail<DtypeError>("{}: no dtype has type code {}, {} bits and {} lanes", operation, type.code, type.bits, type.lanes);
}

DLDevice dlpack_device(const Device& device) {
  if (device.is_host()) return {kDLCPU, 0};
  if (!device.name().starts_with(cuda_prefix))
    fail<DeviceError>("to_dlpack: the memory of {} cannot be shared; move the array to the CPU", device);
  return {kDLCUDA, std::stoi(device.name().substr(cuda_prefix.size()))};
}

Device device_from(const char* operation, const DLDevice& device) {
  if (device.device_type == kDLCPU || device.device_type == kDLCUDAHost) return {};
  if (device.device_type == kDLCUDA) return get_device(format("{}{}", cuda_prefix, device.device_id));
  fail<DeviceError>("{}: the device type is {} but must be the CPU or CUDA", operation,
                    static_cast<int>(device.device_type));
}

// DLPack has had this layout since version 1.0. Older headers lack it, and newer ones must not meet a second
// definition.
struct VersionedTensor {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager_ctx;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
constexpr std::uint64_t read_only_flag = 1;

template <class Managed>
struct ExportedTensor {
  Loan loan;
  Ints shape = loan.array().shape();
  Ints strides = loan.array().strides();
  Managed managed{};
};

template <class Managed>
Managed* exported(const Array& array) {
  const DLDevice device = dlpack_device(array.device());
  std::unique_ptr<ExportedTensor<Managed>> owner(new ExportedTensor<Managed>{Loan(array)});
  for (int axis = 0; axis < array.ndim(); ++axis) {
    if (owner->strides[axis] >= 0) continue;
    if (array.shape()[axis] > 1 && array.size() > 0) {
      fail<ValueError>("to_dlpack: the array has strides {}, and PyTorch aborts on a negative one; share a copy()",
                       array.strides());
    }
    owner->strides[axis] = 1;  // no step is ever taken along this axis
  }
  array.device().synchronize();
  Managed& managed = owner->managed;
  managed.dl_tensor = {host_bytes(array),      device, array.ndim(), dlpack_type(array.dtype()), owner->shape.begin(),
                       owner->strides.begin(), 0};
  managed.deleter = [](Managed* self) { delete static_cast<ExportedTensor<Managed>*>(self->manager_ctx); };
  managed.manager_ctx = owner.release();
  return &managed;
}

template <class Managed>
struct ImportedTensor : private Immovable {
  ~ImportedTensor() {
    if (managed == nullptr || managed->deleter == nullptr) return;
    allocator_of(device).settle();  // work that was sent earlier may still use the memory
    managed->deleter(managed);
  }

  Device device;
  Managed* managed = nullptr;
};

template <class Managed>
Array imported(const char* operation, Managed* tensor, bool read_only) {
  if (tensor == nullptr) fail<ValueError>("{}: the tensor is null", operation);
  const auto owner = std::make_shared<ImportedTensor<Managed>>();
  Array array = borrow_dlpack(operation, tensor->dl_tensor, owner, read_only);
  owner->device = array.device();
  owner->managed = tensor;
  return array;
}

}  // namespace

Array detail::borrow_dlpack(const char* operation, const DLTensor& given, std::shared_ptr<const void> owner,
                            bool read_only) {
  if (given.ndim < 0 || given.ndim > max_ndim || (given.ndim > 0 && given.shape == nullptr))
    fail<ShapeError>("{}: the tensor has {} axes, or no shape", operation, given.ndim);
  return borrow_on(operation, device_from(operation, given.device),
                   given.data != nullptr ? static_cast<std::byte*>(given.data) + given.byte_offset : nullptr,
                   Ints(given.shape, given.shape + given.ndim), dtype_from(operation, given.dtype),
                   {.owner = std::move(owner),
                    .strides = given.strides != nullptr ? Ints(given.strides, given.strides + given.ndim) : Ints(),
                    .read_only = read_only});
}

DLManagedTensor* to_dlpack(const Array& array) {
  if (storage_of(array).is_read_only())
    fail<ValueError>("to_dlpack: the array is read-only; share a copy, or use to_dlpack_versioned");
  return exported<DLManagedTensor>(array);
}

Array from_dlpack(DLManagedTensor* tensor) { return imported("from_dlpack", tensor, false); }

DLManagedTensorVersioned* to_dlpack_versioned(const Array& array) {
  auto* const tensor = exported<VersionedTensor>(array);
  tensor->major = 1;
  tensor->flags = storage_of(array).is_read_only() ? read_only_flag : 0;
  return reinterpret_cast<DLManagedTensorVersioned*>(tensor);
}

Array from_dlpack_versioned(DLManagedTensorVersioned* tensor) {
  auto* const given = reinterpret_cast<VersionedTensor*>(tensor);
  if (given != nullptr && given->major != 1)
    fail<ValueError>("from_dlpack_versioned: the tensor has version {}.{}, but must have 1.x", given->major,
                     given->minor);
  return imported("from_dlpack_versioned", given, given != nullptr && (given->flags & read_only_flag) != 0);
}

}  // namespace catena
