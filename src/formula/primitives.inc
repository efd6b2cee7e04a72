// The primitives: the steps from which every elementwise formula is built. One row says all there is to say about one.
// CONTRIBUTING.md shows how to add a row. These are the columns:
//
//   name     The enumerator of Formula.
//   arity    The number of arguments, which the other columns call a, b and c.
//   cost     The rough time per element, by which the CPU splits work among threads: `cheap`, `medium` or `slow`.
//   onnx     The ONNX operator. If it is empty, src/onnx/export composes the primitive from others, or refuses it.
//   slope    The derivative of the result y, given the derivatives da, db and dc of the arguments. It is a Slope, which
//            tape_gradient.cpp defines together with the helpers used here. `{}` is zero.
//   domain   `floats`, or `numbers` if integers work too.
//   value    The result on the CPU, written as in formulas.inc.
//   gpu      The result in the source of a GPU kernel, with `{}` for each argument.
//
// There are three kinds of row. Each is also a row of the kind above it, unless the including file defines it itself.
//
//   CATENA_PRIMITIVE(name, arity, cost, onnx, slope, domain, value, gpu)
//     Any primitive. expr.cpp gives it its operator or function on Expr.
//   CATENA_MATH(name, arity, cost, onnx, slope)
//     The function `name` of C's math library. The row defines `name` on Expr. A GPU calls its own version. The CPU
//     calls the standard library for each element, unless lanes-inl.hpp has a SIMD version.
//   CATENA_PUBLIC_MATH(function, name, arity, cost, onnx, slope)
//     The same, and the row also defines the differentiable function `F::function`.

// clang-format off
// With a type, these list the parameters of a primitive. With nothing, they list its arguments.
#define CATENA_ARGUMENTS_1(Type) Type a
#define CATENA_ARGUMENTS_2(Type) Type a, Type b
#define CATENA_ARGUMENTS_3(Type) Type a, Type b, Type c

