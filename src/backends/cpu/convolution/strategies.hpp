#pragma once

#include "backends/cpu/convolution/plan.hpp"

// The entry points of the convolution strategies that plan.hpp names.
//
// The forward pass and the input gradient share their code: both slide weights over a `source` to compute a `target`,
// from x to y or from gy to gx. `weights` is (groups, target channels, source channels, height, width), `target` has
// contiguous channels, and `bias` is contiguous or undefined.
namespace catena::cpu {

/// The three passes for float32 or float64 and two or more spatial axes, which choose among the strategies below. `y`
/// and `gx` are channels-last. The second returns false if the caller must use the composite.
void convolve_into(const Window& window, const Array& x, const Array& w, const Array& bias, const Array& y);
bool input_grad_into(const Window& window, const Array& gy, const Array& w, const Array& gx);
Array weight_grad_of(const Window& window, const Array& x, const Array& gy);

/// The same for three or more spatial axes.
void convolve_volumes(const Window& window, const Array& x, const Array& w, const Array& bias, const Array& y);
bool volumes_input_grad(const Window& window, const Array& gy, const Array& w, const Array& gx);
Array volumes_weight_grad(const Window& window, const Array& x, const Array& gy);

/// `source` may have any strides. `rows` and `columns` must each have at least one tap.
void convolve_direct(const Array& source, const Array& weights, const Array& bias, const Array& target,
                     const AxisTaps& rows, const AxisTaps& columns);

/// Like `convolve_direct`, for one channel in each group and a channels-last source. It skips the taps that fall on
/// padding, where the other multiplies them by zero.
void convolve_depthwise(const Array& source, const Array& weights, const Array& bias, const Array& target,
                        const AxisTaps& rows, const AxisTaps& columns);

/// `source` is channels-last. With `flips`, the window is turned by 180 degrees, as the input gradient needs. Returns
/// false if a result is not finite. The transforms may have turned an infinity into NaN, so the caller must then
/// compute the target again by the direct strategy.
bool convolve_winograd(const Array& source, const Array& weights, const Array& bias, const Array& target,
                       const Ints& pad, bool flips);

/// Returns the weight gradient in row-major order, for the caller to reshape. `strategy` is `direct` or `depthwise`,
/// and `gy` is channels-last.
Array direct_weight_grad(ConvolutionStrategy strategy, const Window& window, const Array& x, const Array& gy);

/// The same by Winograd's method, with `x` channels-last too. Returns an undefined array if a result is not finite.
Array winograd_weight_grad(const Window& window, const Array& x, const Array& gy);

}  // namespace catena::cpu
