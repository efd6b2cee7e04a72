#pragma once

#include <catena/functions/matmul.hpp>
#include <functional>

#include "functions/common.hpp"

// What solvers.cpp and decompositions.cpp share.
namespace catena::functions {

/// Checks that a holds floating-point matrices, and square ones if that is asked for.
void check_matrices(const char* operation, const Variable& a, bool square);
/// The axes of a before the last two.
inline Shape batch_of(const Shape& shape) { return part(shape, 0, shape.ndim() - 2); }

inline Variable turned(const Variable& a) { return swapaxes(a, -1, -2); }
/// `a^T b` and `a b^T`.
inline Variable inner_products(const Variable& a, const Variable& b) { return exact_matmul(a, b, {.transa = true}); }
inline Variable outer_products(const Variable& a, const Variable& b) { return exact_matmul(a, b, {.transb = true}); }

/// Allocates the arrays that DecompositionKernels take, for a batch of any shape.
class MatrixBatch {
 public:
  MatrixBatch(const char* operation, Shape batch, const Array& like)
      : operation_(operation), batch_(std::move(batch)), dtype_(like.dtype()), device_(like.device()) {}

  Array matrices(std::int64_t rows, std::int64_t columns) const;
  Array vectors(std::int64_t size, std::optional<Dtype> dtype = {}) const;
  /// Zeros, which stand for success.
  Array status() const;
  /// A copy of the matrices x, which broadcast to the batch.
  Array copy_of(const Array& x) const;
  /// A view of one of those arrays with the batch's own axes.
  Array restored(const Array& x) const { return x.reshape(join(batch_, part(x.shape(), 1, x.ndim()))); }

  /// Throws a ValueError that names the first matrix whose status is not zero, and says that it `is_what`.
  void check(const Array& status, std::string_view is_what) const;
  void check_finite(const Array& matrices) const;

 private:
  const char* operation_;
  Shape batch_;
  Dtype dtype_;
  Device device_;
};

/// `solve_triangular` on checked float32 or float64 matrices, with another function's name in its errors.
Variable solve_triangle(const char* operation, const Variable& a, const Variable& b, bool lower,
                        bool unit_diagonal = false);

/// Applies `solver(a, columns)`, where b is as for `solve`. The solver gets widened matrices.
Variable solved_for(const char* operation, const Variable& a, const Variable& b,
                    const std::function<Variable(const Variable&, const Variable&)>& solver);

}  // namespace catena::functions
