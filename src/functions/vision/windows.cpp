// Layers made of the positions in a window: local convolution, max unpooling and shifts.
#include "functions/nn/windows.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/padding.hpp>
#include <catena/functions/pooling.hpp>
#include <catena/functions/sampling.hpp>

#include "functions/nn/window_options.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/indexing.hpp"

namespace catena::functions {
namespace {

// Moves x by that many pixels along an axis, with zeros behind it.
Variable moved_by(const Variable& x, int axis, std::int64_t distance) {
  const std::int64_t size = x.shape()[axis];
  const std::int64_t lost = std::min(std::abs(distance), size);
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(4);
  (distance > 0 ? widths[static_cast<std::size_t>(axis)].first : widths[static_cast<std::size_t>(axis)].second) = lost;
  return lost == 0 ? x : pad(narrow(x, axis, distance > 0 ? 0 : lost, size - lost), widths);
}

}  // namespace

Variable local_convolution_2d(const Variable& x, const Variable& W, const Variable& b, const Ints& stride) {
  if (is_autocasting())
    return in_16_bits([&](const auto&... narrow) { return local_convolution_2d(narrow..., stride); }, x, W, b);
  constexpr const char* name = "local_convolution_2d";
  check_floats(name, {{"x", x}, {"W", W}, {"b", b}});
  check_ndim(name, "x", x.array(), 4);
  check_ndim(name, "W", W.array(), 6);
  Window window = make_window(name, 2, sizes_from(W, 4), stride, 0, 1);
  slide_over(name, window, x.shape(), false);
  const Shape outputs = join(W.shape()[0], window.output);
  check_shape(name, "W", W.array(), join(join(outputs, x.shape()[1]), window.size));
  if (handle_of(b)) check_shape(name, "b", b.array(), outputs);
  // One product for each position.
  const std::int64_t positions = product(window.output);
  const std::int64_t depth = product(W.shape(), 3, 6);
  const Variable patches =
      transpose(reshape(unfolded(name, window, widened(x)), {x.shape()[0], depth, positions}), {2, 0, 1});
  const Variable filters = transpose(reshape(widened(W), {outputs[0], positions, depth}), {1, 2, 0});
  const Variable y = reshape(transpose(matmul(patches, filters), {1, 2, 0}), join(x.shape()[0], outputs));
  return as_dtype(handle_of(b) ? y + widened(b) : y, x.dtype());
}

Variable upsampling_2d(const Variable& x, const Variable& indexes, const UnpoolingOptions& options) {
  constexpr const char* name = "upsampling_2d";
  check_floating(name, "x", x.array());
  check_ndim(name, "x", x.array(), 4);
  check_shape(name, "indexes", indexes.array(), x.shape());
  check_same_device(name, "x", x.array(), "indexes", indexes.array());
  Window window =
      make_window(name, 2, options.ksize, options.stride.empty() ? options.ksize : options.stride, options.pad, 1);
  spread_over(name, window, x.shape(), options.outsize, options.cover_all);
  check_in_range(name, "index", indexes.array(), product(window.size));
  const Shape points = join(join(part(x.shape(), 0, 2), {1, 1}), window.output);
  const Array taps = arange(product(window.size), {}, x.device()).reshape(join(window.size, {1, 1}));
  return folded(name, window, where(reshape(cast(indexes, Dtype::int64), points) == taps, reshape(x, points), 0));
}

Variable shift(const Variable& x, const ShiftOptions& options) {
  check_floating("shift", "x", x.array());
  check_ndim("shift", "x", x.array(), 4);
  const Window window = make_window("shift", 2, options.ksize, 1, 0, options.dilate);
  const std::int64_t count = product(window.size);
  if (count % 2 == 0) fail<ValueError>("shift: ksize is {} but must be odd", window.size);
  const std::int64_t group = x.shape()[1] / count;
  if (group == 0)
    fail<ShapeError>("shift: x has shape {}, with fewer channels than the {} directions", x.shape(), count);
  Ints sizes;
  sizes.resize(static_cast<int>(count), group);
  sizes[-1] += x.shape()[1] % count;
  std::vector<Variable> groups = split("shift", x, sizes, 1);
  // The last group stays in place, and the middle one takes the last direction in its stead.
  for (std::int64_t i = 0; i < count - 1; ++i) {
    const std::int64_t direction = i == count / 2 ? count - 1 : i;
    Variable& y = groups[static_cast<std::size_t>(i)];
    y = moved_by(y, 2, (direction / window.size[1] - window.size[0] / 2) * window.dilation[0]);
    y = moved_by(y, 3, (direction % window.size[1] - window.size[1] / 2) * window.dilation[1]);
  }
  return joined("shift", groups, 1);
}

}  // namespace catena::functions
