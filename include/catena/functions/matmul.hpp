#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// For `matmul`.
struct MatmulOptions {
  /// Transposes the last two axes of a.
  bool transa = false;
  /// The same for b.
  bool transb = false;
};

/// As in NumPy: the last two axes are matrices, the others broadcast, and a vector is a row or a column.
Variable matmul(const Variable& a, const Variable& b, const MatmulOptions& options = {});

/// `x W^T + b`, for W of shape (out, in). The axes of x after the first `n_batch_axes` are flattened.
Variable linear(const Variable& x, const Variable& W, const Variable& b = {}, int n_batch_axes = 1);

/// `matmul` for one batch axis, where an input of two axes is a batch of columns.
Variable batch_matmul(const Variable& a, const Variable& b, const MatmulOptions& options = {});

/// `e1 W e2 + e1 V1 + e2 V2 + b` for each example, with W of shape (left, right, out). The axes after the batch are
/// flattened.
Variable bilinear(const Variable& e1, const Variable& e2, const Variable& W, const Variable& V1 = {},
                  const Variable& V2 = {}, const Variable& b = {});

}  // namespace catena::functions
