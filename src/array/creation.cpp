#include <algorithm>
#include <catena/core/creation.hpp>
#include <cmath>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"

namespace catena {

using namespace detail;

namespace {

template <class T>
Array progression(T start, T step, std::int64_t count) {
  Array values = allocate({count}, dtype_of<T>, Device());
  T i = 0;
  for (T& value : fresh_span<T>(values)) value = start + step * i++;
  return values;
}

}  // namespace

Array empty(const Shape& shape, Dtype dtype, const Device& device) { return allocate(shape, dtype, device); }
Array zeros(const Shape& shape, Dtype dtype, const Device& device) { return full(shape, 0, dtype, device); }
Array ones(const Shape& shape, Dtype dtype, const Device& device) { return full(shape, 1, dtype, device); }

Array full(const Shape& shape, Scalar value, Dtype dtype, const Device& device) {
  Array array = allocate(shape, dtype, device);
  array.fill(value);
  return array;
}

Array empty_like(const Array& like) { return allocate(like.shape(), like.dtype(), like.device()); }
Array zeros_like(const Array& like) { return full_like(like, 0); }
Array ones_like(const Array& like) { return full_like(like, 1); }
Array full_like(const Array& like, Scalar value) { return full(like.shape(), value, like.dtype(), like.device()); }

namespace {

// The length of a range of integers. The distance between two of them may need all 64 bits.
std::uint64_t whole_steps(std::int64_t start, std::int64_t stop, std::int64_t step) {
  if (step == 0 || start == stop || (stop > start) != (step > 0)) return 0;
  const auto apart = [](std::int64_t a, std::int64_t b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  return (apart(start, stop) - 1) / apart(step, 0) + 1;
}

}  // namespace

Array arange(Scalar start, Scalar stop, Scalar step, std::optional<Dtype> dtype, const Device& device) {
  const bool whole = start.is_integer() && stop.is_integer() && step.is_integer();
  const double steps = whole ? static_cast<double>(whole_steps(start.to_int64(), stop.to_int64(), step.to_int64()))
                             : (stop.to_double() - start.to_double()) / step.to_double();
  if (!std::isfinite(steps) || steps > 0x1p59 || step.to_double() == 0) {
    fail<ValueError>("arange: from {} to {} in steps of {} is no finite range", start.to_double(), stop.to_double(),
                     step.to_double());
  }
  const auto count = static_cast<std::int64_t>(std::ceil(std::max(steps, 0.0)));
  const Array values = whole ? progression(start.to_int64(), step.to_int64(), count)
                             : progression(start.to_double(), step.to_double(), count);
  const Dtype result = dtype.value_or(whole ? Dtype::int64 : Dtype::float32);
  if (whole && count > 0) {
    check_fits("arange", start, result);
    check_fits("arange", values.span<std::int64_t>().back(), result);
  } else if (count > 0) {
    check_fits("arange", std::trunc(start.to_double()), result);
    check_fits("arange", std::trunc(values.span<double>().back()), result);
  }
  return values.astype(result).to(device);
}

Array arange(Scalar stop, std::optional<Dtype> dtype, const Device& device) {
  return arange(0, stop, 1, dtype, device);
}

Array borrow(void* data, const Shape& shape, Dtype dtype, BorrowOptions options) {
  return borrow_on("borrow", Device(), data, shape, dtype, std::move(options));
}

Array detail::borrow_on(std::string_view operation, const Device& device, void* data, const Shape& shape, Dtype dtype,
                        BorrowOptions options) {
  const std::int64_t size = shape.total_size();
  if (size > 0 && data == nullptr) fail<ValueError>("{}: the data of an array of shape {} is null", operation, shape);
  if (reinterpret_cast<std::uintptr_t>(data) % static_cast<std::uintptr_t>(itemsize(dtype)) != 0) {
    fail<ValueError>("{}: the address is not aligned for {}; copy the data instead", operation, dtype);
  }
  const Ints strides = options.strides.empty() ? row_major_strides(shape) : options.strides;
  if (strides.size() != shape.size()) fail<ShapeError>("{}: strides {} do not fit shape {}", operation, strides, shape);

  std::int64_t before = 0;
  std::int64_t after = size > 0 ? 1 : 0;
  for (int axis = 0; size > 0 && axis < shape.size(); ++axis) {
    constexpr double farthest = 0x1p54;
    if (std::abs(static_cast<double>(strides[axis])) * static_cast<double>(shape[axis]) > farthest)
      fail<ShapeError>("{}: strides {} are too large for shape {}", operation, strides, shape);
    (strides[axis] < 0 ? before : after) += std::abs(strides[axis]) * (shape[axis] - 1);
  }
  Ref<Storage> storage =
      Storage::borrow(static_cast<std::byte*>(data) - before * itemsize(dtype), (before + after) * itemsize(dtype),
                      std::move(options.owner), options.read_only);
  return make_view(std::move(storage), dtype, device, shape, strides, before);
}

Array detail::copy_values(const void* values, std::size_t count, Dtype dtype, const Shape& shape,
                          const Device& device) {
  if (static_cast<std::size_t>(shape.total_size()) != count) {
    fail<ShapeError>("make_array: shape {} needs {} values but got {}", shape, shape.total_size(), count);
  }
  if (thread_context.recording != nullptr) {  // a replay could not read `values` again
    const Array own = allocate(shape, dtype, Device());
    std::copy_n(static_cast<const std::byte*>(values), own.nbytes(), host_bytes(own));
    return own.to(device);
  }
  return filled(allocate(shape, dtype, device), borrow(const_cast<void*>(values), shape, dtype, {.read_only = true}));
}

}  // namespace catena
