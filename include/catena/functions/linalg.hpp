#pragma once

#include <catena/autograd/variable.hpp>

// Linear algebra on matrices (batch..., rows, columns). It calls LAPACK, which is loaded at first use; a GPU copies the
// matrices to the host. 16-bit floats are computed in float32. A matrix that does not suit a function is a ValueError
// that names its place in the batch.
namespace catena::functions {

///@{
/// The inverse of each square matrix. A singular one is an error. `batch_inv` is Chainer's name for the same function.
Variable inv(const Variable& a);
Variable batch_inv(const Variable& a);
///@}

///@{
/// The determinant of each square matrix, with shape (batch...). That of a singular matrix is 0, but its gradient is an
/// error. `batch_det` is Chainer's name for the same function.
Variable det(const Variable& a);
Variable batch_det(const Variable& a);
///@}

/// The sign of each determinant and the logarithm of its magnitude, which does not overflow where `det` would. A
/// singular matrix gives 0 and minus infinity.
std::pair<Variable, Variable> slogdet(const Variable& a);

/// The lower triangular L with `L L^T = a`. It reads only the lower triangle of a, and the gradient is symmetric. A
/// matrix that is not positive definite is an error.
Variable cholesky(const Variable& a);

/// The x with `a x = b`, for square matrices a. b is one vector (n) or matrices (batch..., n, k), and the batch axes
/// broadcast. A singular a is an error.
Variable solve(const Variable& a, const Variable& b);

/// Options for `solve_triangular`.
struct SolveTriangularOptions {
  /// Whether to read the lower triangle of a, as `cholesky` gives it, and not the upper one.
  bool lower = false;
  /// Whether to solve `a^T x = b`.
  bool transa = false;
  /// Whether to take the diagonal as ones, without reading it.
  bool unit_diagonal = false;
};

/// `solve` for a triangular a, whose other triangle is ignored. A zero on the diagonal is an error.
Variable solve_triangular(const Variable& a, const Variable& b, const SolveTriangularOptions& options = {});

/// The reduced QR decomposition `a = Q R` of matrices (m, n). With k = min(m, n), Q is (m, k) with orthonormal columns,
/// and R is (k, n) and upper triangular. The gradient needs the first k columns of a to be independent.
std::pair<Variable, Variable> qr(const Variable& a);

/// The result of `svd` for matrices (m, n), with k = min(m, n).
struct SvdResult {
  /// The left singular vectors, as the columns of (batch..., m, k).
  Variable u;
  /// The singular values in descending order, (batch..., k).
  Variable s;
  /// The right singular vectors, as the rows of (batch..., k, n).
  Variable vh;
};

/// The reduced singular value decomposition `a = u diag(s) vh`. The signs of the vectors are arbitrary, and the vectors
/// of equal singular values have no finite gradient. A matrix with NaN or an infinity is an error.
SvdResult svd(const Variable& a);

/// The eigenvalues (batch..., n) of symmetric matrices in ascending order, and their eigenvectors as the columns of
/// (batch..., n, n). It reads only the lower triangle. What `svd` says of signs, equal values and NaN holds here too.
///
///     auto [variances, directions] = F::eigh(covariance);
std::pair<Variable, Variable> eigh(const Variable& a);

/// The Moore-Penrose pseudo-inverse (n, m) of matrices (m, n). Singular values up to `rtol` times the largest count as
/// zero. The default is max(m, n) times the machine epsilon of float32 or float64.
Variable pinv(const Variable& a, std::optional<double> rtol = {});

/// The x that minimizes `|a x - b|`, and of several the shortest. b is as for `solve`, and `rtol` as for `pinv`.
Variable lstsq(const Variable& a, const Variable& b, std::optional<double> rtol = {});

}  // namespace catena::functions
