// The formulas that stand in for primitives, evaluated by Catena and compared with the C library.
#include "onnx/export/substitutes.hpp"

#include <cmath>

#include "kernels/elementwise.hpp"
#include "support/exact_angles.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(OnnxSubstitutes, KeepTheirRelativeAccuracy) {
  using detail::Formula;
  const std::pair<Formula, double (*)(double)> rows[] = {
      {Formula::log1p, std::log1p},
      {Formula::expm1, std::expm1},
      {Formula::log2, std::log2},
      {Formula::log10, std::log10},
      {Formula::erf, std::erf},
      {Formula::erfc, std::erfc},
      {Formula::tan, [](double x) { return static_cast<double>(exact_tan(x)); }},
      {Formula::atan, std::atan},
      {Formula::asin, std::asin},
      {Formula::acos, std::acos},
      {Formula::sinh, std::sinh},
      {Formula::cosh, std::cosh},
      {Formula::atanh, std::atanh},
      {Formula::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }}};
  Values points{0};
  for (const double size : {1e-30, 1e-9, 1e-3, 0.5, 0.999, 1.0, 1.49, 1.5, 1.99, 2.0, 5.0, 9.0, 60.0, 1e20})
    points.insert(points.end(), {size, -size});
  points.push_back(0.1531671304);  // a divisor in the float32 erfc is 0 here
  for (int n = 1; n < 36; ++n) points.push_back(n / 4.0);
  for (const auto& [dtype, error] : {std::pair(Dtype::float32, 1e-5), std::pair(Dtype::float64, 1e-12)}) {
    const Array x = make_array(points).astype(dtype);
    const Values given = values(x);
    for (const auto& [primitive, reference] : rows) {
      const detail::Tape* tape = detail::exporter::substitute_for(primitive, dtype);
      ASSERT_TRUE(tape != nullptr || dtype == Dtype::float32);
      if (tape == nullptr) continue;
      const Values actual = values(detail::map(*tape, {x}));
      for (std::size_t i = 0; i < given.size(); ++i) {
        const auto expected = full({}, reference(given[i]), dtype).item<double>();
        const double scale = std::isnormal(expected) ? std::abs(expected) : 1;
        EXPECT_TRUE(is_close({actual[i] / scale}, {expected / scale}, error))
            << detail::AnyFormula(primitive).name() << " of " << given[i] << " in " << dtype;
      }
    }
  }
}

}  // namespace
}  // namespace catena::tests
