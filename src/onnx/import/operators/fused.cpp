// The nodes that fusion makes. It knows no shapes, so each kernel computes the pieces if the shapes do not suit it.
#include <catena/functions/activation.hpp>
#include <catena/functions/attention.hpp>

#include "functions/elementwise.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

Variable affine(C c) {
  const auto& [x, W, b] = std::tie(c[0], c[1], c[2]);
  if (x.ndim() < 2 || W.ndim() != 2 || b.shape() != Shape{W.shape()[1]} || !is_floating(x.dtype()))
    return matrix_product(x, W) + b;
  return F::linear(x, F::transpose(F::narrowed(W)), b, x.ndim() - 1);
}

Variable add_relu(C c) {
  if (!is_floating(c[0].dtype())) return F::maximum(c[0] + c[1], 0);
  // Apart, the two keep only their result for the backward pass.
  if (records_graph()) return F::relu(c[0] + c[1]);
  return F::elementwise("add_relu", [](F::E a, F::E b) { return maximum(a + b, 0); }, c[0], c[1]);
}

Kernel standardize(A a) {
  return [axis = a.integer("axis"), eps = a.real("epsilon", 0)](C c) {
    const int at = axis_in(c[0], axis);
    if (at == c[0].ndim() - 1) return layer_normalized(c[0], at, c[1], c[2], eps);
    const Variable y = F::standardized("standardize", c[0], at, eps);
    const Variable scaled = c.has(1) ? y * c[1] : y;
    return c.has(2) ? scaled + c[2] : scaled;
  };
}

// The keys come transposed.
Kernel attention_of_pieces(A a) {
  return [scale = a.real("scale", 1), axis = a.integer("axis"), is_old = a.opset() < 13](C c) {
    const auto& [query, keys, value, mask] = std::tie(c[0], c[1], c[2], c[3]);
    const int ndim = std::max(query.ndim(), keys.ndim());
    if (std::min({query.ndim(), keys.ndim(), value.ndim()}) >= 2 && (axis == -1 || axis == ndim - 1)) {
      const auto batch =
          broadcast_shapes(part(query.shape(), 0, query.ndim() - 2), part(keys.shape(), 0, keys.ndim() - 2));
      if (batch &&
          (!mask.defined() || broadcasts_to(mask.shape(), join(*batch, {query.shape()[-2], keys.shape()[-1]}))))
        return F::scaled_dot_product_attention(query, F::swapaxes(keys, -1, -2), value, {.mask = mask, .scale = scale});
    }
    Variable scores = F::matmul(query, keys) * scale;
    if (mask.defined()) scores += mask;
    const Variable weights = is_old ? over_trailing_axes(scores, axis, F::softmax) : F::softmax(scores, axis);
    return F::matmul(F::where((F::max)(scores, {axis, true}) == -HUGE_VAL, 0, weights), value);
  };
}

// Takes a convolution's W, then gamma, beta, the mean and the variance, and the optional b. Returns the new W and b.
Kernel fold_batch_normalization(A a) {
  return [eps = a.real("epsilon", 0)](C c) {
    const Dtype dtype = c[0].dtype();
    const auto wide = [&](int index) { return F::as_dtype(c[index], accumulator_dtype(dtype)); };
    const Variable factor = wide(1) * F::rsqrt(wide(4) + eps);
    const Variable shift = (c.has(5) ? wide(5) - wide(3) : -wide(3)) * factor + wide(2);
    return Results{F::as_dtype(F::scale(wide(0), factor, 0), dtype), F::as_dtype(shift, dtype)};
  };
}

constexpr Operator fused_table[] = {
    {"catena.Affine", "xxx", affine},
    {"catena.AddRelu", "xx", add_relu},
    {"catena.Standardize", "x?xx", standardize},
    {"catena.Attention", "xxx?x", attention_of_pieces},
    {"catena.FoldBatchNormalization", "xxxxx?x", fold_batch_normalization, 2},
};

}  // namespace

Operators fused_operators() { return fused_table; }

}  // namespace catena::detail::importer
