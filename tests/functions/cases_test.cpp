// What is checked of every row of the table in cases.cpp.
#include "functions/cases.hpp"

#include <algorithm>
#include <limits>

#include "support/layouts.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class FunctionCase : public testing::TestWithParam<std::size_t> {
 protected:
  static const Case& row() { return all_cases()[GetParam()]; }

  static Arrays inputs(Dtype dtype, std::int64_t size = 3) { return row().sample(dtype, tested_device(), size); }

  static Variables variables(const Arrays& arrays) {
    Variables list;
    for (const Array& x : arrays) list.push_back(is_floating(x.dtype()) ? leaf(x) : Variable(x));
    return list;
  }

  static reference::Dense expected(const Arrays& arrays) { return row().expected({arrays.begin(), arrays.end()}); }

  static void expect_values(const Arrays& arrays, Dtype dtype, const reference::Dense& wanted) {
    const Variable y = row().function(variables(arrays));
    ASSERT_EQ(y.shape(), Shape(wanted.shape));
    ASSERT_EQ(y.dtype(), dtype);
    ASSERT_EQ(y.device(), tested_device());
    const Values rounded = values(make_array(wanted.data).astype(dtype));
    EXPECT_TRUE(row().is_elementwise ? is_close(values(y), rounded, dtype) : sums_are_close(values(y), rounded, dtype));
  }

  // The gradients of all floating inputs, in one list.
  static Values gradients(const Arrays& arrays, Array (*layout)(const Array&) = as_it_is, bool with_graph = false) {
    const Variables xs = variables(arrays);
    const Variable y = row().function(xs);
    if (!y.requires_grad()) return {};
    Generator generator(4);
    const Array eighths =
        (random::randint(-8, 9, y.shape(), {.generator = &generator}).astype(y.dtype()) / 8).to(y.device());
    Variables targets;
    for (const Variable& x : xs) {
      if (x.requires_grad()) targets.push_back(x);
    }
    Values all;
    for (const Variable& gradient : grad({y}, targets, {{layout(eighths)}, with_graph})) {
      const Values more = values(gradient);
      all.insert(all.end(), more.begin(), more.end());
    }
    return all;
  }

  // A gradient that is computed from a 16-bit result, as 1 - y * y is for tanh, cancels like a sum.
  static testing::AssertionResult gradients_agree(const Values& actual, const Values& wanted, Dtype dtype) {
    return row().is_elementwise && itemsize(dtype) > 2 ? is_close(actual, wanted, dtype)
                                                       : sums_are_close(actual, wanted, dtype);
  }

  static void with_each_kernel(const std::function<void()>& body) {
    on_each_simd_target(body);
    SCOPED_TRACE("composite");
    const FastKernels off(false);
    body();
  }

  const StrictDevices no_fallback_;
  static constexpr double step = 1e-5;
  const GradientCheckOptions strict_{.eps = step, .atol = 1e-7, .rtol = 1e-6};
};

TEST_P(FunctionCase, Values) {
  for (const Dtype dtype : floating_dtypes) {
    SCOPED_TRACE(dtype);
    const Arrays arrays = inputs(dtype);
    const reference::Dense wanted = expected(arrays);
    with_each_kernel([&] { expect_values(arrays, dtype, wanted); });
  }
}

TEST_P(FunctionCase, FirstGradients) {
  EXPECT_NO_THROW(check_backward(row().function, inputs(Dtype::float64), strict_));
  // Every other kernel and dtype has to agree with those.
  for (const Dtype dtype : floating_dtypes) {
    SCOPED_TRACE(dtype);
    const Arrays arrays = inputs(dtype);
    const Values wanted = gradients(
        transformed(arrays, [](const Array& x) { return is_floating(x.dtype()) ? x.astype(Dtype::float64) : x; }));
    with_each_kernel([&] { EXPECT_TRUE(gradients_agree(gradients(arrays), wanted, dtype)); });
    EXPECT_TRUE(gradients_agree(gradients(arrays, as_it_is, true), wanted, dtype));
  }
}

