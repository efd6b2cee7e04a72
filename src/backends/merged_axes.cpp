#include "backends/merged_axes.hpp"

namespace catena::detail {

MergedAxes::MergedAxes(std::span<const Array* const> arrays, std::size_t min_ndim) {
  const Array& first = *arrays[0];
  const Ints order = first.is_contiguous() ? Ints() : memory_order(first);
  for (int position = first.ndim() - 1; position >= 0; --position) {
    const std::int64_t from_end = (order.empty() ? position : order[position]) - first.ndim();
    const std::int64_t size = first.shape()[from_end];
    if (size == 1) continue;
    bool merges = ndim > 0;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const ArrayBody& body = body_of(*arrays[i]);
      const bool moves = -from_end <= body.shape.size() && body.shape[from_end] != 1;
      steps[ndim][i] = moves ? body.strides[from_end] : 0;
      merges = merges && steps[ndim][i] == steps[ndim - 1][i] * sizes[ndim - 1];
    }
    if (merges) {
      sizes[ndim - 1] *= size;
    } else {
      sizes[ndim++] = size;
    }
  }
  for (; ndim < min_ndim; ++ndim) {
    sizes[ndim] = 1;
    steps[ndim].fill(0);
  }
}

}  // namespace catena::detail
