// Elementwise arithmetic, comparisons, logic and casts.
#include <catena/functions/bitwise.hpp>
#include <catena/functions/predicates.hpp>
#include <catena/functions/trigonometric.hpp>

#include "array/storage.hpp"
#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

// Whether a division of integers that rounds down differs from one that rounds toward zero.
Variable rounds_away(const Variable& a, const Variable& b, const Variable& remainder) {
  return (remainder != 0) & ((a < 0) ^ (b < 0));
}

Variable divide(C c) {
  if (is_floating(c[0].dtype())) return c[0] / c[1];
  return F::floor_divide(c[0], c[1]) + F::cast(rounds_away(c[0], c[1], F::remainder(c[0], c[1])), c[0].dtype());
}

Kernel modulo(A a) {
  return [truncates = a.flag("fmod")](C c) {
    if (truncates && is_floating(c[0].dtype())) return F::fmod(c[0], c[1]);
    const Variable rest = F::remainder(c[0], c[1]);
    return truncates ? F::where(rounds_away(c[0], c[1], rest), rest - c[1], rest) : rest;
  };
}

// Powers of integers by repeated squaring, which wraps as their products do.
Variable integer_power(Variable base, const Variable& exponent) {
  const Variable wide = F::as_dtype(exponent, Dtype::int64);
  const Variable vanishes = (wide < 0) & (base != 1) & (base + 1 != 0);
  Variable result = ones(common_shape("Pow", base.shape(), wide.shape()), base.dtype(), base.device());
  for (Variable rest = F::where(wide < 0, F::remainder(wide, 2), wide); F::any(rest).item<bool>();
       rest = F::right_shift(rest, 1)) {
    result = F::where(F::bitwise_and(rest, 1) != 0, result * base, result);
    base *= base;
  }
  return F::where(vanishes, 0, result);
}

Kernel power(A a) {
  return [is_stored = a.is_stored(1)](C c) {
    const auto& [base, exponent] = std::tie(c[0], c[1]);
    if (!is_floating(base.dtype()) && !is_floating(exponent.dtype())) return integer_power(base, exponent);
    if (is_stored && is_floating(base.dtype()) && exponent.size() == 1 && exponent.ndim() <= base.ndim() &&
        base.device().is_host())
      return F::pow(base, c.scalar(1));
    const Dtype common = promote_types(as_real(base).dtype(), accumulator_dtype(exponent.dtype()));
    return from_real(F::pow(F::as_dtype(base, common), F::as_dtype(exponent, common)), base.dtype());
  };
}

Variable folded_inputs(C c, Variable (*combine)(const Variable&, const Variable&)) {
  Variable y = c[0];
  for (const Variable& x : c.all().subspan(1)) y = combine(y, x);
  return y;
}

Kernel clip(A a) {
  if (a.opset() < 11) {
    return [low = a.real("min", -HUGE_VAL), high = a.real("max", HUGE_VAL)](C c) {
      return F::clip(c[0], std::min(low, high), high);
    };
  }
  return [are_stored = (a.is_stored(1) || !a.has_input(1)) && (a.is_stored(2) || !a.has_input(2))](C c) {
    if (are_stored && is_floating(c[0].dtype()) && c[0].device().is_host()) {
      const double high = c.has(2) ? c.scalar(2).to_double() : HUGE_VAL;
      const double low = c.has(1) ? c.scalar(1).to_double() : -HUGE_VAL;
      if (low <= high) return F::clip(c[0], low, high);
    }
    const Variable raised = c.has(1) ? F::maximum(c[0], F::reshape(c[1], {})) : c[0];
    return c.has(2) ? F::minimum(raised, F::reshape(c[2], {})) : raised;
  };
}

Dtype target_dtype(A a) {
  a.ignore({"saturate", "round_mode"});  // they concern floats of 8 bits
  if (a.integer("to") == 0) a.refuse("to = 0");
  return a.dtype("to").value_or(Dtype::float32);
}

Kernel cast(A a) {
  return [dtype = target_dtype(a)](C c) { return F::as_dtype(c[0], c.dtype(dtype)); };
}

Kernel cast_like(A a) {
  a.ignore({"saturate", "round_mode"});
  return [](C c) { return F::as_dtype(c[0], c[1].dtype()); };
}

Kernel bit_cast(A a) {
  return [dtype = target_dtype(a)](C c) {
    if (itemsize(dtype) != itemsize(c[0].dtype())) fail<DtypeError>("{} and {} differ in size", c[0].dtype(), dtype);
    Operation operation("bit_cast", {&c[0]});
    const Array x = c[0].array().copy();
    const Dtype stored = dtype == Dtype::bool_ ? Dtype::uint8 : dtype;
    return operation.constant(
        make_view(body_of(x).storage, stored, x.device(), x.shape(), x.strides(), 0).astype(dtype));
  };
}

Kernel bit_shift(A a) {
  if (!a.has("direction")) a.refuse("no attribute direction");
  return [goes_right = a.choice("direction", {"LEFT", "RIGHT"}) == 1](C c) {
    return goes_right ? F::right_shift(c[0], c[1]) : F::left_shift(c[0], c[1]);
  };
}

