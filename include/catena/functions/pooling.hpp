#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// Options for max pooling. `ksize`, `stride` and `pad` are each one number, or one per spatial axis.
struct MaxPoolingOptions {
  /// The size of the window. It is required.
  Ints ksize = {};
  /// The step from one window position to the next. The default is `ksize`.
  Ints stride = {};
  /// The padding at both ends of each spatial axis, which must be less than `ksize`. Padding is never the maximum.
  Ints pad = 0;
  /// Whether the output size is rounded up instead of down (ceil mode), so that the windows reach the end of the input.
  /// A last window that would hold only padding is dropped.
  bool cover_all = true;
  /// If not null, this variable receives the int64 row-major position of each maximum within its window, with the
  /// shape of the result. `upsampling_2d` takes it.
  Variable* return_indices = nullptr;
};

///@{
/// The maximum of each window. x is (batch, channels, sizes...), with one, two, three or any number of spatial axes. In
/// the result each size becomes `(size + 2 * pad - ksize) / stride + 1`, rounded up by default (see `cover_all`). At a
/// tie, the first maximum in the window gets the gradient.
///
///     Variable y = F::max_pooling_2d(x, {.ksize = 2});  // halves the height and width
Variable max_pooling_1d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_3d(const Variable& x, const MaxPoolingOptions& options);
Variable max_pooling_nd(const Variable& x, const MaxPoolingOptions& options);
///@}

/// Options for average pooling. `ksize`, `stride` and `pad` are each one number, or one per spatial axis.
struct AveragePoolingOptions {
  /// The size of the window. It is required.
  Ints ksize = {};
  /// The step from one window position to the next. The default is `ksize`.
  Ints stride = {};
  /// The number of zeros added at both ends of each spatial axis.
  Ints pad = 0;
  /// Whether padding counts in the divisor of the mean. If false, `pad` must be less than `ksize`.
  bool count_include_pad = true;
};

///@{
/// The mean of each window. x is (batch, channels, sizes...), with one, two, three or any number of spatial axes. In
/// the result each size becomes `(size + 2 * pad - ksize) / stride + 1`, rounded down.
Variable average_pooling_1d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_3d(const Variable& x, const AveragePoolingOptions& options);
Variable average_pooling_nd(const Variable& x, const AveragePoolingOptions& options);
///@}

/// Options for unpooling, which describe the pooling whose change of shape it reverses. `ksize`, `stride`, `pad` and
/// `outsize` are each one number, or one per spatial axis.
struct UnpoolingOptions {
  /// The size of the window. It is required.
  Ints ksize = {};
  /// The step from one window position to the next. The default is `ksize`.
  Ints stride = {};
  /// The number of elements cropped from both ends of each spatial axis of the output.
  Ints pad = 0;
  /// The spatial sizes of the output. The default is the smallest that the pooling would turn into the sizes of x.
  Ints outsize = {};
  /// Whether the pooling has `cover_all`, which makes the default `outsize` smaller by `stride - 1`. Turn it off to
  /// scale up by exactly `ksize`.
  bool cover_all = true;
};

///@{
/// Upsamples by copying each element to every position of its window, and summing where windows overlap. x is
/// (batch, channels, sizes...). By default each size becomes `stride * (size - 1) + ksize - 2 * pad`, less `stride - 1`
/// with `cover_all`.
///
///     Variable y = F::unpooling_2d(x, {.ksize = 2, .cover_all = false});  // doubles the height and width
Variable unpooling_1d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_2d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_3d(const Variable& x, const UnpoolingOptions& options);
Variable unpooling_nd(const Variable& x, const UnpoolingOptions& options);
///@}

/// Max unpooling: it puts each element of x (batch, channels, height, width) back where `max_pooling_2d` found it,
/// among zeros. `indexes` is what that function's `return_indices` gave, and `options` describe it.
Variable upsampling_2d(const Variable& x, const Variable& indexes, const UnpoolingOptions& options);

}  // namespace catena::functions
