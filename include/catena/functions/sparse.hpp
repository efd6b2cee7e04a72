#pragma once

#include <catena/functions/matmul.hpp>

// Sparse matrices, and reductions over the segments of a graph or of a ragged batch.
namespace catena::functions {

/// A sparse matrix in coordinate form, or a batch of them. Entry i has the value `data[i]` and lies at
/// `(row[i], col[i])`. Entries may come in any order, and those at one place add up. An entry whose row or column is -1
/// is padding, which lets the matrices of a batch have different numbers of entries.
struct CooMatrix {
  /// The matrix with all its zeros, (rows, columns) or (batch, rows, columns).
  Variable to_dense() const;

  /// The floating-point values, (entries) or (batch, entries). They may require a gradient.
  Variable data;
  ///@{
  /// The integer coordinates, with the shape of `data`.
  Variable row;
  Variable col;
  ///@}
  /// The rows and the columns of one matrix.
  Shape shape;
};

/// The elements of a matrix, or of a batch of matrices, that are not zero. Their gradient goes back to x.
CooMatrix to_coo(const Variable& x);

///@{
/// The product of a sparse and a dense matrix, in either order. Both are single matrices, or both are batches of one
/// size. The time is in proportion to the entries times the width of the dense matrix.
Variable sparse_matmul(const CooMatrix& a, const Variable& b, const MatmulOptions& options = {});
Variable sparse_matmul(const Variable& a, const CooMatrix& b, const MatmulOptions& options = {});
///@}

/// Sums the rows of x (count, ...) by segment: row i goes to `segment_ids[i]`, which need not be sorted. The result is
/// (segments, ...), and a segment without rows gives zeros. An id outside [0, segments) is an IndexError.
Variable segment_sum(const Variable& x, const Variable& segment_ids, std::int64_t segments);

/// Like `segment_sum`, with the maximum. A segment without rows gives `empty`. At a tie, the first row gets the
/// gradient. A GPU finds the maxima on the host.
Variable segment_max(const Variable& x, const Variable& segment_ids, std::int64_t segments, double empty = 0);

}  // namespace catena::functions
