// The CPU's kernels for windows in any number of dimensions, resampling and padding, against their composites.
#include "backends/composites.hpp"

namespace catena::tests {
namespace {

Ints pick_each(int count, std::int64_t low, std::int64_t high) {
  Ints all;
  while (all.size() < count) all.push_back(pick(low, high));
  return all;
}

// A batch with `ndim` spatial axes of at least 5 pixels, of which the last may be long.
Array pick_images(int ndim, Dtype dtype) {
  Shape shape{pick(1, 2), one_of({1, 3, 4, 9, 35})};
  for (const std::int64_t size : pick_each(ndim - 1, 5, 7)) shape.push_back(size);
  shape.push_back(ndim == 1 ? one_of({5, 70, 700}) : one_of({5, 12, 70}));
  const Array x = pick_array(shape, dtype);
  return pick(0, 2) == 0 ? x.copy() : x;
}

RC_GTEST_PROP(CpuKernels, ConvolutionOfVolumes, ()) {
  const int ndim = pick(0, 7) == 0 ? 4 : 3;
  const std::int64_t groups = one_of({1, 1, 2});
  const std::int64_t inputs = one_of({1, 3, 6});
  const F::ConvolutionOptions options{pick_each(ndim, 1, 2), pick_each(ndim, 0, 2), pick_each(ndim, 1, 2), groups,
                                      pick(0, 3) == 0};
  Shape x{pick(1, 2), inputs * groups};
  Shape w{one_of({1, 5, 16}) * groups, inputs};
  for (int axis = 0; axis < ndim; ++axis) {
    x.push_back(pick(5, 6));
    w.push_back(pick(1, 3));
  }
  const Dtype dtype = pick_real();
  expect_fast_equals_composite([&](const Variables& v) { return F::convolution_nd(v[0], v[1], v[2], options); },
                               {pick_array(x, dtype), pick_array(w, dtype), pick_array({w[0]}, dtype)});
}

// This volume takes several slabs, each by Winograd's method.
TEST(CpuKernels, ConvolutionOfALargeVolume) {
  const auto convolve = [](const Variables& v) { return F::convolution_3d(v[0], v[1], {}, {.pad = 1}); };
  const Arrays inputs{small_integers({1, 8, 45, 32, 34}, Dtype::float32),
                      small_integers({16, 8, 3, 3, 3}, Dtype::float32)};
  const Values fast = forward_and_backward(convolve, inputs);
  const FastKernels off(false);
  EXPECT_TRUE(fast == forward_and_backward(convolve, inputs));
}

RC_GTEST_PROP(CpuKernels, ConvolutionOfLongRows, ()) {
  const std::int64_t channels = one_of({1, 5, 16});
  const std::int64_t groups = pick(0, 3) == 0 ? channels : 1;
  const F::ConvolutionOptions options{{1, pick(1, 3)}, {0, one_of({0, 1, 130})}, {1, one_of({1, 2, 100})}, groups};
  const Dtype dtype = pick_real();
  expect_fast_equals_composite(
      [&](const Variables& v) { return F::convolution_2d(v[0], v[1], {}, options); },
      {pick_array({pick(1, 2), channels, pick(1, 2), one_of({257, 530, 1100})}, dtype),
       pick_array({groups > 1 ? groups : one_of({2, 17}), channels / groups, 1, pick(2, 3)}, dtype)});
}

RC_GTEST_PROP(CpuKernels, PoolingInAnyDimensions, ()) {
  const auto ndim = static_cast<int>(pick(1, 3));
  const Ints size = pick_each(ndim, 1, 3);
  const Ints stride = pick_each(ndim, 1, 3);
  Ints pad;
  for (const std::int64_t taps : size) pad.push_back(pick(0, taps - 1));
  const bool flag = pick(0, 1) == 0;
  const Array x = pick_images(ndim, pick_real());
  expect_fast_equals_composite([&](const Variables& v) { return F::max_pooling_nd(v[0], {size, stride, pad, flag}); },
                               {x});
  expect_fast_equals_composite(
      [&](const Variables& v) { return F::average_pooling_nd(v[0], {size, stride, pad, flag}); }, {x},
      tolerance_of(x.dtype()));
  expect_fast_equals_composite(
      [&](const Variables& v) { return F::unpooling_nd(v[0], {size, stride, pad, {}, false}); }, {x});
}

RC_GTEST_PROP(CpuKernels, Resizing, ()) {
  const Ints size{one_of({1, 3, 11}), one_of({1, 4, 33, 300})};
  const F::ResizeOptions options{pick(0, 2) == 0 ? F::ResizeMode::nearest : F::ResizeMode::bilinear, pick(0, 1) == 0};
  const Array x = pick_images(2, pick_real());
  expect_fast_equals_composite([&](const Variables& v) { return F::resize_images(v[0], size, options); }, {x},
                               tolerance_of(x.dtype()));
}

// A graph that was recorded with the kernel can still be differentiated without it.
TEST(CpuKernels, ResamplingHasAComposite) {
  const Variable x = leaf(small_integers({2, 3, 5, 4}, Dtype::float64));
  const Variable y = F::average_pooling_2d(F::resize_images(x, {7, 9}), {.ksize = 3, .stride = 2, .pad = 1});
  const Array gy = small_integers(y.shape(), y.dtype());
  const Values fast = values(grad({y}, {x}, {.grad_outputs = {gy}})[0]);
  const FastKernels off(false);
  EXPECT_TRUE(sums_are_close(values(grad({y}, {x}, {.grad_outputs = {gy}})[0]), fast, 1e-12));
}

RC_GTEST_PROP(CpuKernels, PaddingWithCopies, ()) {
  const Array x = pick_images(static_cast<int>(pick(1, 2)), pick_real());
  std::vector<std::pair<std::int64_t, std::int64_t>> widths;
  while (std::ssize(widths) < x.ndim())
    widths.push_back(pick(0, 1) == 0 ? std::pair(one_of({0, 1, 9}), pick(0, 2))
                                     : std::pair<std::int64_t, std::int64_t>());
  const auto mode = static_cast<F::PadMode>(pick(1, 4));
  expect_fast_equals_composite([&](const Variables& v) { return F::pad(v[0], widths, {.mode = mode}); }, {x});
}

RC_GTEST_PROP(CpuKernels, GroupNormalization, ()) {
  const Array x = pick_images(static_cast<int>(pick(1, 2)), pick_real());
  const std::int64_t channels = x.shape()[1];
  const std::int64_t groups = one_of({1, channels, channels % 3 == 0 ? 3 : 1, channels % 7 == 0 ? 7 : 1});
  const bool is_affine = pick(0, 3) > 0;
  expect_fast_equals_composite(
      [&](const Variables& v) {
        return is_affine ? F::group_normalization(v[0], groups, v[1], v[2], 0.1)
                         : F::bias(F::scale(F::group_normalization(v[0], groups, {}, {}, 0.1), v[1]), v[2]);
      },
      {x, pick_array({channels}, x.dtype()), pick_array({channels}, x.dtype())}, tolerance_of(x.dtype()));
}

TEST(CpuKernels, ChannelsLastImagesStaySo) {
  const Variable x = small_integers({2, 6, 6, 8}, Dtype::float32).transpose({0, 3, 1, 2});
  for (const Variable& y :
       {F::resize_images(x, 9), F::average_pooling_2d(x, {.ksize = 2}), F::group_normalization(x, 2, {}, {}),
        F::pad(x, {{0, 0}, {0, 0}, {1, 1}, {1, 1}}, {.mode = F::PadMode::reflect}), F::depth2space(x, 2),
        F::space2depth(x, 2), F::tanh(F::split_axis(x, 2, 1)[1]), F::take(x, labels({1, 0, 1}), 3), F::dropout(x)}) {
    EXPECT_TRUE(y.array().transpose({0, 2, 3, 1}).is_contiguous()) << y.shape();
  }
  EXPECT_EQ(values(F::depth2space(x, 2)), values(F::depth2space(x.array().copy(), 2)));
  EXPECT_EQ(values(F::space2depth(x, 2)), values(F::space2depth(x.array().copy(), 2)));
}

}  // namespace
}  // namespace catena::tests
