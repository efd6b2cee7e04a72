// Interpolation in any number of dimensions, as a weighted sum of gathers.
#include "functions/vision/grid_sample.hpp"

#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>

#include "functions/elementwise.hpp"

namespace catena::functions {
namespace {

// One pixel along one axis for each point. A pixel outside the image is marked, and has a harmless index.
struct Tap {
  Variable index;
  Variable weight;
  Variable is_outside;
};

// Moves coordinates into the image, unless it is surrounded by zeros.
Variable brought_inside(const Variable& pixel, std::int64_t size, const GridSampleOptions& options) {
  const auto last = static_cast<double>(size - 1);
  if (options.padding == GridPadding::zeros) return pixel;
  if (options.padding == GridPadding::border || size == 1) return clip(pixel, 0, last);
  const double margin = options.align_corners ? 0 : 0.5;
  const auto reflected = [](E v, E low, E span) { return low + span - abs(fmod(abs(v - low), 2 * span) - span); };
  return clip(elementwise("grid_sample", reflected, pixel, -margin, last + 2 * margin), 0, last);
}

Tap tap_at(const Variable& pixel, const Variable& weight, std::int64_t size) {
  const Variable is_inside = (pixel >= 0) & (pixel <= size - 1);
  return {cast(where(is_inside, pixel, 0), Dtype::int64), weight, ~is_inside};
}

std::vector<Tap> taps_along(const Variable& pixel, std::int64_t size, const GridSampleOptions& options) {
  if (options.mode == GridMode::nearest)
    return {tap_at(round(brought_inside(pixel.detach(), size, options)), pixel * 0 + 1, size)};
  const Variable before = floor(pixel.detach());
  const Variable share = pixel - before;
  const auto tap = [&](int shift, const Variable& weight) {
    return tap_at(brought_inside(before + shift, size, options), weight, size);
  };
  if (options.mode == GridMode::linear) return {tap(0, 1 - share), tap(1, share)};
  // Keys' cubic kernel with a = -3/4, at distances up to 1 and from 1 to 2.
  const auto near = [](const Variable& d) {
    return elementwise("grid_sample", [](E v) { return (1.25 * v - 2.25) * v * v + 1; }, d);
  };
  const auto far = [](const Variable& d) {
    return elementwise("grid_sample", [](E v) { return -0.75 * (v - 1) * (v - 2) * (v - 2); }, d);
  };
  return {tap(-1, far(1 + share)), tap(0, near(share)), tap(1, near(1 - share)), tap(2, far(2 - share))};
}

}  // namespace

Variable sampled_at(const Variable& x, VariableSpan pixels, const GridSampleOptions& options) {
  std::vector<Tap> corners = taps_along(pixels[0], x.shape()[2], options);
  for (int axis = 3; const Variable& pixel : pixels.subspan(1)) {
    const std::int64_t size = x.shape()[axis++];
    const std::vector<Tap> taps = taps_along(pixel, size, options);
    for (const Tap& corner : std::exchange(corners, {})) {
      for (const Tap& tap : taps)
        corners.push_back(
            {corner.index * size + tap.index, corner.weight * tap.weight, corner.is_outside | tap.is_outside});
    }
  }
  const Variable flat = reshape(x, {x.shape()[0], x.shape()[1], product(sizes_from(x, 2))});
  Variable sum;
  for (const Tap& corner : corners) {
    const Variable term = where(corner.is_outside, 0, take_along_axis(flat, corner.index, 2)) * corner.weight;
    sum = sum.defined() ? sum + term : term;
  }
  return sum;
}

Variable grid_sample(const Variable& x, const Variable& grid, const GridSampleOptions& options) {
  constexpr const char* name = "grid_sample";
  check_floats(name, {{"x", x}, {"grid", grid}});
  check_min_ndim(name, "x", x.array(), 3);
  check_ndim(name, "grid", grid.array(), x.ndim());
  const int axes = x.ndim() - 2;
  const Shape points = part(grid.shape(), 1, axes + 1);
  check_shape(name, "grid", grid.array(), join(join(x.shape()[0], points), axes));
  if (axes > 5 || sizes_from(x, 2).contains(0))
    fail<ShapeError>("{}: x has shape {}, but needs at most 5 spatial axes, and a pixel", name, x.shape());
  const std::vector<Variable> coordinates =
      separate(reshape(widened(grid), {x.shape()[0], 1, points.total_size(), axes}), -1);
  Variables pixels;
  for (int axis = 2; axis < x.ndim(); ++axis) {
    const auto size = static_cast<double>(x.shape()[axis]);
    const Variable& coordinate = coordinates[static_cast<std::size_t>(x.ndim() - 1 - axis)];
    pixels.push_back(options.align_corners ? (coordinate + 1) * ((size - 1) / 2) : (coordinate + 1) * (size / 2) - 0.5);
  }
  return as_dtype(reshape(sampled_at(widened(x), pixels, options), join(part(x.shape(), 0, 2), points)), x.dtype());
}

}  // namespace catena::functions
