// Normalizations that work within each example: layer, RMS, L2 and local response normalization.
#include "kernels/layers/normalization.hpp"

#include <catena/functions/math.hpp>
#include <catena/functions/normalization.hpp>
#include <catena/functions/padding.hpp>
#include <cmath>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/nn/shared_normalization.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
Variable per_feature(std::string_view operation, const Variable& x, int axis, Named values) {
  if (!handle_of(values.variable)) return {};
  const Array& array = values.variable.array();
  check_same_device(operation, "x", x.array(), values.name, array);
  if (array.dtype() != accumulator_dtype(x.dtype())) check_alike(operation, "x", x.array(), values.name, array);
  if (array.shape() != Shape{x.shape()[axis]}) {
    fail<ShapeError>("{}: x has shape {} but {} has shape {}; it must have ({},)", operation, x.shape(), values.name,
                     array.shape(), x.shape()[axis]);
  }
  const Variable wide = widened(values.variable);
  return axis == x.ndim() - 1 ? wide : reshape(wide, join(wide.shape(), ones_list(x.ndim() - 1 - axis)));
}

Variable scale_and_shift(const Variable& x, const Variable& gamma, const Variable& beta) {
  if (!gamma.defined()) return beta.defined() ? x + beta : x;
  if (!beta.defined()) return x * gamma;
  return Operation("scale_and_shift", {&x, &gamma, &beta})
      .record(
          map(Formula::multiply_add, {x.array(), gamma.array(), beta.array()}), retain_crosswise(x, gamma),
          [](BackwardContext& c) { return c.grad_output() * c.input(1); },
          [](BackwardContext& c) { return unbroadcast_product(c.grad_output(), c.input(0), c, 1); },
          [](BackwardContext& c) { return unbroadcast(c.grad_output(), c, 2); });
}

namespace {

// A constant scale for each vector: its largest magnitude, but at least eps. After a division by it, the squares can
// neither overflow nor all underflow.
Variable unit_of(const Variable& x, const ReduceOptions& over, double eps) {
  const NoBackprop no_graph;
  const auto formula = [](E largest, E least) {
    return where((largest > 0) & (largest < infinity), maximum(largest, least), 1);
  };
  return elementwise("unit", formula, max(absolute(x), over), eps);
}

// Layer or RMS normalization over the last axis. The inputs are x, and the widened gamma and beta.
struct RowLayer {
  static constexpr Retain retain = retain_inputs;

  Variable normalized(const Variable& x) const {
    const int last = x.ndim() - 1;
    if (centers) return standardized(name, x, last, eps);
    if (!may_fuse_layers() && x.size() > 0) {  // like the fused kernel, this survives squares that overflow
      const Variable unit = unit_of(x, {last, true}, std::sqrt(eps));
      const Variable scaled = x / unit;
      const auto formula = [](E square, E e, E u) { return 1 / sqrt(square + e / u / u); };
      return scaled * elementwise(name, formula, mean(scaled * scaled, {last, true}), eps, unit);
    }
    return x * elementwise(name, [](E square, E e) { return 1 / sqrt(square + e); }, mean(x * x, {last, true}), eps);
  }

  Variables composite(VariableSpan x) const {
    return {as_dtype(scale_and_shift(normalized(widened(x[0])), x[1], x[2]), x[0].dtype())};
  }
  static bool supports(VariableSpan x) { return has_kernels<NormalizationKernels>(x[0]); }

  Arrays forward(VariableSpan x) const {
    return {launch<&NormalizationKernels::normalize_rows>("normalize_rows", x[0].device(), x[0].array(),
                                                          optional_array(x[1]), optional_array(x[2]), eps, centers)};
  }

  Arrays backward(const BackwardContext& c) const {
    const Variable x[] = {c.input(0), c.input(1), c.input(2)};
    return launch<&NormalizationKernels::normalize_rows_grad>("normalize_rows_grad", x[0].device(), x[0].array(),
                                                              optional_array(x[1]), c.grad_output().array(), eps,
                                                              centers);
  }

  Variable operator()(const Variable& x, const Variable& gamma, const Variable& beta) const {
    const int last = floating_axis(name, x, -1);
    const Variable factor = per_feature(name, x, last, {"gamma", gamma});
    const Variable shift = per_feature(name, x, last, {"beta", beta});
    check_not_negative(name, "eps", eps);
    return apply_fused(name, *this, {x, factor, shift})[0];
  }

  const char* name;
  double eps;
  bool centers;
};

}  // namespace

Variable layer_normalization(const Variable& x, const Variable& gamma, const Variable& beta, double eps) {
  return RowLayer{"layer_normalization", eps, true}(x, gamma, beta);
}

Variable rms_normalization(const Variable& x, const Variable& gamma, double eps) {
  return RowLayer{"rms_normalization", eps, false}(x, gamma, {});
}

Variable normalize(const Variable& x, const NormalizeOptions& options) {
  constexpr const char* name = "normalize";
  check_floating(name, "x", x.array());
  check_not_negative(name, "eps", options.eps);
  const Variable wide = widened(x);
  const ReduceOptions over{normalize_axes(name, options.axis, x.shape()), true};
  const auto divided = [&](const Variable& values, const Variable& squares, const auto& eps) {
    return as_dtype(
        values / elementwise(name, [](E square, E e) { return root(square) + e; }, squares, eps), x.dtype());
  };
  // On the host it is cheap to check whether a square overflowed. With such an eps, one that underflowed does not
  // matter.
  if (x.size() == 0 || (x.device().is_host() && may_fuse_layers() && options.eps >= 1e-12)) {
    const Variable squares = summed_squares(wide, over);
    if (squares_are_finite(squares.array())) return divided(wide, squares, options.eps);
  }
  const Variable unit = unit_of(wide, over, options.eps);
  const Variable scaled = wide / unit;
  return divided(scaled, sum(scaled * scaled, over), options.eps / unit);
}

Variable local_response_normalization(const Variable& x, const LocalResponseNormalizationOptions& options) {
  constexpr const char* name = "local_response_normalization";
  floating_axis(name, x, 1);
  check_positive(name, "n", static_cast<double>(options.n));
  const std::int64_t channels = x.shape()[1];
  const std::int64_t half = std::min(options.n / 2, channels);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(static_cast<std::size_t>(x.ndim()));
  widths[1] = {half, half};
  const Variable wide = widened(x);
  const Variable squares = pad(wide * wide, widths);
  Variable total = narrow(squares, 1, 0, channels);
  for (std::int64_t shift = 1; shift <= 2 * half; ++shift) total += narrow(squares, 1, shift, channels);
  const auto formula = [](E v, E sum, E k, E alpha, E beta) { return v * exp(-beta * log(fma(alpha, sum, k))); };
  return as_dtype(elementwise(name, formula, wide, total, options.k, options.alpha, options.beta), x.dtype());
}

}  // namespace catena::functions
