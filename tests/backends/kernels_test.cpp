#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <numeric>

#include "support/reference.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

// Random shapes and layouts, large enough to cross the kernels' blocks and to wake the threads.

namespace ref = reference;
using ref::Dense;

std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
}
std::int64_t one_of(const std::vector<std::int64_t>& sizes) { return *rc::gen::elementOf(sizes); }

ref::Position pick_order(int ndim) {
  ref::Position order;
  for (int axis = 0; axis < ndim; ++axis) order.insert(order.begin() + pick(0, axis), axis);
  return order;
}

// Small integers, so that sums are exact in any order.
Array pick_array(const Shape& shape, Dtype dtype) {
  const ref::Position order = pick_order(shape.ndim());
  Shape stored;
  Ints back = shape;
  std::vector<Index> steps;
  for (const std::int64_t axis : order) {
    const std::int64_t step = one_of({1, 1, 1, 1, 1, 2, -1});
    back[axis] = stored.ndim();
    stored.push_back(shape[axis] * std::abs(step));
    steps.emplace_back(Slice{.step = step});
  }
  return random::randint(-4, 5, stored).astype(dtype).view(steps).transpose(back);
}

Dtype pick_real() { return pick(0, 2) == 0 ? Dtype::float64 : Dtype::float32; }

Shape pick_shape() {
  Shape shape;
  for (std::int64_t axes = pick(1, 4); axes > 0; --axes) {
    const std::int64_t size = one_of({1, 2, 3, 5, 16, 17, 70, 300, 2100});
    shape.push_back(shape.total_size() * size <= 80'000 ? size : 1);
  }
  return shape;
}

void expect_on_each_target(const std::function<Values()>& compute, const Values& wanted, double tolerance = 0) {
  on_each_simd_target([&] { RC_ASSERT(static_cast<bool>(is_close(compute(), wanted, tolerance))); });
}

// Reads through the strides, without the library's copy.
Dense read_plainly(const Array& x) {
  const float* first = x.view(std::vector<Index>(static_cast<std::size_t>(x.ndim()), 0)).span<float>().data();
  return {{x.shape().begin(), x.shape().end()}, [&](const ref::Position& at) {
            return static_cast<double>(
                first[std::inner_product(at.begin(), at.end(), x.strides().begin(), std::int64_t{0})]);
          }};
}

RC_GTEST_PROP(Kernels, CopyAndReshape, ()) {
  const Array x = pick_array(pick_shape(), Dtype::float32);
  const Values wanted = read_plainly(x).data;
  expect_on_each_target([&] { return values(x.copy()); }, wanted);
  Shape other;
  for (std::int64_t left = x.size(); left > 1; left /= other[-1]) {
    other.push_back(std::max<std::int64_t>(std::gcd(left, pick(2, 30)), pick(0, 3) == 0 ? left : 1));
    if (other.ndim() > 8) other[-1] = left;
  }
  RC_ASSERT(read_plainly(x.reshape(other)).data == wanted);
}

RC_GTEST_PROP(Kernels, BroadcastArithmetic, ()) {
  const Shape shape = pick_shape();
  Shape smaller;
  for (std::int64_t axis = pick(0, shape.ndim()); axis < shape.ndim(); ++axis)
    smaller.push_back(pick(0, 2) == 0 ? 1 : shape[axis]);
  const auto dtype = static_cast<Dtype>(one_of({1, 3, 4, 6, 7, 8, 8, 8, 9}));
  const Array a = pick_array(shape, dtype);
  const Array b = pick_array(smaller, dtype);
  const Values wanted = ref::each(Dense(b), Dense(a), std::multiplies<>()).data;
  expect_on_each_target([&] { return values(b * a); }, wanted);
  RC_ASSERT(values(a *= b) == wanted);
}

RC_GTEST_PROP(Kernels, Reductions, ()) {
  const Array x = pick_array(pick_shape(), pick(0, 4) == 0 ? Dtype::int32 : pick_real());
  ref::Position axes = pick_order(x.ndim());
  axes.resize(static_cast<std::size_t>(pick(1, x.ndim())));
  expect_on_each_target([&] { return values(F::sum(x, {.axis = axes})); }, ref::sum(Dense(x), axes).data);
  expect_on_each_target([&] { return values(F::max(x, {.axis = axes})); }, ref::max(Dense(x), axes).data);
}

RC_GTEST_PROP(Kernels, Matmul, ()) {
  const std::vector<std::int64_t> sizes{1, 2, 4, 5, 7, 13, 16, 33, 48, 64, 100, 129, 270};
  const std::int64_t rows = one_of(sizes);
  const std::int64_t columns = one_of(sizes);
  const std::int64_t depth = rows * columns < 30 && pick(0, 1) == 0 ? 4500 : one_of(sizes);
  const Dtype dtype = pick_real();
  const Array a = pick_array({rows, depth}, dtype);
  const Array b = pick_array({depth, columns}, dtype);
  const Array bias = pick_array({columns}, dtype);

  const Values left = values(a);
  const Values right = values(b.transpose());
  Values wanted = values(bias.broadcast_to({rows, columns}));
  for (std::int64_t i = 0; i < rows * columns; ++i) {
    const double* row = left.data() + i / columns * depth;
    wanted[static_cast<std::size_t>(i)] +=
        std::inner_product(row, row + depth, right.data() + i % columns * depth, 0.0);
  }
  expect_on_each_target([&] { return values(F::linear(a, b.transpose(), bias)); }, wanted);
}

// The result and the gradients of all inputs.
Values forward_and_backward(const std::function<Variable(const Variables&)>& function, const Arrays& inputs) {
  Variables xs;
  for (const Array& x : inputs) xs.push_back(leaf(x));
  const Variable y = function(xs);
  Generator generator(2);
  Array seed = y.array() * 0;  // in the layout of y
  seed += random::randint(-2, 3, y.shape(), {.generator = &generator}).astype(y.dtype());
  Values all = values(y);
  for (const Variable& gradient : grad({y}, xs, {.grad_outputs = {seed}})) {
    const Values more = values(gradient);
    all.insert(all.end(), more.begin(), more.end());
  }
  return all;
}

void expect_fast_equals_composite(const std::function<Variable(const Variables&)>& function, const Arrays& inputs,
                                  double tolerance = 0) {
  Values wanted;
  {
    const FastKernels off(false);
    wanted = forward_and_backward(function, inputs);
  }
  expect_on_each_target([&] { return forward_and_backward(function, inputs); }, wanted, tolerance);
}

RC_GTEST_PROP(Kernels, Convolution, ()) {
  const std::int64_t groups = one_of({1, 1, 1, 2, 3});
  const std::int64_t inputs = one_of({1, 3, 16, 20, 50});
  const std::int64_t outputs = one_of({1, 5, 16, 32, 70}) * groups;
  const Ints size{pick(1, 3), one_of({1, 2, 3, 5})};
  const F::ConvolutionOptions options{
      {pick(1, 3), pick(1, 2)}, {pick(0, 3), pick(0, 2)}, {pick(1, 2), pick(1, 2)}, groups, pick(0, 3) == 0};
  const Dtype dtype = pick_real();
  expect_fast_equals_composite([&](const Variables& x) { return F::convolution_2d(x[0], x[1], x[2], options); },
                               {pick_array({pick(1, 3), inputs * groups, pick(5, 14), pick(9, 18)}, dtype),
                                pick_array({outputs, inputs, size[0], size[1]}, dtype), pick_array({outputs}, dtype)});
}

RC_GTEST_PROP(Kernels, MaxPooling, ()) {
  const Ints size{pick(1, 4), pick(1, 4)};
  const F::MaxPoolingOptions options{
      size, {pick(1, 5), pick(1, 3)}, {pick(0, size[0] - 1), pick(0, size[1] - 1)}, pick(0, 1) == 0};
  expect_fast_equals_composite(
      [&](const Variables& x) { return F::max_pooling_2d(x[0], options); },
      {pick_array({pick(1, 4), one_of({4, 7, 16, 35}), pick(4, 20), pick(4, 20)}, Dtype::float32)});
}

RC_GTEST_PROP(Kernels, BatchNormalizationAndSoftmax, ()) {
  Shape shape = pick_shape();
  if (shape.ndim() == 1) shape.push_back(1);
  shape[0] += 1;
  const Array x = pick_array(shape, Dtype::float64);
  expect_fast_equals_composite(
      [](const Variables& v) { return F::batch_normalization(v[0], v[1], v[2], {.eps = 0.1}); },
      {x, pick_array({shape[1]}, x.dtype()), pick_array({shape[1]}, x.dtype())}, 1e-10);
  const std::int64_t axis = pick(0, shape.ndim() - 1);
  expect_fast_equals_composite([&](const Variables& v) { return F::log_softmax(v[0], axis); }, {x}, 1e-10);
}

// Relative errors, which the table of cases does not see in small results.
TEST(Kernels, MathIsAccurateOverItsRange) {
  const auto expect_accurate = [](Variable (*function)(const Variable&), double (*exact)(double), const Array& points) {
    for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
      const Array x = points.astype(dtype);
      const Array wanted = make_array(ref::each(Dense(x), exact).data);
      on_each_simd_target([&] {
        const Values ratios = values(function(x).array().astype(Dtype::float64) / wanted);
        EXPECT_TRUE(is_close(ratios, Values(ratios.size(), 1), dtype == Dtype::float32 ? 5e-7 : 1e-15));
      });
    }
  };
  const Array wide = arange(-80.003, 80, 0.0137, Dtype::float64);
  const Array positive = F::exp(wide).array();
  expect_accurate(F::exp, [](double x) { return std::exp(x); }, wide);
  expect_accurate(F::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); }, wide);
  expect_accurate(F::tanh, [](double x) { return std::tanh(x); }, -positive);
  expect_accurate(F::log, [](double x) { return std::log(x); }, positive);
  expect_accurate(F::sqrt, [](double x) { return std::sqrt(x); }, positive);
}

TEST(Kernels, TailsGetTheSameBitsAsLanes) {
  on_each_simd_target([] {
    for (const float value : {0.3F, -7.7F, 1e-3F}) {
      const Values y = values(F::tanh(F::exp(full({19}, value))));
      EXPECT_EQ(y, Values(19, y[0]));
    }
  });
}

}  // namespace
}  // namespace catena::tests
