#include "functions/nn/window_options.hpp"

#include <algorithm>

#include "array/checks.hpp"
#include "array/layout.hpp"
#include "kernels/windows/window.hpp"

namespace catena::functions {

using namespace detail;

Ints per_axis(std::string_view operation, std::string_view name, const Ints& given, int ndim, std::int64_t lowest) {
  constexpr std::int64_t highest = std::int64_t{1} << 30;  // keeps the arithmetic on sizes from overflowing
  const bool in_range =
      std::ranges::all_of(given, [&](std::int64_t value) { return value >= lowest && value <= highest; });
  if ((given.size() != 1 && given.size() != ndim) || !in_range) {
    fail<ValueError>("{}: {} is {} but must be one number or {}, from {} to {}", operation, name, given, ndim, lowest,
                     highest);
  }
  Ints values = given;
  values.resize(ndim, given[0]);
  return values;
}

Window make_window(std::string_view operation, int ndim, const Ints& size, const Ints& stride, const Ints& pad,
                   const Ints& dilation) {
  return {.size = per_axis(operation, "ksize", size, ndim, 1),
          .stride = per_axis(operation, "stride", stride, ndim, 1),
          .pad = per_axis(operation, "pad", pad, ndim, 0),
          .dilation = per_axis(operation, "dilate", dilation, ndim, 1),
          .input = {},
          .output = {}};
}

std::int64_t count_positions(const Window& window, int axis, std::int64_t size, bool cover_all) {
  const std::int64_t room =
      size + 2 * window.pad[axis] - reach(window, axis) + (cover_all ? window.stride[axis] - 1 : 0);
  return room < 0 || size == 0 ? 0 : room / window.stride[axis] + 1;
}

void slide_over(std::string_view operation, Window& window, const Shape& shape, bool cover_all) {
  window.input = part(shape, 2, shape.ndim());
  window.covers_all = cover_all;
  for (int axis = 0; axis < window.ndim(); ++axis) {
    window.output.push_back(count_positions(window, axis, window.input[axis], cover_all));
    if (window.output[axis] == 0) {
      fail<ShapeError>("{}: x has shape {}, too small for a window of size {} with pad {} and dilation {}", operation,
                       shape, window.size, window.pad, window.dilation);
    }
  }
}

void spread_over(std::string_view operation, Window& window, const Shape& shape, const Ints& outsize, bool cover_all) {
  window.output = part(shape, 2, shape.ndim());
  if (!outsize.empty()) window.input = per_axis(operation, "outsize", outsize, window.ndim(), 1);
  for (int axis = 0; axis < window.ndim(); ++axis) {
    const std::int64_t size = window.output[axis];
    if (outsize.empty()) {
      window.input.push_back(covered(window, axis) - 2 * window.pad[axis] - (cover_all ? window.stride[axis] - 1 : 0));
    }
    const auto fits = [&](bool covering) {
      return count_positions(window, axis, window.input[axis], covering) == size;
    };
    if (size == 0 || window.input[axis] < 1 || (!fits(false) && !fits(true))) {
      fail<ShapeError>(
          "{}: x has shape {}, which no window of size {}, stride {} and pad {} makes of an output size of {}",
          operation, shape, window.size, window.stride, window.pad, window.input[axis]);
    }
  }
}

int spatial_axes(std::string_view operation, std::string_view name, const Array& x) {
  check_min_ndim(operation, name, x, 3);
  return x.ndim() - 2;
}

Window as_one_row(const Window& window) {
  return {join(1, window.size),  join(1, window.stride), join(0, window.pad), join(1, window.dilation),
          join(1, window.input), join(1, window.output), window.groups};
}

}  // namespace catena::functions
