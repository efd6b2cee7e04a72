#pragma once

#include <catena/autograd/variable.hpp>

// Finding and counting values. Indices and counts are int64, and NaN counts as larger than any number. Where the
// values decide the shape of a result, a GPU has to wait for them.
namespace catena::functions {

/// The positions of the elements that are true or not zero, in row-major order. The result is (count, x.ndim()).
Variable nonzero(const Variable& x);

/// The result of `unique`.
struct UniqueResult {
  /// The distinct values in ascending order. The gradient of each goes to its first occurrence.
  Variable values;
  /// Where each value first occurs in the flattened x.
  Variable indices;
  /// For each element of x, the position of its value in `values`. It has the shape of x.
  Variable inverse;
  /// How often each value occurs.
  Variable counts;
};

/// The distinct elements of x. All NaNs count as one value.
UniqueResult unique(const Variable& x);

/// Which of several equal elements `searchsorted` points to: the first, or the place after the last.
enum class Side : std::uint8_t { left, right };

/// The positions at which `values` would be inserted to keep `sorted` in ascending order, with the shape of `values`.
/// `sorted` is a vector, or else it is (batch..., size) and `values` is (batch..., count). Both have one dtype. The
/// order of `sorted` is not checked.
Variable searchsorted(const Variable& sorted, const Variable& values, Side side = Side::left);

/// Options for `bincount`.
struct BincountOptions {
  /// Optional floating-point weights with the shape of x. Each is counted in the place of 1.
  Variable weights = {};
  /// The least length of the result.
  std::int64_t minlength = 0;
};

/// How often each integer from 0 to the largest occurs in the vector x. A negative one is an IndexError.
Variable bincount(const Variable& x, const BincountOptions& options = {});

}  // namespace catena::functions
