#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

/// LAPACK's routines on a batch, which only the host has. Each array has a batch axis first. Its matrices are
/// column-major, float32 or float64, and not empty. `status` is int32, and is not zero where a routine has failed.
struct DecompositionKernels {
  static const DecompositionKernels* of(const Device& device);

  /// Replaces a by its LU factors. Row i was swapped with row `pivots[i] - 1`. It fails for a singular matrix.
  void (*factor_lu)(const Array& a, const Array& pivots, const Array& status);
  /// Replaces b by the solution, given those factors.
  void (*solve_lu)(const Array& factors, const Array& pivots, const Array& b);
  /// Replaces b by the solution for the lower or upper triangle of a.
  void (*solve_triangle)(const Array& a, bool lower, bool unit_diagonal, const Array& b, const Array& status);
  /// Replaces the lower triangle of a by its Cholesky factor.
  void (*factor_cholesky)(const Array& a, const Array& status);
  /// Replaces the upper triangle of a by R, and writes Q.
  void (*factor_qr)(const Array& a, const Array& q);
  /// Destroys a, which must be finite.
  void (*factor_svd)(const Array& a, const Array& u, const Array& s, const Array& vh, const Array& status);
  /// Replaces a, which must be finite, by the eigenvectors of its lower triangle.
  void (*factor_eigh)(const Array& a, const Array& values, const Array& status);
};

}  // namespace catena::detail