#ifndef CATENA_PRIMITIVE
#define CATENA_PRIMITIVE(...)
#endif
#ifndef CATENA_MATH
#define CATENA_MATH(name, arity, cost, onnx, slope) \
  CATENA_PRIMITIVE(name, arity, cost, onnx, slope, floats, name(CATENA_ARGUMENTS_##arity()), "")
#endif
#ifndef CATENA_PUBLIC_MATH
#define CATENA_PUBLIC_MATH(function, ...) CATENA_MATH(__VA_ARGS__)
#endif

CATENA_PRIMITIVE(negative, 1, cheap, "Neg", -da, numbers, -a, "-{}")
CATENA_PRIMITIVE(add, 2, cheap, "Add", da + db, numbers, a + b, "{} + {}")
CATENA_PRIMITIVE(subtract, 2, cheap, "Sub", da - db, numbers, a - b, "{} - {}")
CATENA_PRIMITIVE(multiply, 2, cheap, "Mul", da * b + db * a, numbers, a * b, "{} * {}")
CATENA_PRIMITIVE(divide, 2, medium, "Div", flat_where((y == 0) & is_infinite(b), (da - db * y) / b),
                 floats, a / b, "{} / {}")
CATENA_PRIMITIVE(multiply_add, 3, cheap, "", da * b + db * a + dc, floats, fma(a, b, c), "fma({}, {}, {})")
CATENA_PRIMITIVE(absolute, 1, cheap, "Abs", da * ((a > 0).indicator - (a < 0).indicator), floats, abs(a), "fabs({})")
CATENA_PRIMITIVE(equal, 2, cheap, "", {}, numbers, where(a == b, T(1), T(0)), "{} == {} ? (T)1 : (T)0")
CATENA_PRIMITIVE(not_equal, 2, cheap, "", {}, numbers, where(a == b, T(0), T(1)), "{} != {} ? (T)1 : (T)0")
CATENA_PRIMITIVE(less, 2, cheap, "", {}, numbers, where(a < b, T(1), T(0)), "{} < {} ? (T)1 : (T)0")
CATENA_PRIMITIVE(select, 3, cheap, "", slope_of_choice({a}, db, dc), numbers, where(a == T(0), c, b), "{} != 0 ? {} : {}")
CATENA_PRIMITIVE(sigmoid, 1, slow, "Sigmoid", flat_where((y == 0) | (y == 1), da * factor_in(Formula::sigmoid_grad, y)),
                 floats, sigmoid(a), "({0} < 0 ? exp(-fabs({0})) : (T)1) / ((T)1 + exp(-fabs({0})))")

// The functions in F:: for these are written out, because their backward pass uses the output.
CATENA_MATH(sqrt, 1, medium, "Sqrt", sqrt_grad(y, da))
CATENA_MATH(exp, 1, slow, "Exp", flat_where(y == 0, exp_grad(y, da)))
CATENA_MATH(tanh, 1, slow, "Tanh", flat_where((abs(y) == 1) | is_infinite(a), da * factor_in(Formula::tanh_grad, y)))
CATENA_MATH(pow, 2, slow, "Pow", da * slope_by_base(a, b) + db * slope_by_exponent(a, y))
// F::log is written out too: it divides by its input, whose reciprocal may overflow.
CATENA_MATH(log, 1, slow, "Log", log_grad(a, da))

CATENA_PUBLIC_MATH(log2, log2, 1, slow, "", da / (a * std::numbers::ln2))
CATENA_PUBLIC_MATH(log10, log10, 1, slow, "", da / (a * std::numbers::ln10))
CATENA_PUBLIC_MATH(log1p, log1p, 1, slow, "", da / (1 + a))
CATENA_PUBLIC_MATH(expm1, expm1, 1, slow, "", da * exp(a))
CATENA_PUBLIC_MATH(erf, erf, 1, slow, "Erf", da * (2 * std::numbers::inv_sqrtpi * exp(-a * a)))
CATENA_PUBLIC_MATH(erfc, erfc, 1, slow, "", da * (-2 * std::numbers::inv_sqrtpi * exp(-a * a)))
CATENA_PUBLIC_MATH(sin, sin, 1, slow, "Sin", da * cos(a))
CATENA_PUBLIC_MATH(cos, cos, 1, slow, "Cos", da * -sin(a))
CATENA_PUBLIC_MATH(tan, tan, 1, slow, "Tan", da * fma(y, y, 1))
CATENA_PUBLIC_MATH(arcsin, asin, 1, slow, "Asin", da / sqrt((1 - a) * (1 + a)))
CATENA_PUBLIC_MATH(arccos, acos, 1, slow, "Acos", da / -sqrt((1 - a) * (1 + a)))
CATENA_PUBLIC_MATH(arctan, atan, 1, slow, "", da / fma(a, a, 1))
CATENA_PUBLIC_MATH(arctan2, atan2, 2, slow, "", slope_of_angle(a, b, da, db))
CATENA_PUBLIC_MATH(sinh, sinh, 1, slow, "Sinh", da * cosh(a))
CATENA_PUBLIC_MATH(cosh, cosh, 1, slow, "Cosh", da * sinh(a))
CATENA_PUBLIC_MATH(arctanh, atanh, 1, slow, "Atanh", da / ((1 - a) * (1 + a)))
CATENA_PUBLIC_MATH(floor, floor, 1, cheap, "Floor", {})
// (y - a) / b is a whole number but for rounding errors, which floor(... + 0.5) removes.
CATENA_PUBLIC_MATH(round, rint, 1, cheap, "Round", {})
CATENA_PUBLIC_MATH(fmod, fmod, 2, slow, "", da + db * floor((y - a) / b + 0.5))
// clang-format on

#undef CATENA_PRIMITIVE
#undef CATENA_MATH
#undef CATENA_PUBLIC_MATH
