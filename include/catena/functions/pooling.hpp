#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

struct MaxPoolingOptions {
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  /// Less than `ksize`.
  Ints pad = 0;
  /// Adds a last position where one is needed to reach every input element.
  bool cover_all = true;
};

/// Of equal maxima, the first gets the gradient.
Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options);

struct AveragePoolingOptions {
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  Ints pad = 0;
};

/// Padding counts in the divisor.
Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options);

}  // namespace catena::functions
