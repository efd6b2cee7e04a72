#include "kernels/matmul.hpp"

#include <catena/functions/matmul.hpp>

#include "functions/common.hpp"

namespace catena::functions {
namespace {

Variable product_of(const Variable& a, const Variable& b, bool transa, bool transb);

// Computes the gradient of one input as a matrix product. Where possible, the kernel adds it to the gradient
// accumulated so far, and the result is undefined.
Variable gradient_product(const BackwardContext& context, int input, const Variable& a, const Variable& b, bool transa,
                          bool transb) {
  const Array total = context.accumulator(input);
  if (!total.defined() || !total.is_contiguous()) return product_of(a, b, transa, transb);
  matmul_into(total, a.array(), b.array(), {.transpose_a = transa, .transpose_b = transb, .accumulate = true});
  return {};
}

// The differentiable matrix product. a and b must have the same batch axes, which are all but the last two.
Variable product_of(const Variable& a, const Variable& b, bool transa, bool transb) {
  return Operation("matmul", {&a, &b})
      .with<attr::MatrixProduct>(transa, transb)
      .record(
          detail::matmul(a.array(), b.array(), {.transpose_a = transa, .transpose_b = transb}), retain_crosswise(a, b),
          [=](BackwardContext& c) {
            return transa ? gradient_product(c, 0, c.input(1), c.grad_output(), transb, true)
                          : gradient_product(c, 0, c.grad_output(), c.input(1), false, !transb);
          },
          [=](BackwardContext& c) {
            return transb ? gradient_product(c, 1, c.grad_output(), c.input(0), true, transa)
                          : gradient_product(c, 1, c.input(0), c.grad_output(), !transa, false);
          });
}

Shape batch_of(const Variable& x) { return part(x.shape(), 0, std::max(x.ndim() - 2, 0)); }

Variable with_batch(const Variable& x, const Shape& batch) {
  const Shape shape = join(batch, {x.shape()[-2], x.shape()[-1]});
  return shape == x.shape() ? x : broadcast_to(x, shape);
}

// The end of an error message, which suggests a value of n_batch_axes that would make x fit. It is empty if none would.
std::string batch_axes_advice(const Shape& x, std::int64_t features) {
  for (int axes = x.ndim() - 1; axes >= 1; --axes) {
    if (product(x, axes, x.ndim()) == features)
      return format(". To treat the first {0} of its axes as the batch, pass n_batch_axes = {0} in the call", axes);
  }
  return "";
}

// x W^T + b for a matrix x, in one kernel. b may be undefined.
Variable affine(const Variable& x, const Variable& W, const Variable& b) {
  const Array bias = b.defined() ? b.array().contiguous() : Array();
  return Operation("linear", {&x, &W, &b})
      .record(
          detail::matmul(x.array(), W.array(), {.bias = bias.defined() ? &bias : nullptr, .transpose_b = true}),
          retain_crosswise(x, W),
          [](BackwardContext& c) { return gradient_product(c, 0, c.grad_output(), c.input(1), false, false); },
          [](BackwardContext& c) { return gradient_product(c, 1, c.grad_output(), c.input(0), true, false); },
          [](BackwardContext& c) {
            const Variable& gy = c.grad_output();
            return gy.shape()[0] == 1 ? reshape(gy, c.input_shape(2)) : sum(gy, {.axis = 0});
          });
}

}  // namespace

Variable matmul(const Variable& a, const Variable& b, const MatmulOptions& options) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return functions::matmul(narrow..., options); }, a, b);
  check_floating("matmul", "a", a.array());
  check_alike("matmul", "a", a.array(), "b", b.array());
  check_min_ndim("matmul", "a", a.array(), 1);
  check_min_ndim("matmul", "b", b.array(), 1);
  const bool transa = options.transa && a.ndim() > 1;
  const bool transb = options.transb && b.ndim() > 1;
  const std::int64_t depth = a.shape()[transa ? -2 : -1];
  if (const std::int64_t rows = b.shape()[transb || b.ndim() == 1 ? -1 : -2]; rows != depth) {
    fail<ShapeError>("matmul: a has shape {} and b has shape {}; the inner sizes, {} and {}, must be equal", a.shape(),
                     b.shape(), depth, rows);
  }
  const std::optional<Shape> batch = broadcast_shapes(batch_of(a), batch_of(b));
  if (!batch) fail<ShapeError>("matmul: the leading axes of shapes {} and {} do not broadcast", a.shape(), b.shape());

  if (a.ndim() == 1) return squeeze(matmul(reshape(a, {1, depth}), b, {.transb = transb}), b.ndim() == 1 ? -1 : -2);
  if (b.ndim() == 1) return squeeze(matmul(a, reshape(b, {depth, 1}), {.transa = transa}), -1);
  if (a.ndim() > 2 && b.ndim() == 2 && !transa) {  // one tall product avoids a gradient of b for each matrix
    const Shape rows = part(a.shape(), 0, a.ndim() - 1);
    const Variable y = product_of(reshape(a, {product(rows), depth}), b, false, transb);
    return reshape(y, join(rows, y.shape()[1]));
  }
  return product_of(with_batch(a, *batch), with_batch(b, *batch), transa, transb);
}

