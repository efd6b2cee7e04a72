// The quantized operators. Their integer sums are computed in floats that hold them exactly.
#include <catena/functions/convolution.hpp>

#include "onnx/import/operators/windows.hpp"

namespace catena::detail::importer {
namespace {

// Shapes a scale or a zero point so that it broadcasts against x: one number, one for each position along the axis, or
// one for each block of positions.
Variable spread_over(const Variable& x, const Variable& values, std::int64_t axis, std::int64_t block = 0) {
  if (values.size() == 1 && block == 0) return F::reshape(values, {});
  const int at = axis_in(x, axis);
  if (block > 0) return sliced(F::repeat(values, std::min(block, x.shape()[at]), at), at, {0, x.shape()[at]});
  if (values.ndim() > 1) return values;
  check_count("a scale or a zero point", values.size(), x.shape()[at]);
  return along(values, at, x.ndim());
}

// Rounds to the nearest even, adds the optional zero point, and saturates.
Variable to_codes(const Variable& levels, const Variable& zero_point, Dtype dtype) {
  if (!is_integer(dtype)) fail<DtypeError>("the codes are {} but must be integers", dtype);
  const Variable rounded = F::round(F::widened(levels));
  const Variable shifted = zero_point.defined() ? rounded + F::cast(zero_point, rounded.dtype()) : rounded;
  return F::cast(F::clip(shifted, extreme_value(dtype, false).to_double(), extreme_value(dtype, true).to_double()),
                 dtype);
}

Variable centered_codes(const Variable& codes, const Variable& zero_point, std::int64_t axis, Dtype dtype,
                        std::int64_t block = 0) {
  const Variable x = F::cast(codes, dtype);
  return zero_point.defined() ? x - spread_over(x, F::cast(zero_point, dtype), axis, block) : x;
}

Kernel quantize(A a) {
  a.ignore({"saturate"});  // it concerns floats of 8 bits
  return [axis = a.integer("axis", 1), block = a.integer("block_size", 0), given = a.dtype("output_dtype"),
          precision = a.dtype("precision")](C c) {
    const Dtype dtype = precision.value_or(is_floating(c[1].dtype()) ? c[1].dtype() : Dtype::float32);
    const Variable levels = F::as_dtype(c[0], dtype) / spread_over(c[0], F::as_dtype(c[1], dtype), axis, block);
    return to_codes(levels, c.has(2) ? spread_over(c[0], c[2], axis, block) : c[2],
                    c.has(2) ? c[2].dtype() : given.value_or(Dtype::uint8));
  };
}

Kernel dequantize(A a) {
  return [axis = a.integer("axis", 1), block = a.integer("block_size", 0), given = a.dtype("output_dtype")](C c) {
    const Dtype dtype = given ? c.dtype(*given) : c[1].dtype();
    const Dtype wide = accumulator_dtype(dtype);
    return F::as_dtype(
        centered_codes(c[0], c[2], axis, wide, block) * spread_over(c[0], F::as_dtype(c[1], wide), axis, block), dtype);
  };
}

Kernel quantize_dynamically(A /*a*/) {
  return [](C c) {
    const Variable x = F::widened(c[0].detach());
    const Variable low = F::minimum((F::min)(x), 0);
    const Variable span = F::maximum((F::max)(x), 0) - low;
    const Variable scale = F::where(span == 0, 1, span / 255);
    const Variable zero_point = to_codes(-low / scale, {}, Dtype::uint8);
    return Results{to_codes(x / scale, zero_point, Dtype::uint8), F::as_dtype(scale, c[0].dtype()), zero_point};
  };
}

// Centred codes are at most 255 in magnitude, so float32 adds this many of their products exactly.
constexpr std::int64_t exact_terms = 256;

Variable integer_product(const Variable& a, const Variable& a_zero, const Variable& b, const Variable& b_zero) {
  check_min_ndim("the operator", "A", a.array(), 1);
  check_min_ndim("the operator", "B", b.array(), 1);
  const int b_axis = std::max(b.ndim() - 2, 0);
  check_count("a row of A", a.shape()[-1], b.shape()[b_axis]);
  const Variable left = centered_codes(a, a_zero, -2, Dtype::float32);
  const Variable right = centered_codes(b, b_zero, -1, Dtype::float32);
  Variable sums;
  for (std::int64_t k = 0; k == 0 || k < a.shape()[-1]; k += exact_terms) {
    const Slice terms{k, k + exact_terms};
    const Variable part =
        F::cast(F::exact_matmul(sliced(left, a.ndim() - 1, terms), sliced(right, b_axis, terms)), Dtype::int32);
    sums = sums.defined() ? sums + part : part;
  }
  return sums;
}

struct IntegerConvolution {
  Variable operator()(const Variable& x, const Variable& x_zero, const Variable& W, const Variable& W_zero) const {
    const F::ExactConvolutions exact;
    const F::WithoutAutocast unrounded;
    const Dtype dtype = product(spatial_sizes(W)) * W.shape()[1] <= exact_terms ? Dtype::float32 : Dtype::float64;
    return F::cast(
        convolved(centered_codes(x, x_zero, 1, dtype), centered_codes(W, W_zero, 0, dtype), {}, window, groups),
        Dtype::int32);
  }

  WindowAttributes window;
  std::int64_t groups;
};

Kernel integer_convolution(A a) {
  return [convolve = IntegerConvolution{WindowAttributes(a), a.count("group", 1)}](C c) {
    return convolve(c[0], c[2], c[1], c[3]);
  };
}

// The inputs are the codes, the scale and the zero point of each operand, and the scale and the zero point of y.
Variable requantized(C c, const Variable& sums, std::int64_t first_axis, std::int64_t second_axis) {
  const auto scale = [&](int input, std::int64_t axis) {
    return spread_over(sums, F::as_dtype(c[input], Dtype::float32), axis);
  };
  const Variable factor = scale(1, first_axis) * scale(4, second_axis) / scale(6, first_axis);
  return to_codes(F::cast(sums, Dtype::float32) * factor, spread_over(sums, c[7], first_axis), c[7].dtype());
}

Kernel quantized_convolution(A a) {
  return [convolve = IntegerConvolution{WindowAttributes(a), a.count("group", 1)}](C c) {
    const Variable sums = convolve(c[0], c[2], c[3], c[5]);
    return requantized(c, c.has(8) ? sums + spread_over(sums, c[8], 1) : sums, 1, 1);
  };
}

constexpr Operator quantized_table[] = {
    {"QuantizeLinear", "xf?f", quantize},
    {"DequantizeLinear", "xf?f", dequantize},
    {"DynamicQuantizeLinear", "x", quantize_dynamically, 3},
    {"MatMulInteger", "xx?ff", [](C c) { return integer_product(c[0], c[2], c[1], c[3]); }},
    {"QLinearMatMul", "xffxffff", [](C c) { return requantized(c, integer_product(c[0], c[2], c[3], c[5]), -2, -1); }},
    {"ConvInteger", "xx?ff", integer_convolution},
    {"QLinearConv", "xffxffff?x", quantized_convolution},
};

}  // namespace

Operators quantized_operators() { return quantized_table; }

}  // namespace catena::detail::importer
