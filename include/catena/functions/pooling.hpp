#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// For max pooling.
struct MaxPoolingOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  /// Less than `ksize`.
  Ints pad = 0;
  /// Adds a last position where one is needed to reach every input element.
  bool cover_all = true;
};

///@{
/// Of equal maxima, the first gets the gradient.
Variable max_pooling_1d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_3d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_nd(const Variable& x, const MaxPoolingOptions& options);
///@}

/// For average pooling.
struct AveragePoolingOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// Whether padding counts in the divisor.
  bool count_include_pad = true;
};

///@{
/// The mean of each window.
Variable average_pooling_1d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_3d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_nd(const Variable& x, const AveragePoolingOptions& options);
///@}

/// For unpooling.
struct UnpoolingOptions {
  /// The window's size: one number, or one for each spatial axis.
  Ints ksize = {};
  /// `ksize` if empty.
  Ints stride = {};
  /// Added before and after each spatial axis.
  Ints pad = 0;
  /// The output's spatial sizes. By default the smallest that pooling would turn into the input's.
  Ints outsize = {};
  /// Whether that pooling has `cover_all`. Turn it off to scale up by `ksize` exactly.
  bool cover_all = true;
};

///@{
/// Spreads each element over its window. Where windows overlap, they add up.
Variable unpooling_1d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_2d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_3d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_nd(const Variable& x, const UnpoolingOptions& options);
///@}

}  // namespace catena::functions
