#pragma once

#include "array/layout.hpp"
#include "kernels/backend.hpp"

namespace catena::detail {

struct AttentionSettings {
  /// Query i sees no key beyond `i + reach`.
  std::int64_t reach = 0;
  double scale = 1;
  /// If the ratio is not 0, the weights are dropped by the `dropout_mask` that `noise` gives for their shape.
  double dropout_ratio = 0;
  Draw noise = {};
};

/// Allocates a result like x but for its last size, with the axes in the same memory order. Heads that were split from
/// one matrix can then be joined again without a copy.
inline Array allocate_heads(const Array& x, std::int64_t columns) {
  Shape shape = x.shape();
  shape[-1] = columns;
  Ints order;
  for (const std::int64_t axis : memory_order(x)) {
    if (axis != x.ndim() - 1) order.push_back(axis);
  }
  return allocate_in_order(shape, join(order, x.ndim() - 1), x.dtype(), x.device());
}

/// The arrays have the same leading axes. `mask` is undefined, or has the shape of the scores. It is bool, and true for
/// the visible keys; or it has the accumulator dtype of q, and is added to the scores.
struct AttentionKernels {
  static const AttentionKernels* of(const Device& device);

  /// `softmax(scale * q k^T) v`. A second result, if there is one, holds sums that `attend_grad` needs.
  Arrays (*attend)(const Array& q, const Array& k, const Array& v, const Array& mask,
                   const AttentionSettings& settings);
  /// The gradients of q, k and v. y and `sums` are the results of `attend` if it gave two, and else undefined.
  Arrays (*attend_grad)(const Array& q, const Array& k, const Array& v, const Array& mask, const Array& gy,
                        const Array& y, const Array& sums, const AttentionSettings& settings);
};

}  // namespace catena::detail
