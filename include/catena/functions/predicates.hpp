#pragma once

#include <catena/functions/reduction.hpp>

// Questions about elements. Their answers are bool and have no gradient.
namespace catena::functions {

///@{
/// Whether each element is NaN, is infinite, or is neither. x may have any dtype.
Variable(isnan)(const Variable& x);
Variable(isinf)(const Variable& x);
Variable(isfinite)(const Variable& x);
///@}

///@{
/// Whether all elements, or at least one, are true or not zero, over the given axes or over all by default. Of no
/// elements, `all` is true and `any` is false.
///
///     if (F::any(F::isnan(loss)).item<bool>()) trainer.stop();
Variable all(const Variable& x, const ReduceOptions& options = {});
Variable any(const Variable& x, const ReduceOptions& options = {});
///@}

/// Options for `allclose`.
struct AllcloseOptions {
  /// The allowed error, relative to the magnitude of b.
  double rtol = 1e-5;
  /// The error that is allowed besides, whatever the magnitude.
  double atol = 1e-8;
  /// Whether NaN counts as equal to NaN.
  bool equal_nan = false;
};

/// Whether `|a - b| <= atol + rtol * |b|` holds everywhere. a and b have one dtype, and broadcast. An infinity is close
/// only to itself.
bool allclose(const Variable& a, const Variable& b, const AllcloseOptions& options = {});

}  // namespace catena::functions
