// Masks and index arrays on an Array.
#include <numeric>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "array/storage.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/indexing.hpp"

namespace catena {
namespace detail {

Array true_positions(const Array& mask) {
  const Array on_host = mask.to(Device()).contiguous();
  const std::span<const std::uint8_t> flags(host_pointer<const std::uint8_t>(on_host),
                                            static_cast<std::size_t>(mask.size()));
  const Array positions = allocate({std::reduce(flags.begin(), flags.end(), std::int64_t{0})}, Dtype::int64, Device());
  // Every position is written, and only a true one is kept. A branch on the flags could not be predicted.
  const std::span<std::int64_t> found = fresh_span<std::int64_t>(positions);
  for (std::size_t i = 0, count = 0; count < found.size(); count += flags[i++])
    found[count] = static_cast<std::int64_t>(i);
  return positions.to(mask.device());
}

Picked::Picked(const Array& whole, const Array& selector) : whole_(whole), rows_(whole.shape()) {
  constexpr const char* name = "operator[]";
  const bool is_mask = selector.dtype() == Dtype::bool_;
  check_same_device(name, "the array", whole, "the index", selector);
  check_min_ndim(name, "the array", whole, is_mask ? selector.ndim() : 1);
  if (is_mask) {
    check_shape(name, "the mask", selector, part(rows_, 0, selector.ndim()));
    rows_ = join(selector.size(), part(rows_, selector.ndim(), rows_.ndim()));
    positions_ = true_positions(selector);
  } else {
    check_integer(name, "the index", selector);
    positions_ = map(Formula::wrap_index, {selector, Scalar(rows_[0])}, Dtype::int64);
  }
  *this = gather(slice_lookup(name, rows_, 0, positions_), whole.reshape(rows_), positions_,
                 join(positions_.shape(), part(rows_, 1, rows_.ndim())));
}

void Picked::store(const Array& values) const {
  const Array rows = whole_.reshape(rows_);
  rows.put(positions_, values);
  if (!rows.shares_storage_with(whole_)) whole_.copy_from(rows.reshape(whole_.shape()));
}

}  // namespace detail

detail::Picked Array::operator[](const Array& selector) const { return {*this, selector}; }

}  // namespace catena
