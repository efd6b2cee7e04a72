#pragma once

#include "array/storage.hpp"
#include "backends/cpu/elementwise/convert.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/simd/layers/reduce_kernels.hpp"

namespace catena::cpu {

/// Shows a kernel that computes in T some contiguous rows of an array. If the array holds T, they are the array's own
/// memory. 16-bit floats pass through a buffer, so a task should take few enough rows for them to stay in the cache.
template <class T>
class WideRows {
 public:
  /// The rows start at `offset` in the array. They hold its values only after `load`.
  WideRows(const Array& array, std::int64_t offset, const Rows& rows)
      : dtype_(array.dtype()),
        stored_{detail::host_bytes(array) + offset * itemsize(dtype_), rows.step, 1},
        rows_{rows.rows, rows.width, is_buffered() ? rows.width : rows.step},
        buffer_(is_buffered() ? rows.rows * rows.width : 0) {}

  const Rows& rows() const noexcept { return rows_; }
  T* data() noexcept { return is_buffered() ? buffer_.data() : reinterpret_cast<T*>(stored_.data); }

  /// Widens the rows, and returns `data()`.
  const T* load() {
    if (is_buffered()) convert(converter(dtype_, dtype_of<T>), stored_, wide(), rows_.rows);
    return data();
  }

  /// Rounds the rows into the array.
  void store() {
    if (is_buffered()) convert(converter(dtype_of<T>, dtype_), wide(), stored_, rows_.rows);
  }

 private:
  bool is_buffered() const noexcept { return dtype_ != dtype_of<T>; }
  Patch wide() noexcept { return {reinterpret_cast<std::byte*>(buffer_.data()), rows_.width, 1}; }

  void convert(Converter convert_patch, const Patch& from, const Patch& to, std::int64_t count) const {
    const bool is_flat = stored_.row_step == rows_.width;
    convert_patch(from, to, is_flat ? 1 : count, is_flat ? count * rows_.width : rows_.width);
  }

  Dtype dtype_;
  Patch stored_;
  Rows rows_;
  Scratch<T, 64> buffer_;
};

}  // namespace catena::cpu