Kernel is_infinite(A a) {
  return [positive = a.flag("detect_positive", true), negative = a.flag("detect_negative", true)](C c) {
    const Variable infinite = (F::isinf)(c[0]);
    const Variable without_positive = positive ? infinite : infinite & (c[0] < 0);
    return negative ? without_positive : without_positive & (c[0] > 0);
  };
}

Variable sign(C c) {
  return is_floating(c[0].dtype()) ? F::sign(c[0]) : F::cast(c[0] > 0, c[0].dtype()) - F::cast(c[0] < 0, c[0].dtype());
}

constexpr Operator arithmetic_table[] = {
    {"Add", "xx", [](C c) { return c[0] + c[1]; }},
    {"Sub", "xx", [](C c) { return c[0] - c[1]; }},
    {"Mul", "xx", [](C c) { return c[0] * c[1]; }},
    {"Div", "xx", divide},
    {"Mod", "xb", modulo},
    {"Pow", "xf", power},
    {"Sum", "x*", [](C c) { return F::add(c.all()); }},
    {"Mean", "x*", [](C c) { return F::add(c.all()) / c.all().size(); }},
    {"Max", "b*", [](C c) { return folded_inputs(c, F::maximum); }},
    {"Min", "b*", [](C c) { return folded_inputs(c, F::minimum); }},
    {"Clip", "x?ff", clip},
    {"Neg", "x", [](C c) { return -c[0]; }},
    {"Abs", "x", [](C c) { return is_floating(c[0].dtype()) ? F::absolute(c[0]) : F::where(c[0] < 0, -c[0], c[0]); }},
    {"Sign", "x", sign},
    {"Reciprocal", "x", [](C c) { return 1 / c[0]; }},
    {"Floor", "x", [](C c) { return F::floor(c[0]); }},
    {"Ceil", "x", [](C c) { return F::ceil(c[0]); }},
    {"Round", "x", [](C c) { return F::round(c[0]); }},
    {"Sqrt", "x", [](C c) { return F::sqrt(c[0]); }},
    {"Exp", "x", [](C c) { return F::exp(c[0]); }},
    {"Expm1", "x", [](C c) { return F::expm1(c[0]); }},
    {"Log", "x", [](C c) { return F::log(c[0]); }},
    {"Log1p", "x", [](C c) { return F::log1p(c[0]); }},
    {"Erf", "x", [](C c) { return F::erf(c[0]); }},
    {"Sin", "x", [](C c) { return F::sin(c[0]); }},
    {"Cos", "x", [](C c) { return F::cos(c[0]); }},
    {"Tan", "x", [](C c) { return F::tan(c[0]); }},
    {"Asin", "x", [](C c) { return F::arcsin(c[0]); }},
    {"Acos", "x", [](C c) { return F::arccos(c[0]); }},
    {"Atan", "x", [](C c) { return F::arctan(c[0]); }},
    {"Sinh", "x", [](C c) { return F::sinh(c[0]); }},
    {"Cosh", "x", [](C c) { return F::cosh(c[0]); }},
    {"Asinh", "x", [](C c) { return F::arcsinh(c[0]); }},
    {"Acosh", "x", [](C c) { return F::arccosh(c[0]); }},
    {"Atanh", "x", [](C c) { return F::arctanh(c[0]); }},
    {"IsNaN", "x", [](C c) { return (F::isnan)(c[0]); }},
    {"IsInf", "x", is_infinite},
    {"Equal", "bb", [](C c) { return c[0] == c[1]; }},
    {"Less", "bb", [](C c) { return c[0] < c[1]; }},
    {"LessOrEqual", "bb", [](C c) { return c[0] <= c[1]; }},
    {"Greater", "bb", [](C c) { return c[0] > c[1]; }},
    {"GreaterOrEqual", "bb", [](C c) { return c[0] >= c[1]; }},
    {"Where", "xbb", [](C c) { return F::where(c[0], c[1], c[2]); }},
    {"Not", "x", [](C c) { return ~c[0]; }},
    {"And", "xx", [](C c) { return c[0] & c[1]; }},
    {"Or", "xx", [](C c) { return c[0] | c[1]; }},
    {"Xor", "xx", [](C c) { return c[0] ^ c[1]; }},
    {"BitwiseNot", "x", [](C c) { return -c[0] - 1; }},
    {"BitwiseAnd", "xx", [](C c) { return F::bitwise_and(c[0], c[1]); }},
    {"BitwiseOr", "xx", [](C c) { return F::bitwise_or(c[0], c[1]); }},
    {"BitwiseXor", "xx", [](C c) { return F::bitwise_xor(c[0], c[1]); }},
    {"BitShift", "xx", bit_shift},
    {"Cast", "x", cast},
    {"CastLike", "xx", cast_like},
    {"BitCast", "x", bit_cast},
};

}  // namespace

Operators arithmetic_operators() { return arithmetic_table; }

}  // namespace catena::detail::importer
