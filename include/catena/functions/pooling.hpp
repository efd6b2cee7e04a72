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
Variable max_pooling_1d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_3d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_nd(const Variable& x, const MaxPoolingOptions& options);

struct AveragePoolingOptions {
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  Ints pad = 0;
  /// Whether padding counts in the divisor.
  bool count_include_pad = true;
};

Variable average_pooling_1d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_3d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_nd(const Variable& x, const AveragePoolingOptions& options);

struct UnpoolingOptions {
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  Ints pad = 0;
  /// The output's spatial sizes. By default the smallest that pooling would turn into the input's.
  Ints outsize = {};
  /// Whether that pooling has `cover_all`. Turn it off to scale up by `ksize` exactly.
  bool cover_all = true;
};

/// Spreads each element over its window. Where windows overlap, they add up.
Variable unpooling_1d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_2d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_3d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_nd(const Variable& x, const UnpoolingOptions& options);

}  // namespace catena::functions
