#include <catena/functions/comparison.hpp>
#include <catena/functions/image.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>

#include "functions/nn/resampled.hpp"
#include "functions/nn/window_options.hpp"
#include "functions/nn/windows.hpp"
#include "platform/free_memory.hpp"

namespace catena::functions {
namespace {

void check_blocks(std::string_view operation, const Variable& x, std::int64_t r) {
  check_ndim(operation, "x", x.array(), 4);
  per_axis(operation, "r", r, 1, 1);
}

// Splits the axes of x into `blocks`, permutes those by `order`, and merges them again into `shape`. Channels-last
// images stay so: for them the same is done with the channels moved to the end. `channel_axes` is how many of the
// permuted axes after the first make up the result's channels.
Variable rearranged(const Variable& x, const Shape& blocks, Ints order, int channel_axes, const Shape& shape) {
  if (x.array().is_contiguous() || x.array().strides()[1] != 1 || !may_fuse_layers())
    return reshape(transpose(reshape(x, blocks), order), shape);
  std::rotate(order.begin() + 1, order.begin() + 1 + channel_axes, order.end());
  return transpose(reshape(transpose(reshape(x, blocks), order), sizes_at(shape, channels_last_order(4))),
                   {0, 3, 1, 2});
}

// Where the centre of an output pixel lies in the input.
double source_position(std::int64_t pixel, std::int64_t from, std::int64_t to, const ResizeOptions& options) {
  const auto quotient = [](std::int64_t a, std::int64_t b) { return static_cast<double>(a) / static_cast<double>(b); };
  if (options.mode == ResizeMode::nearest) return quotient(pixel * from, to);
  if (options.align_corners) return to == 1 ? 0 : quotient(pixel * (from - 1), to - 1);
  return std::max(quotient((2 * pixel + 1) * from - to, 2 * to), 0.0);
}

// Each output pixel blends the input pixels before and after it.
AxisWeights resizing_weights(std::int64_t from, std::int64_t to, const ResizeOptions& options) {
  AxisWeights matrix{from};
  for (std::int64_t pixel = 0; pixel < to; ++pixel) {
    const double position = source_position(pixel, from, to, options);
    const auto before = static_cast<std::int64_t>(position);
    const bool blends = options.mode == ResizeMode::bilinear && before + 1 < from;
    const double share = blends ? position - static_cast<double>(before) : 0;
    matrix.add_term(before, 1 - share);
    if (share > 0) matrix.add_term(before + 1, share);
    matrix.end_output();
  }
  return matrix;
}

// The composite resizes one axis at a time, by gathering the input pixels before and after each output pixel and
// blending them.
Variable resize_axis(const Variable& x, int axis, std::int64_t size, const ResizeOptions& options) {
  std::vector<std::int64_t> before;
  std::vector<std::int64_t> after;
  std::vector<double> shares;
  for (std::int64_t pixel = 0; pixel < size; ++pixel) {
    const double position = source_position(pixel, x.shape()[axis], size, options);
    before.push_back(static_cast<std::int64_t>(position));
    shares.push_back(position - static_cast<double>(before.back()));
    after.push_back(std::min(before.back() + (shares.back() > 0 ? 1 : 0), x.shape()[axis] - 1));
  }
  Variable y = take(x, indices_on(x.device(), before), axis);
  if (options.mode == ResizeMode::nearest) return y;
  const Array share = make_array(shares, join(size, ones_list(3 - axis))).astype(x.dtype()).to(x.device());
  // A share of 0 would turn an infinity into NaN.
  return where(Variable(share) == 0, y, linear_interpolate(share, take(x, indices_on(x.device(), after), axis), y));
}

}  // namespace

Variable depth2space(const Variable& x, std::int64_t r) {
  check_blocks("depth2space", x, r);
  const Shape& size = x.shape();
  if (size[1] % (r * r) != 0)
    fail<ShapeError>("depth2space: x has shape {}; its channels must be a multiple of {}", size, r * r);
  const std::int64_t channels = size[1] / (r * r);
  return rearranged(x, {size[0], r, r, channels, size[2], size[3]}, {0, 3, 4, 1, 5, 2}, 1,
                    {size[0], channels, size[2] * r, size[3] * r});
}

Variable space2depth(const Variable& x, std::int64_t r) {
  check_blocks("space2depth", x, r);
  const Shape& size = x.shape();
  if (size[2] % r != 0 || size[3] % r != 0) {
    fail<ShapeError>("space2depth: x has shape {}; its height and width must be multiples of {}", size, r);
  }
  return rearranged(x, {size[0], size[1], size[2] / r, r, size[3] / r, r}, {0, 3, 5, 1, 2, 4}, 3,
                    {size[0], size[1] * r * r, size[2] / r, size[3] / r});
}

Variable im2col(const Variable& x, const Im2colOptions& options) {
  constexpr const char* name = "im2col";
  check_ndim(name, "x", x.array(), 4);
  Window window = make_window(name, 2, options.ksize, options.stride, options.pad, options.dilate);
  slide_over(name, window, x.shape(), options.cover_all);
  return reshape(unfolded(name, window, x), join({x.shape()[0], x.shape()[1] * product(window.size)}, window.output));
}

Variable resize_images(const Variable& x, const Ints& output_shape, const ResizeOptions& options) {
  constexpr const char* name = "resize_images";
  const bool blends = options.mode == ResizeMode::bilinear;
  if (blends) check_floating(name, "x", x.array());
  check_ndim(name, "x", x.array(), 4);
  if (x.shape()[2] == 0 || x.shape()[3] == 0) fail<ShapeError>("{}: x has shape {}, with no pixel", name, x.shape());
  const Ints size = per_axis(name, "output_shape", output_shape, 2, 1);
  check_room(name, Shape(join(part(x.shape(), 0, 2), size)).total_size(), 1);
  check_room(name, size[0] + size[1], 3 * index_list_bytes);
  if (can_resample(x) && std::max(std::ranges::max(size), std::ranges::max(x.shape())) < 1 << 24) {
    const auto both = std::make_shared<Resampling>();
    for (int axis = 0; axis < 2; ++axis)
      both->axes.push_back(resizing_weights(x.shape()[axis + 2], size[axis], options));
    return as_dtype(resampled(name, widened(x), both), x.dtype());
  }
  return as_dtype(resize_axis(resize_axis(blends ? widened(x) : x, 3, size[1], options), 2, size[0], options),
                  x.dtype());
}

}  // namespace catena::functions
