#include <catena/functions/activation.hpp>
#include <catena/functions/creation.hpp>

#include "functions/elementwise.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

using F::E;

Variable hardmax(const Variable& x, std::int64_t axis) {
  const int at = axis_in(x, axis);
  const Variable places = arange(x.shape()[at], {}, x.device());
  return F::cast(F::expand_dims(F::argmax(x, at), at) == along(places, at, x.ndim()), x.dtype());
}

template <Variable (*Function)(const Variable&, std::int64_t)>
Kernel along_axis(A a) {
  if (a.opset() < 13) return [axis = a.integer("axis", 1)](C c) { return over_trailing_axes(c[0], axis, Function); };
  return [axis = a.integer("axis", -1)](C c) { return Function(c[0], axis); };
}

// The gated forms multiply by their second input.
Variable gated(C c, const std::function<Variable(const Variable&)>& activation) {
  if (!c.has(1)) return activation(c[0]);
  check_shape("the operator", "B", c[1].array(), c[0].shape());
  return F::as_dtype(activation(F::widened(c[0])) * F::widened(c[1]), c[0].dtype());
}

Kernel gelu(A a) {
  return [function = a.choice("approximate", {"none", "tanh"}) == 0 ? F::gelu : F::gelu_tanh](C c) {
    return gated(c, function);
  };
}

Kernel swish(A a) {
  return [alpha = a.real("alpha", 1)](C c) {
    return gated(c, [&](const Variable& x) {
      return alpha == 1 ? F::silu(x)
                        : F::elementwise("swish", [](E v, E factor) { return v * sigmoid(factor * v); }, x, alpha);
    });
  };
}

Kernel leaky_relu(A a) {
  return [alpha = a.real("alpha", 0.01)](C c) { return F::leaky_relu(c[0], alpha); };
}

Kernel thresholded_relu(A a) {
  return [alpha = a.real("alpha", 1)](C c) { return F::where(c[0] > alpha, c[0], 0); };
}

Kernel elu(A a) {
  return [alpha = a.real("alpha", 1)](C c) { return F::elu(c[0], alpha); };
}

Kernel selu(A a) {
  const F::SeluOptions usual;
  return [options = F::SeluOptions{a.real("alpha", usual.alpha), a.real("gamma", usual.scale)}](C c) {
    return F::selu(c[0], options);
  };
}

Kernel celu(A a) {
  return [alpha = a.real("alpha", 1)](C c) {
    return F::elementwise("celu", [](E v, E scale) { return where(v > 0, v, scale * expm1(v / scale)); }, c[0], alpha);
  };
}

Kernel hard_sigmoid(A a) {
  return [alpha = a.real("alpha", 0.2), beta = a.real("beta", 0.5)](C c) {
    const auto formula = [](E v, E slope, E shift) { return minimum(maximum(slope * v + shift, 0), 1); };
    return F::elementwise("hard_sigmoid", formula, c[0], alpha, beta);
  };
}

Kernel shrink(A a) {
  return [bias = a.real("bias", 0), limit = a.real("lambd", 0.5)](C c) {
    const auto formula = [](E v, E shift, E edge) {
      return where(v < -edge, v + shift, where(v > edge, v - shift, 0));
    };
    return from_real(F::elementwise("shrink", formula, as_real(c[0]), bias, limit), c[0].dtype());
  };
}

constexpr Operator activation_table[] = {
    {"Relu", "x", [](C c) { return is_floating(c[0].dtype()) ? F::relu(c[0]) : F::maximum(c[0], 0); }},
    {"LeakyRelu", "x", leaky_relu},
    {"PRelu", "xx", [](C c) { return F::where(c[0] < 0, c[0] * c[1], c[0]); }},
    {"ThresholdedRelu", "x", thresholded_relu},
    {"Elu", "x", elu},
    {"Selu", "x", selu},
    {"Celu", "x", celu},
    {"Sigmoid", "x", [](C c) { return F::sigmoid(c[0]); }},
    {"HardSigmoid", "x", hard_sigmoid},
    {"Tanh", "x", [](C c) { return F::tanh(c[0]); }},
    {"Softplus", "x", [](C c) { return F::softplus(c[0]); }},
    {"Softsign", "x", [](C c) { return F::elementwise("softsign", [](E v) { return v / (1 + abs(v)); }, c[0]); }},
    {"Gelu", "x", gelu},
    {"GeGLU", "xx", gelu},
    {"Swish", "x", swish},
    {"SwiGLU", "xx", swish},
    {"HardSwish", "x", [](C c) { return F::hard_swish(c[0]); }},
    {"Mish", "x", [](C c) { return F::mish(c[0]); }},
    {"Shrink", "x", shrink},
    {"Softmax", "x", along_axis<F::softmax>},
    {"LogSoftmax", "x", along_axis<exact_log_softmax>},
    {"Hardmax", "x", along_axis<hardmax>},
};

}  // namespace

Operators activation_operators() { return activation_table; }

}  // namespace catena::detail::importer
