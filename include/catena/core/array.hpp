#pragma once

#include <catena/core/detail/array_body.hpp>
#include <catena/core/index.hpp>
#include <catena/core/scalar.hpp>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace catena {

class Array;

namespace detail {
class Picked;
inline const ArrayBody& body_of(const Array& array);
inline const Ref<ArrayBody>& handle_of(const Array& array) noexcept;
}  // namespace detail

/// An n-dimensional array that records no graph. It is a handle: copies and views share their elements, and, as with
/// a pointer, `const` fixes the handle and not the elements.
class Array {
 public:
  /// An undefined array, on which everything but `defined` throws.
  Array() = default;
  explicit Array(Ref<detail::ArrayBody> body) noexcept : body_(std::move(body)) {}
  Array(const Array&) = default;
  Array(Array&&) noexcept = default;
  ~Array() = default;

  /// Assigning to a named array points the handle elsewhere.
  Array& operator=(const Array&) & = default;
  Array& operator=(Array&&) & noexcept = default;
  // NOLINTBEGIN(misc-unconventional-assign-operator)
  /// Assigning to a view, as in `a[0] = b` or `a[Slice{1, 3}] = 0`, writes the elements.
  void operator=(const Array& source) && { copy_from(source); }
  void operator=(Scalar value) && { fill(value); }
  // NOLINTEND(misc-unconventional-assign-operator)

  /// Whether this handle refers to an array.
  bool defined() const noexcept { return static_cast<bool>(body_); }
  /// The size of each axis.
  const Shape& shape() const { return body().shape; }
  /// The distance between neighbours along each axis, in elements.
  const Ints& strides() const { return body().strides; }
  /// The number of axes.
  int ndim() const { return body().shape.size(); }
  /// The number of elements.
  std::int64_t size() const { return body().size; }
  /// The size of all elements together in bytes, `size() * itemsize(dtype())`.
  std::int64_t nbytes() const { return size() * itemsize(dtype()); }
  /// The type of the elements.
  Dtype dtype() const { return body().dtype; }
  /// The device that holds the elements.
  const Device& device() const { return body().device; }
  /// Whether the elements lie in row-major order without gaps.
  bool is_contiguous() const { return body().contiguous; }
  /// Whether both are views of one allocation.
  bool shares_storage_with(const Array& other) const { return body().storage == detail::body_of(other).storage; }

  /// A view, by NumPy's basic indexing: `a[2]`, `a[Slice{1, 3}]`, `a[{Ellipsis{}, 0}]`. An integer removes its axis,
  /// and counts from the end if it is negative. One that is out of range is an IndexError.
  Array operator[](const Index& index) const { return view({&index, 1}); }
  Array operator[](std::initializer_list<Index> indices) const { return view({indices.begin(), indices.size()}); }
  /// A copy of the slices that an integer array picks along the first axis, or a bool mask along the first axes.
  /// Negative indices count from the end. Assigning to the result at once writes to this array, as in `a[a < 0] = 0`.
  /// The selector may be a Variable too.
  detail::Picked operator[](const Array& selector) const;
  template <class Holder>
    requires requires(const Holder& holder) { holder.requires_grad(); }
  auto operator[](const Holder& selector) const {
    return (*this)[selector.array()];
  }
  /// Like `operator[]`, for a list of indices that is built at run time.
  Array view(std::span<const Index> indices) const;
  /// A view of a slice along one axis.
  Array slice(std::int64_t axis, const Slice& range) const;
  /// A view with permuted axes: axis i of the result is axis `axes[i]` of this array. An empty list reverses the axes.
  Array transpose(const Ints& axes = {}) const;
  /// A view broadcast to `shape`, by NumPy's rules. A view that repeats elements cannot be written to.
  Array broadcast_to(const Shape& shape) const;
  /// The same elements, in row-major order, with a new shape. One size may be -1, and is then inferred. The result is a
  /// view if the strides allow it, and otherwise a copy.
  Array reshape(const Shape& shape) const;

  /// A contiguous copy.
  Array copy() const;
  ///@{
  /// The array in contiguous layout, converted to `dtype`, or on `device`. Each returns the array itself if nothing has
  /// to change, and otherwise a copy.
  Array contiguous() const;
  Array astype(Dtype dtype) const;
  Array to(const Device& device) const;
  ///@}

