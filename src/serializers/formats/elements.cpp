#include "serializers/formats/elements.hpp"

#include <catena/core/creation.hpp>
#include <cmath>
#include <limits>

#include "array/layout.hpp"
#include "array/storage.hpp"
#include "base/byte_order.hpp"
#include "base/compiler.hpp"
#include "base/fail.hpp"
#include "base/foreign_dtypes.hpp"
#include "serializers/formats/file_reader.hpp"

namespace catena::detail {
namespace {

using Encoding = ElementType::Encoding;

// Decodes float8 E4M3: four bits of exponent and three of fraction, with no infinity.
Float16 from_e4m3(std::uint8_t code) {
  const int exponent = code / 8 % 16;
  const auto fraction = static_cast<float>(code % 8);
  const float size = code % 128 == 127
                         ? std::numeric_limits<float>::quiet_NaN()
                         : std::ldexp(fraction + (exponent > 0 ? 8.0F : 0.0F), std::max(exponent, 1) - 10);
  return Float16(code < 128 ? size : -size);
}

// Decodes float8 E5M2, which is the upper byte of a float16.
Float16 from_e5m2(std::uint8_t code) { return std::bit_cast<Float16>(static_cast<std::uint16_t>(code * 256)); }

template <class From, class Widen>
Array widened_by(const Array& stored, Widen widen) {
  using To = std::invoke_result_t<Widen, From>;
  Array wide = empty(stored.shape(), dtype_of<To>);
  std::ranges::transform(stored.span<From>(), wide.mutable_span<To>().begin(), widen);
  return wide;
}

}  // namespace

std::optional<ElementType> numeric_type(char kind, std::int64_t item_bytes) {
  if (kind == 'u' && item_bytes == 2) return ElementType{Dtype::int16, Encoding::uint16};
  if (kind == 'u' && item_bytes == 4) return ElementType{Dtype::int32, Encoding::uint32};
  const std::optional<Dtype> dtype = dtype_named(&DtypeTraits::numpy, format("{}{}", kind, item_bytes));
  return dtype && !is_stored_raw(*dtype) ? std::optional(ElementType{*dtype}) : std::nullopt;
}

ElementType raw_type(std::int64_t item_bytes, std::optional<Dtype> void_dtype) {
  if (void_dtype && itemsize(*void_dtype) == item_bytes) return {*void_dtype};
  fail<UnreadableEntry>("it holds raw items of {} bytes; say what they are with {{.void_dtype = ...}}", item_bytes);
}

void check_data_size(const Shape& shape, std::int64_t item_bytes, std::int64_t bytes) {
  if (std::int64_t needed = shape.total_size(); !multiply_checked(needed, item_bytes) || needed != bytes) {
    fail<FileError>("it has {} bytes of data, which does not fit shape {} with {} bytes an element", bytes, shape,
                    item_bytes);
  }
}

Array read_elements(const Shape& shape, ElementType type, ElementOrder order, const ReadBytes& read) {
  Ints axes = iota(shape.ndim());
  if (order.is_column_major) std::ranges::reverse(axes);
  Array stored = allocate_in_order(shape, axes, type.carrier, Device());
  const std::span<std::byte> bytes(host_bytes(stored), static_cast<std::size_t>(stored.nbytes()));
  read(bytes);
  to_native_order(bytes, itemsize(type.carrier), order.bytes);
  if (type.carrier == Dtype::bool_) {
    for (std::byte& flag : bytes) flag = flag == std::byte{0} ? flag : std::byte{1};
  }
  stored = stored.contiguous();
  switch (type.encoding) {
    case Encoding::uint16:
      return widened_by<std::int16_t>(stored, [](std::uint16_t value) { return std::int32_t{value}; });
    case Encoding::uint32:
      return widened_by<std::int32_t>(stored, [](std::uint32_t value) { return std::int64_t{value}; });
    case Encoding::float8_e4m3:
      return widened_by<std::uint8_t>(stored, from_e4m3);
    case Encoding::float8_e5m2:
      return widened_by<std::uint8_t>(stored, from_e5m2);
    default:
      return stored;
  }
}

}  // namespace catena::detail
