#include <dlpack/dlpack.h>

#include "support/support.hpp"

namespace catena::tests {
namespace {

// Another library's 2 x 3 matrix, stored by columns behind one element that is not part of it.
struct ForeignMatrix {
  std::array<float, 7> elements{-1, 0, 3, 1, 4, 2, 5};
  std::array<std::int64_t, 2> shape{2, 3};
  std::array<std::int64_t, 2> strides{1, 2};
  int deletions = 0;
  DLManagedTensor tensor{
      {elements.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), strides.data(), sizeof(float)},
      this,
      [](DLManagedTensor* self) { ++static_cast<ForeignMatrix*>(self->manager_ctx)->deletions; }};
};

TEST(Dlpack, AForeignTensorIsSharedUntilTheLastViewIsGone) {
  ForeignMatrix foreign;
  Array row = from_dlpack(&foreign.tensor)[1];
  EXPECT_EQ(values(row), (Values{3, 4, 5}));
  row.fill(9);
  EXPECT_EQ(foreign.elements, (std::array<float, 7>{-1, 0, 9, 1, 9, 2, 9}));
  EXPECT_EQ(foreign.deletions, 0);
  row = Array();
  EXPECT_EQ(foreign.deletions, 1);

  foreign.tensor.dl_tensor.strides = nullptr;
  EXPECT_EQ(values(from_dlpack(&foreign.tensor)[0]), (Values{0, 9, 1}));
}

TEST(Dlpack, ATensorThatIsRefusedStaysTheCallers) {
  ForeignMatrix foreign;
  const DLTensor whole = foreign.tensor.dl_tensor;
  DLTensor& given = foreign.tensor.dl_tensor;
  const auto import_and_mend = [&] {
    DLManagedTensor faulty = foreign.tensor;
    given = whole;
    from_dlpack(&faulty);
  };
  given.dtype = {kDLUInt, 16, 1};
  EXPECT_ERROR(DtypeError, import_and_mend(), "16 bits");
  given.device.device_type = kDLVulkan;
  EXPECT_ERROR(DeviceError, import_and_mend(), "CPU or CUDA");
  given.ndim = -1;
  EXPECT_ERROR(ShapeError, import_and_mend(), "-1 axes");
  given.byte_offset = 1;
  EXPECT_ERROR(ValueError, import_and_mend(), "from_dlpack", "aligned");
  foreign.strides[1] = INT64_MAX;
  EXPECT_ERROR(ShapeError, import_and_mend(), "too large");
  EXPECT_ERROR(ValueError, from_dlpack(nullptr), "null");
  EXPECT_EQ(foreign.deletions, 0);
}

// The words of a versioned tensor, in the order of DLPack's specification.
struct Versioned {
  std::array<std::uint32_t, 2> version;
  int* deletions;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

TEST(Dlpack, TheVersionedFormKeepsAnArrayReadOnly) {
  ForeignMatrix foreign;
  int deletions = 0;
  Versioned given{{2, 0}, &deletions, [](Versioned* self) { ++*self->deletions; }, 1, foreign.tensor.dl_tensor};
  auto* const opaque = reinterpret_cast<DLManagedTensorVersioned*>(&given);
  EXPECT_ERROR(ValueError, from_dlpack_versioned(opaque), "version 2.0");
  EXPECT_ERROR(ValueError, from_dlpack_versioned(nullptr), "null");
  for (const std::uint64_t flags : {1U, 0U}) {
    given.version = {1, 3};
    given.flags = flags;
    deletions = 0;
    auto* const back = reinterpret_cast<Versioned*>(to_dlpack_versioned(from_dlpack_versioned(opaque)));
    EXPECT_EQ(back->version[0], 1U);
    EXPECT_EQ(back->flags, flags);
    EXPECT_EQ(back->tensor.data, &foreign.elements[1]);
    EXPECT_EQ(deletions, 0);
    back->deleter(back);
    EXPECT_EQ(deletions, 1);
  }
  given.flags = 1;
  EXPECT_ERROR(ValueError, from_dlpack_versioned(opaque).fill(0), "read-only");
}

TEST(Dlpack, AnExportedViewOutlivesItsArray) {
  DLManagedTensor* tensor = to_dlpack(arange(6, Dtype::int16).reshape({2, 3}).transpose()[Slice{1}]);
  const DLTensor& view = tensor->dl_tensor;
  EXPECT_TRUE(view.device.device_type == kDLCPU && view.dtype.code == kDLInt && view.dtype.bits == 16 &&
              view.ndim == 2);
  EXPECT_EQ(Ints(view.shape, view.shape + 2), Ints(2, 2));
  EXPECT_EQ(static_cast<const std::int16_t*>(view.data)[view.strides[0] + view.strides[1]], 5);
  tensor->deleter(tensor);

  const float constant = 1;
  EXPECT_ERROR(ValueError, to_dlpack(borrow(&constant, {})), "read-only");
}

TEST(Dlpack, WeightsThatAreWrittenFromOutsideAreNotServedFromAPackedCopy) {
  const Array w = ones({128, 128});
  DLManagedTensor* tensor = to_dlpack(w);
  const auto first_output = [&] { return F::linear(ones({16, 128}), w).array()[{0, 0}].item<float>(); };
  for (int i = 0; i < 3; ++i) EXPECT_EQ(first_output(), 128);
  *static_cast<float*>(tensor->dl_tensor.data) = 2;
  EXPECT_EQ(first_output(), 129);
  tensor->deleter(tensor);
}

TEST(OnDeviceDlpack, ARoundTripSharesTheMemory) {
  const Device device = tested_device();
  if (device.name().starts_with("opencl")) {
    EXPECT_ERROR(DeviceError, to_dlpack(ones({1}, Dtype::float32, device)), "cannot be shared");
    return;
  }
  for (const Dtype dtype : all_dtypes) {
    const Array original = zeros({3}).astype(dtype).to(device);
    const Array shared = from_dlpack(to_dlpack(original[Slice{1}]));
    EXPECT_TRUE(shared.dtype() == dtype && shared.device() == (device.is_host() ? Device() : device));
    shared.copy_from(ones({2}, dtype));
    EXPECT_EQ(values(original), (Values{0, 1, 1})) << dtype;
  }
}

}  // namespace
}  // namespace catena::tests
