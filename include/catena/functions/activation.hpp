#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// `max(x, 0)`.
Variable relu(const Variable& x);
/// x where it is positive, and else `slope * x`.
Variable leaky_relu(const Variable& x, double slope = 0.2);
/// `1 / (1 + exp(-x))`.
Variable sigmoid(const Variable& x);
/// The hyperbolic tangent.
Variable tanh(const Variable& x);
/// `exp(x)`, scaled to sum to 1 along `axis`.
Variable softmax(const Variable& x, std::int64_t axis = 1);
/// Its logarithm, without overflow.
Variable log_softmax(const Variable& x, std::int64_t axis = 1);

/// `min(max(x, 0), z)`.
Variable clipped_relu(const Variable& x, double z = 20);
/// `clipped_relu` at 6.
Variable relu6(const Variable& x);
/// The relu of x and that of -x, joined along `axis`.
Variable crelu(const Variable& x, std::int64_t axis = 1);
/// The slopes W have the first sizes of x after the batch; none for one slope.
Variable prelu(const Variable& x, const Variable& W);
/// x where it is positive, and else `alpha * (exp(x) - 1)`.
Variable elu(const Variable& x, double alpha = 1);

/// For `selu`.
struct SeluOptions {
  /// As for `elu`.
  double alpha = 1.6732632423543772;
  /// A factor on the result.
  double scale = 1.0507009873554805;
};
/// `scale * elu(x, alpha)`.
Variable selu(const Variable& x, const SeluOptions& options = {});

/// `0.2 x + 0.5`, clipped to [0, 1].
Variable hard_sigmoid(const Variable& x);
/// `log(1 + exp(beta x)) / beta`.
Variable softplus(const Variable& x, double beta = 1);
/// `x sigmoid(beta x)`. beta is shaped as the W of `prelu`.
Variable swish(const Variable& x, const Variable& beta);
/// `x sigmoid(x)`.
Variable silu(const Variable& x);
/// x times the normal distribution function of x.
Variable gelu(const Variable& x);
/// The approximation by tanh that GPT-2 uses.
Variable gelu_tanh(const Variable& x);
/// The largest of each `pool_size` neighbours along `axis`.
Variable maxout(const Variable& x, std::int64_t pool_size, std::int64_t axis = 1);

}  // namespace catena::functions
