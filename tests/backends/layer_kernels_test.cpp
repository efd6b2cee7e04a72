// Each fast kernel of a layer against the layer's composite definition.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "backends/composites.hpp"
#include "support/picks.hpp"

namespace catena::tests {
namespace {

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

// On whole numbers, Winograd's sums and halves are exact too.
RC_GTEST_PROP(CpuKernels, ConvolutionOf3x3, ()) {
  const std::int64_t groups = one_of({1, 1, 2});
  const std::int64_t inputs = one_of({16, 19, 70});
  const std::int64_t outputs = one_of({16, 21, 67}) * groups;
  const F::ConvolutionOptions options{.pad = {pick(0, 3), pick(0, 2)}, .groups = groups};
  const Dtype dtype = pick_real();
  expect_fast_equals_composite([&](const Variables& x) { return F::convolution_2d(x[0], x[1], x[2], options); },
                               {pick_array({pick(2, 3), inputs * groups, pick(8, 11), pick(10, 13)}, dtype),
                                pick_array({outputs, inputs, 3, 3}, dtype), pick_array({outputs}, dtype)});
}

RC_GTEST_PROP(CpuKernels, DepthwiseAndPointwiseConvolution, ()) {
  const std::int64_t channels = one_of({2, 8, 19, 70, 260});
  const bool is_depthwise = pick(0, 2) > 0;
  const Ints size = is_depthwise ? Ints{pick(1, 4), one_of({1, 3, 7})} : Ints{1, 1};
  const F::ConvolutionOptions options{{pick(1, 3), pick(1, 2)},
                                      is_depthwise ? Ints{pick(0, 4), pick(0, 4)} : Ints{0, 0},
                                      {pick(1, 2), pick(1, 2)},
                                      is_depthwise ? channels : 1,
                                      pick(0, 3) == 0};
  const std::int64_t outputs = is_depthwise ? channels : one_of({1, 5, 40});
  const Dtype dtype = pick_real();
  expect_fast_equals_composite(
      [&](const Variables& x) { return F::convolution_2d(x[0], x[1], x[2], options); },
      {pick_array({pick(1, 2), channels, pick(7, 9), pick(13, 20)}, dtype),
       pick_array({outputs, channels / options.groups, size[0], size[1]}, dtype), pick_array({outputs}, dtype)});
}

TEST(CpuKernels, AnInfinityStaysOneThroughA3x3Convolution) {
  const Variable x = leaf(ones({2, 16, 10, 10}));
  const Variable W = leaf(ones({16, 16, 3, 3}));
  const Array gy = ones({2, 16, 8, 8});
  x.array()[{0, 0, 4, 4}].fill(INFINITY);
  gy[{1, 0, 3, 3}].fill(INFINITY);
  const Variable y = F::convolution_2d(x, W);
  const Variables gradients = grad({y}, {x, W}, {.grad_outputs = {gy}});
  const auto infinities = [](const Variable& v) { return std::ranges::count(values(v), INFINITY); };
  EXPECT_EQ(infinities(y), 16 * 9);
  EXPECT_EQ(infinities(gradients[0]), 16 * 9);
  EXPECT_EQ(infinities(gradients[1]), (16 + 15) * 9);
}

// The three passes share their products: each is of one value of x, one of W and one of gy.
template <class T>
std::array<std::vector<T>, 3> convolve_in_loops(const Array& x, const Array& W, const Array& gy) {
  const std::int64_t channels = W.shape()[0];
  const std::int64_t side = gy.shape()[2];
  const std::array given{x.to_vector<T>(), W.to_vector<T>(), gy.to_vector<T>()};
  std::array sums{zeros_like(x).to_vector<T>(), zeros_like(W).to_vector<T>(), zeros_like(gy).to_vector<T>()};
  for (std::int64_t out = 0; out < gy.size(); ++out) {
    const std::int64_t row = out / side % side;
    for (std::int64_t term = 0; term < channels * 9; ++term) {
      const auto i =
          static_cast<std::size_t>((term / 9 * (side + 2) + row + term % 9 / 3) * (side + 2) + out % side + term % 3);
      const auto j = static_cast<std::size_t>(out / (side * side) * channels * 9 + term);
      const auto k = static_cast<std::size_t>(out);
      sums[0][i] += given[1][j] * given[2][k];
      sums[1][j] += given[0][i] * given[2][k];
      sums[2][k] += given[0][i] * given[1][j];
    }
  }
  return sums;
}

TEST(CpuKernels, A3x3ConvolutionRoundsNoWorseThanAPlainSum) {
  const Variable x = leaf(random::normal({1, 48, 20, 20}));
  const Variable W = leaf(random::normal({48, 48, 3, 3}));
  const Variable y = F::convolution_2d(x, W);
  const Array gy = random::normal(y.shape());
  Variables fast = grad({y}, {x, W}, {.grad_outputs = {gy}});
  fast.push_back(y);
  const auto plain = convolve_in_loops<float>(x.array(), W.array(), gy);
  const auto exact = convolve_in_loops<double>(x.array(), W.array(), gy);
  for (std::size_t pass = 0; const Variable& result : fast) {
    const auto error = [&](const Array& found) {
      return values(F::sum(F::square(F::flatten(found.astype(Dtype::float64)) - make_array(exact[pass]))))[0];
    };
    EXPECT_LE(error(result.array()), error(make_array(plain[pass]))) << "pass " << pass;
    ++pass;
  }
}

RC_GTEST_PROP(CpuKernels, LayerNormalization, ()) {
  const std::int64_t width = one_of({1, 5, 16, 37, 2100});
  const Shape shape{pick(1, 2), width > 100 ? 3 : one_of({1, 6, 70}), width};
  const Dtype dtype = pick_real();
  const std::int64_t kind = pick(0, 2);
  expect_fast_equals_composite(
      [&](const Variables& x) {
        if (kind == 0) return F::rms_normalization(x[0], x[1], 0.1) + x[2];
        return kind == 1 ? F::layer_normalization(x[0], x[1], x[2], 0.1)
                         : F::layer_normalization(x[0], {}, {}, 0.1) * x[1] + x[2];
      },
      {pick_array(shape, dtype), pick_array({width}, dtype), pick_array({width}, dtype)}, tolerance_of(dtype));
}

RC_GTEST_PROP(CpuKernels, BidirectionalRecurrence, ()) {
  const std::int64_t gates = one_of({1, 3, 4});
  const auto activation = pick(0, 1) == 0 ? F::RnnActivation::tanh : F::RnnActivation::relu;
  const std::int64_t size = one_of({3, 20, 64});
  const std::int64_t batch = pick(1, 9);
  const std::int64_t steps = pick(1, 7);
  Arrays inputs;
  const auto add = [&](const Shape& shape) { inputs.push_back(pick_array(shape, Dtype::float64) / 8); };
  for (int i = 0; i < 2; ++i) add({2, batch, size});
  add({2, 2 * gates, size, size});
  add({2, 2 * gates, size});
  for (std::int64_t step = 0, rows = batch; step < steps;
       ++step, rows = pick(std::max<std::int64_t>(rows - 2, 1), rows))
    add({rows, size});
  expect_fast_equals_composite(
      [&](const Variables& x) {
        const auto lists = [](const Variable& all) {
          return F::NStepWeights{F::separate(all[0]), F::separate(all[1])};
        };
        const VariableSpan xs = VariableSpan(x).subspan(4);
        F::NStepLstmResult result{Variable(), x[1], std::vector<Variable>()};
        auto& [hy, cy, ys] = result;
        if (gates == 4) result = F::n_step_bilstm(1, 0, x[0], x[1], lists(x[2]), lists(x[3]), xs);
        if (gates == 3) std::tie(hy, ys) = F::n_step_bigru(1, 0, x[0], lists(x[2]), lists(x[3]), xs);
        if (gates == 1) std::tie(hy, ys) = F::n_step_birnn(1, 0, x[0], lists(x[2]), lists(x[3]), xs, activation);
        return F::concat({F::flatten(hy), F::flatten(cy), F::flatten(F::concat(ys, 0))}, 0);
      },
      inputs, 1e-10);
}

}  // namespace
}  // namespace catena::tests
