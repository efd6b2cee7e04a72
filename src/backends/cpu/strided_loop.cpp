#include "backends/cpu/strided_loop.hpp"

#include "core/storage.hpp"

namespace catena::cpu {

StridedLoop::StridedLoop(std::span<const Array* const> arrays) : count_(arrays.size()) {
  const Array& first = *arrays[0];
  for (std::size_t i = 0; i < count_; ++i) {
    origins_[i] = host_bytes(*arrays[i]);
    itemsizes_[i] = itemsize(arrays[i]->dtype());
  }
  const Ints order = first.is_contiguous() ? Ints() : memory_order(first);
  for (int position = first.ndim() - 1; position >= 0; --position) {
    const std::int64_t from_end = (order.empty() ? position : order[position]) - first.ndim();
    const std::int64_t size = first.shape()[from_end];
    if (size == 1) continue;
    bool merges = ndim_ > 0;
    for (std::size_t i = 0; i < count_; ++i) {
      const ArrayBody& body = arrays[i]->body();
      const bool moves = -from_end <= body.shape.size() && body.shape[from_end] != 1;
      steps_[ndim_][i] = moves ? body.strides[from_end] : 0;
      merges = merges && steps_[ndim_][i] == steps_[ndim_ - 1][i] * sizes_[ndim_ - 1];
    }
    if (merges) {
      sizes_[ndim_ - 1] *= size;
    } else {
      sizes_[ndim_++] = size;
    }
  }
  for (; ndim_ < 2; ++ndim_) {
    sizes_[ndim_] = 1;
    steps_[ndim_].fill(0);
  }
}

bool StridedLoop::take_rows_from(std::size_t array) {
  if (steps_[0][array] == 0 || steps_[0][array] == 1) return false;
  for (std::size_t axis = 1; axis < ndim_; ++axis) {
    if (steps_[axis][array] != 1) continue;
    std::swap(sizes_[1], sizes_[axis]);
    std::swap_ranges(steps_[1].begin(), steps_[1].begin() + count_, steps_[axis].begin());
    return true;
  }
  return false;
}

}  // namespace catena::cpu
