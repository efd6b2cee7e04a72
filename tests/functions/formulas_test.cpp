// Users' formulas. The table of cases checks their values and derivatives.
#include <cmath>

#include "support/support.hpp"

namespace catena::tests {
namespace {

const ElementwiseKernel& lerp() {
  static const ElementwiseKernel kernel("lerp",
                                        [](const auto& a, const auto& b, const auto& t) { return a + t * (b - a); });
  return kernel;
}

TEST(OnDeviceFormula, TakesArraysAndNumbersInAnyPlace) {
  const Array a = floats({0, 10}, {2, 1}).to(tested_device());
  const Array t = floats({0, 0.5, 1}).to(tested_device());
  EXPECT_EQ(values(lerp()(a, 20, t)), (Values{0, 10, 20, 10, 15, 20}));
  EXPECT_EQ(values(lerp()(4, 8, t)), (Values{4, 6, 8}));
  const Array mixed = lerp()(labels({2}).to(tested_device()), a.astype(Dtype::float16), 0.5);
  EXPECT_EQ(mixed.dtype(), Dtype::float16);
  EXPECT_EQ(values(mixed), (Values{1, 6}));
}

TEST(OnDeviceFormula, RunsOverManyBlocks) {
  const Array x = arange(100'003, Dtype::float32, tested_device());
  on_each_simd_target([&] { EXPECT_EQ(values(lerp()(x, x[Slice{.step = -1}], 0.5)), Values(100'003, 50'001)); });
}

TEST(OnDeviceFormula, WritesSeveralResultsOverItsArguments) {
  const ElementwiseKernel rotate(
      "rotate", [](const Expr& a, const Expr& b, const Expr& c) { return std::array{b, a, a + b + c, Expr(7)}; });
  const Array all = floats({1, 2, 3, 4, 5, 6, 0, 0}, {4, 2}).to(tested_device());
  rotate.into({all[0], all[1], all[2], all[3]}, all[0], all[1], all[2]);
  EXPECT_EQ(values(all), (Values{3, 4, 1, 2, 9, 12, 7, 7}));
}

TEST(OnDeviceFormula, TakesAsManyOperandsAsItPromises) {
  using In = const Expr&;
  const ElementwiseKernel digits(
      "digits", [](In a, In b, In c, In d, In e, In f, In g, In h, In i, In j, In k, In l, In m, In n, In o) {
        Expr number = 0;
        for (const Expr& digit : {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o}) number = 2 * number + digit;
        return number;
      });
  const Array x = floats({0, 1}).to(tested_device());
  const Array z = zeros_like(x);
  EXPECT_EQ(values(digits(x, z, z, z, z, z, z, z, z, z, z, z, x, z, x)), (Values{0, 16384 + 4 + 1}));
}

TEST(OnDeviceFormula, ConditionsAndExtremes) {
  const ElementwiseKernel flags("flags", [](const Expr& a, const Expr& b) {
    Expr bits = 0;
    for (const Condition& holds : {a<b, a <= b, a> b, a >= b, a == b, a != b, isnan(maximum(b, a)) | isnan(b)}) {
      bits = 10 * bits + where(holds, 1, 0);
    }
    return bits;
  });
  EXPECT_EQ(values(flags(floats({1, 2, 3, NAN}).to(tested_device()), 2)), (Values{1100010, 101100, 11010, 11}));
}

TEST(OnDeviceFormula, TheSideThatIsNotChosenDoesNotReachTheGradient) {
  const ElementwiseFunction safe_root("safe_root", [](const Expr& x) { return where(x > 0, sqrt(x), 0); });
  const Variable x = leaf(floats({-1, 0, 4}).to(tested_device()));
  F::sum(safe_root(x)).backward();
  EXPECT_EQ(values(x.grad()), (Values{0, 0, 0.25}));
}

TEST(OnDeviceFormula, AnOverflowInsideDoesNotReachTheGradients) {
  const ElementwiseFunction saturating(
      "saturating", [](const Expr& x) { return x / (1 + exp(-x)) + x * tanh(log(1 + exp(x))) + exp(-exp(x)); });
  const Variable x = leaf(floats({-200, 200}).to(tested_device()));
  const Variable slope = grad({saturating(x)}, {x}, {.enable_double_backprop = true})[0];
  EXPECT_TRUE(is_close(values(slope), {0, 2}));
  EXPECT_EQ(values(grad({slope}, {x})[0]), (Values{0, 0}));
}

TEST(Formula, BadCallsThrow) {
  const Array x = floats({1, 2});
  EXPECT_ERROR(ValueError, lerp()(x, x), "lerp", "3 arguments but got 2");
  EXPECT_ERROR(ValueError, lerp().into({x, x}, x, x, 1), "1 results", "takes 2");
  EXPECT_ERROR(DtypeError, lerp()(1, 2, 3), "lerp", "floating-point");
  EXPECT_ERROR(DtypeError, lerp().into({labels({1, 2})}, x, x, 1), "a target is int32");
  EXPECT_ERROR(ShapeError, lerp()(x, floats({1, 2, 3}), 1), "lerp", "(2,)", "(3,)");
  EXPECT_ERROR(DeviceError, lerp()(x, x.to("native:1"), 1), "lerp", "cpu", "native:1");
  EXPECT_ERROR(ValueError, lerp()(x, Array(), 1), "undefined");

  const ElementwiseFunction product("product", [](const Expr& a, const Expr& b) { return a * b; });
  EXPECT_ERROR(DtypeError, product(x, x.astype(Dtype::float64)), "product", "float32", "float64");
}

}  // namespace
}  // namespace catena::tests
