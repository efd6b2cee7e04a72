#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

struct MatmulOptions {
  bool transa = false;
  bool transb = false;
};

/// As in NumPy: the last two axes are matrices, the others broadcast, and a vector is a row or a column.
Variable matmul(const Variable& a, const Variable& b, const MatmulOptions& options = {});

/// `x W^T + b`, for W of shape (out, in). The axes of x after the first `n_batch_axes` are flattened.
Variable linear(const Variable& x, const Variable& W, const Variable& b = {}, int n_batch_axes = 1);

}  // namespace catena::functions