  /// A copy of the slices at the integer `indices` along `axis`. The result has this array's shape with that axis
  /// replaced by the shape of `indices`. An index that is negative or too large is an IndexError.
  Array take(const Array& indices, std::int64_t axis = 0) const;
  /// Writes `values` to the slices that `take` would read, broadcasting them to the shape that it would return. If an
  /// index is repeated, its last value wins.
  void put(const Array& indices, const Array& values, std::int64_t axis = 0) const;
  /// Sets every element to `value`.
  void fill(Scalar value) const;
  /// Overwrites the elements with those of `source`, which is broadcast, converted and transferred from its device as
  /// needed.
  void copy_from(const Array& source) const;

  /// Read access to the elements, without a copy. Throws unless the array is contiguous, is in host memory and has the
  /// dtype of `T`.
  template <class T>
  std::span<const T> span() const {
    return {static_cast<const T*>(host_data(dtype_of<T>, false)), static_cast<std::size_t>(size())};
  }
  /// Like `span`, but writable. Catena cannot see writes through the span, so from now on every graph that needs this
  /// array copies it, and kernels cache no packed copy of it. `write` has neither cost.
  template <class T>
  std::span<T> mutable_span() const {
    return {static_cast<T*>(host_data(dtype_of<T>, true)), static_cast<std::size_t>(size())};
  }
  /// Calls `writer(std::span<T>)` to change the elements, which it gets in row-major order. `T` must match the dtype,
  /// and the span ends with the call. A strided array, or one on a GPU, is copied to the host and back.
  ///
  ///     x.write<float>([](std::span<float> values) { values[0] = 1; });
  template <class T, class Writer>
  void write(Writer writer) const {
    const auto call = [](void* function, void* data, std::size_t size) {
      (*static_cast<Writer*>(function))(std::span<T>(static_cast<T*>(data), size));
    };
    write_elements(dtype_of<T>, call, &writer);
  }
  /// The only element, converted to `T`. Throws ShapeError unless there is exactly one.
  template <class T>
  T item() const {
    T value{};
    read_item(&value, dtype_of<T>);
    return value;
  }
  /// A copy of the elements in row-major order, converted to `T`. The array may be on any device.
  template <class T>
  std::vector<T> to_vector() const {
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes = astype(Dtype::bool_).to_vector<std::uint8_t>();
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(vector_size(sizeof(T)));
      read(values.data(), dtype_of<T>);
      return values;
    }
  }

 private:
  friend const detail::ArrayBody& detail::body_of(const Array& array);
  friend const Ref<detail::ArrayBody>& detail::handle_of(const Array& array) noexcept;

  const detail::ArrayBody& body() const {
    if (!body_) detail::throw_undefined_array();
    return *body_;
  }
  void* host_data(Dtype dtype, bool writing) const;
  void write_elements(Dtype dtype, void (*call)(void* writer, void* data, std::size_t size), void* writer) const;
  std::size_t vector_size(std::size_t item_bytes) const;
  void read(void* target, Dtype dtype) const;
  void read_item(void* target, Dtype dtype) const;

  Ref<detail::ArrayBody> body_;
};

const detail::ArrayBody& detail::body_of(const Array& array) { return array.body(); }
const Ref<detail::ArrayBody>& detail::handle_of(const Array& array) noexcept { return array.body_; }

namespace detail {

/// What a mask or an index array picks from an Array. As a temporary, it passes assignments on to that array.
class Picked : public Array {
 public:
  Picked(const Array& whole, const Array& selector);
  Picked(const Picked&) = default;
  ~Picked() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator)
  Array& operator=(const Array& other) & { return Array::operator=(other); }
  Array& operator=(const Picked& other) & { return Array::operator=(other); }
  void operator=(const Array& source) && { store(source); }
  void operator=(const Picked& source) && { store(source); }
  void operator=(Scalar value) && { fill(value), store(*this); }
  // NOLINTEND(misc-unconventional-assign-operator)
  void operator+=(const auto& operand) && { store(*this + operand); }
  void operator-=(const auto& operand) && { store(*this - operand); }
  void operator*=(const auto& operand) && { store(*this * operand); }
  void operator/=(const auto& operand) && { store(*this / operand); }

 private:
  void store(const Array& values) const;

  Array whole_;
  Shape rows_;  // the shape of `whole_` with the selected axes joined
  Array positions_;
};

}  // namespace detail

/// A list of arrays, with the members of `std::vector` that read, append and resize. Up to four need no heap.
using Arrays = detail::SmallVector<Array, 4>;

/// The values as text, followed by the shape, dtype and device. Long axes are abridged.
std::string to_string(const Array& array);
std::ostream& operator<<(std::ostream& out, const Array& array);

}  // namespace catena
