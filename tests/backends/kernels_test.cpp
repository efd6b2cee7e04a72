#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "support/picks.hpp"
#include "support/reference.hpp"
#include "support/support.hpp"

namespace catena::tests {
namespace {

// Random shapes and layouts, large enough to cross the kernels' blocks and to wake the threads.

namespace ref = reference;
using ref::Dense;

// Reads through the strides, without the library's copy.
Dense read_plainly(const Array& x) {
  const float* first = x.view(std::vector<Index>(static_cast<std::size_t>(x.ndim()), 0)).span<float>().data();
  return {{x.shape().begin(), x.shape().end()}, [&](const ref::Position& at) {
            return static_cast<double>(
                first[std::inner_product(at.begin(), at.end(), x.strides().begin(), std::int64_t{0})]);
          }};
}

RC_GTEST_PROP(Kernels, CopyAndReshape, ()) {
  const Layout layout = pick_layout(pick_shape());
  const Array stored = small_integers(layout.stored, Dtype::float32);
  const Array x = layout.view(stored.to(tested_device()));
  const Values wanted = read_plainly(layout.view(stored)).data;
  expect_on_each_target([&] { return values(x.copy()); }, wanted);
  Shape other;
  for (std::int64_t left = x.size(); left > 1; left /= other[-1]) {
    other.push_back(std::max<std::int64_t>(std::gcd(left, pick(2, 30)), pick(0, 3) == 0 ? left : 1));
    if (other.ndim() > 8) other[-1] = left;
  }
  RC_ASSERT(read_plainly(x.device().is_host() ? x.reshape(other) : x.reshape(other).to("cpu")).data == wanted);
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

// The sums are exact in float32, so a 16-bit product must be the exact one, rounded once.
RC_GTEST_PROP(CpuKernels, NarrowProductsRoundOnce, ()) {
  const std::vector<std::int64_t> sizes{1, 2, 4, 5, 16, 33, 64, 100, 270};
  const Dtype dtype = pick(0, 1) == 0 ? Dtype::bfloat16 : Dtype::float16;
  const Array x = pick_array({one_of(sizes), one_of(sizes)}, dtype, Device());
  const Array w = pick_array({one_of(sizes), x.shape()[1]}, dtype, Device());
  const Array bias = pick_array({w.shape()[0]}, dtype, Device());
  const Dtype wide = Dtype::float64;
  const Values expected = values(F::cast(F::linear(x.astype(wide), w.astype(wide), bias.astype(wide)), dtype));
  on_each_simd_target([&] { RC_ASSERT(values(F::linear(x, w, bias)) == expected); });
}

// The batch is large enough for three slabs, of which the last is shorter.
TEST(CpuKernels, NarrowLayersAgreeWithFloat32AcrossSlabs) {
  const Array x = (random::normal({20, 8, 90, 90}) + arange(20).astype(Dtype::float32).reshape({20, 1, 1, 1}) / 8)
                      .astype(Dtype::bfloat16);
  const Array w = random::normal({4, 8, 3, 3}).astype(Dtype::bfloat16);
  const std::function<Variable(const Variable&, const Variable&)> layers[] = {
      [](const Variable& v, const Variable& filters) { return F::convolution_2d(v, filters); },
      [](const Variable& v, const Variable& filters) {
        return F::batch_normalization(v, filters[{0, Slice{}, 0, 0}], filters[{1, Slice{}, 0, 0}]);
      },
      [](const Variable& v, const Variable& /*filters*/) { return F::max_pooling_2d(v, {.ksize = 2}); },
      [](const Variable& v, const Variable& /*filters*/) { return F::log_softmax(v); }};
  for (const auto& layer : layers) {
    const auto results = [&](Dtype dtype) {
      const Variable inputs[] = {leaf(x.astype(dtype)), leaf(w.astype(dtype))};
      const Variable y = layer(inputs[0], inputs[1]);
      Generator same(1);
      y.set_grad(random::normal(y.shape(), {.generator = &same}).astype(Dtype::bfloat16).astype(dtype));
      y.backward();
      return Arrays{y.array(), inputs[0].grad(), inputs[1].has_grad() ? inputs[1].grad() : y.array()};
    };
    const Arrays narrow = results(Dtype::bfloat16);
    const Arrays wide = results(Dtype::float32);
    for (int i = 0; i < 3; ++i)
      EXPECT_LT((F::norm(narrow[i].astype(Dtype::float32) - wide[i]) / F::norm(wide[i])).item<double>(), 0x1p-7) << i;
  }
}

// The second product is added to the first one's gradient in place.
RC_GTEST_PROP(Kernels, BatchedMatmul, ()) {
  const std::vector<std::int64_t> sizes{1, 3, 16, 40, 130};
  const std::int64_t batch = one_of({1, 2, 5});
  const std::int64_t depth = one_of(sizes);
  const Dtype dtype = pick_real();
  const Variable a = leaf(pick_array({one_of({1, batch}), one_of(sizes), depth}, dtype));
  const Array b = pick_array({batch, depth, one_of(sizes)}, dtype);
  const FastKernels fast(pick(0, 1) == 0);
  const Variable y = F::matmul(a, b);
  RC_ASSERT(values(y) == ref::matmul(Dense(a.array()), Dense(b)).data);

  const Array gy = pick_array(y.shape(), dtype);
  const Variable ga = grad({y, F::matmul(a, b)}, {a}, {.grad_outputs = {gy, gy}})[0];
  Dense wanted = ref::each(ref::matmul(Dense(gy), Dense(b.transpose({0, 2, 1}))), [](double x) { return 2 * x; });
  if (a.shape()[0] == 1) wanted = ref::sum(wanted, {0});
  RC_ASSERT(values(ga) == wanted.data);
}

TEST(CpuKernels, AFewRowsTimesALargeMatrix) {
  for (const Shape& sizes : {Shape{5, 301, 912}, {18, 530, 528}, {7, 2101, 144}}) {
    const Array a = random::randint(-3, 4, {sizes[0], sizes[1]}).astype(Dtype::float32);
    const Array b = random::randint(-3, 4, {sizes[1], sizes[2]}).astype(Dtype::float32);
    const Values wanted = ref::matmul(Dense(a), Dense(b)).data;
    on_each_simd_target([&] {
      EXPECT_EQ(values(F::matmul(a, b)), wanted);
      EXPECT_EQ(values(F::matmul(a.transpose().copy(), b, {.transa = true})), wanted);
    });
  }
}

// With this many matrices each is one task, which is wide enough to pack both sides.
TEST(Kernels, WideProductsOfATransposedMatrix) {
  for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
    const auto whole_numbers = [&](const Shape& shape) {
      return random::randint(-3, 4, shape).astype(dtype).to(tested_device());
    };
    const Array a = whole_numbers({261, 134});
    const Array b = whole_numbers({261, 149});
    const Values wanted = ref::matmul(Dense(a.transpose()), Dense(b)).data;
    on_each_simd_target(
        [&] { EXPECT_EQ(values(F::matmul(a.broadcast_to({8, 261, 134}), b, {.transa = true})[7]), wanted); });
  }
}

// Threads share the terms of these. The second product is added to the first.
RC_GTEST_PROP(Kernels, ProductsWithManyTerms, ()) {
  const std::int64_t depth = one_of({1100, 2300});
  const Array a = pick_array({depth, one_of({64, 70})}, Dtype::float32);
  const Array gy = pick_array({depth, one_of({64, 67})}, Dtype::float32);
  const Variable b = leaf(zeros({a.shape()[1], gy.shape()[1]}, a.dtype(), a.device()));
  const Values left = values(a.transpose());
  const Values right = values(gy.transpose());
  const Values found = values(grad({F::matmul(a, b), F::matmul(a, b)}, {b}, {.grad_outputs = {gy, gy}})[0]);
  for (std::int64_t i = pick(0, 30); i < b.size(); i += 31) {
    const double* row = left.data() + i / gy.shape()[1] * depth;
    RC_ASSERT(found[static_cast<std::size_t>(i)] ==
              2 * std::inner_product(row, row + depth, right.data() + i % gy.shape()[1] * depth, 0.0));
  }
}

// The panels of a linear layer are deep. Up to 256 rows, the third call reads the weights from their packed copy.
RC_GTEST_PROP(CpuKernels, LinearLayersWithManyInputs, ()) {
  const std::int64_t depth = one_of({300, 682, 700});
  const Array x = pick_array({one_of({5, 50, 263}), depth}, pick_real());
  const Array w = pick_array({one_of({17, 100, 150}), depth}, x.dtype());
  const Values rows = values(x);
  const Values weights = values(w);
  for (int call = 0; call < 3; ++call) {
    const Values found = values(F::linear(x, w));
    for (std::int64_t i = pick(0, 30); i < std::ssize(found); i += 31) {
      const double* row = rows.data() + i / w.shape()[0] * depth;
      RC_ASSERT(found[static_cast<std::size_t>(i)] ==
                std::inner_product(row, row + depth, weights.data() + i % w.shape()[0] * depth, 0.0));
    }
  }
}

// Many indices, of which many are equal.
RC_GTEST_PROP(Kernels, GatherAndScatter, ()) {
  const Dtype dtype = pick(0, 3) == 0 ? Dtype::float16 : pick_real();
  const std::int64_t width = one_of({1, 3, 40});
  const Variable table = leaf(pick_array({one_of({1, 7, 300}), width}, dtype));
  const Array ids = random::randint(0, table.shape()[0], {one_of({1, 2, 50, 1024, 2500})}).to(tested_device());
  const Array entries = pick_array({ids.size(), width}, dtype);

  const Values rows = values(table);
  const Values terms = values(entries);
  Values taken;
  Values sums(rows.size());
  Values last = rows;
  for (const std::int64_t id : ids.to_vector<std::int64_t>()) {
    for (std::int64_t column = 0; column < width; ++column) {
      const auto place = static_cast<std::size_t>(id * width + column);
      sums[place] += last[place] = terms[taken.size()];
      taken.push_back(rows[place]);
    }
  }
  const Variable y = F::embed_id(ids, table);
  RC_ASSERT(values(y) == taken);
  RC_ASSERT(values(grad({y}, {table}, {.grad_outputs = {entries}})[0]) == sums);
  table.array().put(ids, entries);
  RC_ASSERT(values(table) == last);
}

// Relative errors, which the table of cases does not see in small results.
TEST(Kernels, MathIsAccurateOverItsRange) {
  const auto expect_accurate = [](Variable (*function)(const Variable&), double (*exact)(double), const Array& points) {
    for (const Dtype dtype : {Dtype::float32, Dtype::float64}) {
      const Array x = points.astype(dtype).to(tested_device());
      const Array wanted = make_array(ref::each(Dense(x), exact).data);
      on_each_simd_target([&] {
        const Values ratios = values(function(x).array().to("cpu").astype(Dtype::float64) / wanted);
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
      const Values y = values(F::tanh(F::exp(full({19}, value, Dtype::float32, tested_device()))));
      EXPECT_EQ(y, Values(19, y[0]));
    }
  });
}

}  // namespace
}  // namespace catena::tests
