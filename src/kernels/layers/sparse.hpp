#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// Products with a sparse matrix, whose entry i lies at (`rows[i]`, `columns[i]`). These are int64 vectors, and an
/// entry with -1 in either is skipped. A kernel declines if any other is out of range. The values are float32 or
/// float64.
struct SparseKernels {
  static const SparseKernels* of(const Device& device);

  /// The product of the sparse matrix, which has `height` rows, and the matrix `dense`.
  Array (*sparse_product)(const Array& values, const Array& rows, const Array& columns, const Array& dense,
                          std::int64_t height);
  /// The elements of `a b^T` at the entries.
  Array (*sampled_product)(const Array& rows, const Array& columns, const Array& a, const Array& b);
};

}  // namespace catena::detail