Variable linear(const Variable& x, const Variable& W, const Variable& b, int n_batch_axes) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return linear(narrow..., n_batch_axes); }, x, W, b);
  check_floating("linear", "x", x.array());
  check_alike("linear", "x", x.array(), "W", W.array());
  check_ndim("linear", "W", W.array(), 2);
  if (n_batch_axes < 1) fail<ValueError>("linear: n_batch_axes is {} but must be positive", n_batch_axes);
  check_min_ndim("linear", "x", x.array(), n_batch_axes + 1);
  const std::int64_t features = product(x.shape(), n_batch_axes, x.ndim());
  if (features != W.shape()[1]) {
    fail<ShapeError>("linear: x has shape {} but W has shape {}; {} must be {}{}", x.shape(), W.shape(),
                     x.ndim() == n_batch_axes + 1 ? "x's last size" : "the product of x's sizes after the batch",
                     W.shape()[1], batch_axes_advice(x.shape(), W.shape()[1]));
  }
  if (handle_of(b)) {
    check_alike("linear", "x", x.array(), "b", b.array());
    check_shape("linear", "b", b.array(), {W.shape()[0]});
  }
  if (x.ndim() == 2) return affine(x, W, b);
  const Shape batch = part(x.shape(), 0, n_batch_axes);
  const Variable y = affine(reshape(x, {product(batch), features}), W, b);
  return n_batch_axes == 1 ? y : reshape(y, join(batch, W.shape()[0]));
}

Variable batch_matmul(const Variable& a, const Variable& b, const MatmulOptions& options) {
  constexpr const char* name = "batch_matmul";
  check_floats(name, {{"a", a}, {"b", b}});
  const auto matrices = [](const Variable& x) { return x.ndim() == 2 ? expand_dims(x, 2) : x; };
  const Variable left = matrices(a);
  const Variable right = matrices(b);
  if (left.ndim() != 3 || right.ndim() != 3 || a.shape()[0] != b.shape()[0] ||
      left.shape()[options.transa ? 1 : 2] != right.shape()[options.transb ? 2 : 1]) {
    fail<ShapeError>("{}: a has shape {} and b has shape {}; they need 2 or 3 axes, and equal batch and inner sizes",
                     name, a.shape(), b.shape());
  }
  return matmul(left, right, options);
}

Variable bilinear(const Variable& e1, const Variable& e2, const Variable& W, const Variable& V1, const Variable& V2,
                  const Variable& b) {
  if (is_autocasting()) return in_16_bits(bilinear, e1, e2, W, V1, V2, b);
  constexpr const char* name = "bilinear";
  check_floats(name, {{"e1", e1}, {"e2", e2}, {"W", W}, {"V1", V1}, {"V2", V2}, {"b", b}});
  check_min_ndim(name, "e1", e1.array(), 2);
  check_min_ndim(name, "e2", e2.array(), 2);
  check_ndim(name, "W", W.array(), 3);
  const std::int64_t batch = e1.shape()[0];
  const std::int64_t left = W.shape()[0];
  const std::int64_t right = W.shape()[1];
  const std::int64_t out = W.shape()[2];
  if (e2.shape()[0] != batch || product(sizes_from(e1, 1)) != left || product(sizes_from(e2, 1)) != right) {
    fail<ShapeError>(
        "{}: e1 has shape {} and e2 has shape {}, but W has shape {}; they need one batch size, and {} and {} "
        "values for each example",
        name, e1.shape(), e2.shape(), W.shape(), left, right);
  }
  if (handle_of(V1)) check_shape(name, "V1", V1.array(), {left, out});
  if (handle_of(V2)) check_shape(name, "V2", V2.array(), {right, out});
  if (handle_of(b)) check_shape(name, "b", b.array(), {out});

  const Variable first = reshape(widened(e1), {batch, left});
  const Variable second = reshape(widened(e2), {batch, right});
  const Variable half = reshape(matmul(first, reshape(widened(W), {left, right * out})), {batch, right, out});
  Variable y = reshape(matmul(expand_dims(second, 1), half), {batch, out});
  if (handle_of(V1)) y += matmul(first, widened(V1));
  if (handle_of(V2)) y += matmul(second, widened(V2));
  if (handle_of(b)) y += widened(b);
  return as_dtype(y, e1.dtype());
}

}  // namespace catena::functions