TEST_P(FunctionCase, SecondGradients) {
  EXPECT_NO_THROW(check_double_backward(row().function, inputs(Dtype::float64), strict_));
}

TEST_P(FunctionCase, StridedInputs) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const Arrays arrays = inputs(dtype);
    for (const auto layout : {column_major, channels_last, backwards_with_gaps}) {
      expect_values(transformed(arrays, layout), dtype, expected(arrays));
      EXPECT_TRUE(gradients_agree(gradients(transformed(arrays, layout), layout), gradients(arrays), dtype));
      EXPECT_TRUE(gradients_agree(gradients(arrays, layout), gradients(arrays), dtype));
    }
  }
  const Arrays repeating = transformed(inputs(Dtype::float64), [](const Array& x) {
    return x.ndim() < 2 ? x : x.slice(-1, {0, 1}).broadcast_to(x.shape());
  });
  expect_values(repeating, Dtype::float64, expected(repeating));
  EXPECT_TRUE(gradients_agree(gradients(repeating), gradients(transformed(repeating, &Array::copy)), Dtype::float64));
}

TEST_P(FunctionCase, EmptyInputs) {
  const Arrays arrays = inputs(Dtype::float32, 0);
  expect_values(arrays, Dtype::float32, expected(arrays));
  const Values computed = gradients(arrays);
  EXPECT_EQ(computed, Values(computed.size(), 0));
}

Values extremes(Dtype dtype) {
  const double huge = dtype == Dtype::float32 ? 1e18 : 1e150;  // their squares are still finite
  return {not_a_number, infinity, -infinity, huge, -huge, 0, 100, -100, 800, -800};
}

// One extreme at a time: in the first vector, and in the tail. A huge gamma magnifies the rounding of a normalization's
// mean, so its samples must not have an element within about 0.01 of their mean.
TEST_P(FunctionCase, Extremes) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    for (int input = 0; input < std::ssize(row().inputs); ++input) {
      if (row().inputs[static_cast<std::size_t>(input)].is_index) continue;
      for (const double extreme : extremes(dtype)) {
        for (const int position : {0, -1}) {
          SCOPED_TRACE(testing::Message() << dtype << ": " << extreme << " at " << position << " of input " << input);
          const Arrays arrays = inputs(dtype);
          arrays[input].reshape({-1})[position] = extreme;
          const reference::Dense wanted = expected(arrays);
          with_each_kernel([&] { expect_values(arrays, dtype, wanted); });
        }
      }
    }
  }
}

class ElementwiseCase : public FunctionCase {};

// Every pair of extremes, out to the ends of the dtype's range.
TEST_P(ElementwiseCase, WholeRange) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    SCOPED_TRACE(dtype);
    Values points = extremes(dtype);
    const Values edges =
        dtype == Dtype::float32 ? Values{3e38, 1e-37, 1e-44, 88.7, 88.8} : Values{1e308, 1e-307, 1e-320, 709.7, 709.8};
    for (const double edge : edges) points.insert(points.end(), {edge, -edge});
    points.insert(points.end(), {-0.0, 1, -1, 0.5, -3});
    const Array line = make_array(points).astype(dtype).to(tested_device());
    const Shape square{line.size(), line.size()};
    Arrays arrays{line.broadcast_to(square).copy(), line.broadcast_to(square).transpose().copy()};
    arrays.resize(static_cast<int>(row().inputs.size()));
    const reference::Dense wanted = expected(arrays);
    on_each_simd_target([&] { expect_values(arrays, dtype, wanted); });
  }
}

std::vector<std::size_t> rows(bool only_elementwise) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < all_cases().size(); ++i) {
    if (!only_elementwise || all_cases()[i].is_elementwise) indices.push_back(i);
  }
  return indices;
}

std::string name_of(const testing::TestParamInfo<std::size_t>& index) { return all_cases()[index.param].name; }

INSTANTIATE_TEST_SUITE_P(Table, FunctionCase, testing::ValuesIn(rows(false)), name_of);
INSTANTIATE_TEST_SUITE_P(Table, ElementwiseCase, testing::ValuesIn(rows(true)), name_of);

}  // namespace
}  // namespace catena::tests
