#pragma once

#include <catena/autograd/variable.hpp>

// Activation functions. They take floating-point variables, and the result has the dtype of x.
namespace catena::functions {

/// The rectified linear unit (ReLU), `max(x, 0)`, elementwise. The gradient at 0 is 0.
Variable relu(const Variable& x);
/// Elementwise, x where it is positive and `slope * x` elsewhere.
Variable leaky_relu(const Variable& x, double slope = 0.2);
/// The logistic function `1 / (1 + exp(-x))`, elementwise.
Variable sigmoid(const Variable& x);
/// The hyperbolic tangent, elementwise.
Variable tanh(const Variable& x);
/// `exp(x) / sum(exp(x))` with the sum taken along `axis`, computed without overflow. The result has the shape of x.
/// The default axis is 1, not the last.
Variable softmax(const Variable& x, std::int64_t axis = 1);
/// `log(softmax(x, axis))`, with the shape of x. It stays accurate where the softmax itself would underflow to 0.
Variable log_softmax(const Variable& x, std::int64_t axis = 1);

/// `min(max(x, 0), z)`, elementwise. z must be positive.
Variable clipped_relu(const Variable& x, double z = 20);
/// `min(max(x, 0), 6)`, elementwise.
Variable relu6(const Variable& x);
/// The concatenated ReLU: `relu(x)` followed by `relu(-x)` along `axis`, which doubles in size.
Variable crelu(const Variable& x, std::int64_t axis = 1);
/// The parametric ReLU: `W * x` where x is negative, and x elsewhere. The axes of W line up with those of x from axis 1
/// on. For x of shape (batch, channels, height, width), W of shape (channels) is a slope per channel, and W of shape ()
/// is a single slope.
Variable prelu(const Variable& x, const Variable& W);
/// The exponential linear unit, elementwise: x where it is positive and `alpha * (exp(x) - 1)` elsewhere.
Variable elu(const Variable& x, double alpha = 1);

/// Options for `selu`.
struct SeluOptions {
  /// The factor on `exp(x) - 1` where x is not positive.
  double alpha = 1.6732632423543772;
  /// The factor on the whole result.
  double scale = 1.0507009873554805;
};
/// The scaled exponential linear unit, `scale * elu(x, alpha)`, elementwise.
Variable selu(const Variable& x, const SeluOptions& options = {});

/// `0.2 * x + 0.5` clipped to [0, 1], elementwise.
Variable hard_sigmoid(const Variable& x);
/// `log(1 + exp(beta * x)) / beta`, elementwise and without overflow. beta must be positive.
Variable softplus(const Variable& x, double beta = 1);
/// `x * sigmoid(beta * x)`, elementwise. The axes of beta line up with those of x from axis 1 on, so shape (channels)
/// gives a value per channel and shape () a single value.
Variable swish(const Variable& x, const Variable& beta);
/// The sigmoid linear unit, `x * sigmoid(x)`, elementwise.
Variable silu(const Variable& x);
/// MobileNetV3's piecewise form of `silu`, `x * min(max(x + 3, 0), 6) / 6`, elementwise.
Variable hard_swish(const Variable& x);
/// `x * tanh(softplus(x))`, elementwise.
Variable mish(const Variable& x);
/// The Gaussian error linear unit (GELU), `x * (1 + erf(x / sqrt(2))) / 2`, elementwise.
Variable gelu(const Variable& x);
/// The tanh approximation of GELU that GPT-2 uses, elementwise:
/// `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`.
Variable gelu_tanh(const Variable& x);
/// The maximum of each group of `pool_size` consecutive elements along `axis`. The size of that axis must be a multiple
/// of `pool_size`, and is divided by it in the result.
Variable maxout(const Variable& x, std::int64_t pool_size, std::int64_t axis = 1);

/// The randomized leaky ReLU. In training mode, each negative element is multiplied by a slope drawn uniformly from
/// [lower, upper), and otherwise by their mean. The bounds need `0 <= lower < upper < 1`.
Variable rrelu(const Variable& x, double lower = 1.0 / 8, double upper = 1.0 / 3);

}  // namespace catena::functions
