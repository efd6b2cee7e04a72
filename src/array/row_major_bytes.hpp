#pragma once

#include <bit>
#include <string_view>

#include "array/storage.hpp"

namespace catena::detail {

static_assert(std::endian::native == std::endian::little, "safetensors and ONNX files get the bytes as they are");

/// An array's elements as bytes in host memory, in row-major order. They are copied only if they do not already lie
/// that way.
class RowMajorBytes {
 public:
  explicit RowMajorBytes(const Array& array) : array_(array.to(Device()).contiguous()) {}

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(host_bytes(array_, false)), static_cast<std::size_t>(array_.nbytes())};
  }

 private:
  Array array_;
};

inline bool have_same_bits(const Array& a, const Array& b) {
  return a.dtype() == b.dtype() && a.shape() == b.shape() && RowMajorBytes(a).bytes() == RowMajorBytes(b).bytes();
}

}  // namespace catena::detail
