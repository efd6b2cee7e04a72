#include "onnx/import/operators/windows.hpp"

namespace catena::detail::importer {

Array Geometry::positions(const Device& device) const {
  const int axes = input.size();
  Variable flat = zeros({}, Dtype::int64);
  Variable is_outside = zeros({}, Dtype::bool_);
  for (int axis = 0; axis < axes; ++axis) {
    const Variable sources = along(arange(kernel[axis]) * dilations[axis], axis, 2 * axes) +
                             along(arange(output[axis]) * strides[axis] - before[axis], axes + axis, 2 * axes);
    flat = flat * input[axis] + sources;
    is_outside = is_outside | (sources < 0) | (sources >= input[axis]);
  }
  return F::where(is_outside, -1, flat).array().reshape({product(kernel), product(output)}).to(device);
}

WindowAttributes::WindowAttributes(Attributes& a)
    : kernel(a.sizes("kernel_shape", 1)),
      strides(a.sizes("strides", 1)),
      dilations(a.sizes("dilations", 1)),
      pads(a.sizes("pads", 0)),
      auto_pad(static_cast<AutoPad>(a.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}))) {}

Geometry WindowAttributes::unplaced(const Ints& input, const std::optional<Ints>& kernel_sizes) const {
  const int axes = input.size();
  const auto filled_in = [&](const char* name, Ints list, int count, std::int64_t usual) {
    if (list.empty()) list.resize(count, usual);
    check_count(name, list.size(), count);
    return list;
  };
  Geometry window{input, kernel_sizes.value_or(kernel), filled_in("strides", strides, axes, 1),
                  filled_in("dilations", dilations, axes, 1)};
  check_count("the kernel's shape", window.kernel.size(), axes);
  const auto is_usable = [](std::int64_t size) { return size >= 1 && size <= 1 << 30; };
  if ((!kernel.empty() && kernel != window.kernel) || !std::ranges::all_of(window.kernel, is_usable) ||
      !std::ranges::all_of(input, is_usable))
    fail<ShapeError>("a window of {}, with kernel_shape {}, does not suit an input of {}", window.kernel, kernel,
                     input);
  const Ints widths = filled_in("pads", auto_pad == AutoPad::not_set ? pads : Ints(), 2 * axes, 0);
  window.before = part(widths, 0, axes);
  window.after = part(widths, axes, 2 * axes);
  return window;
}

Geometry WindowAttributes::slid_over(const Ints& input, const std::optional<Ints>& kernel_sizes, bool rounds_up) const {
  Geometry window = unplaced(input, kernel_sizes);
  for (int axis = 0; axis < input.size(); ++axis) {
    const std::int64_t stride = window.strides[axis];
    if (keeps_size()) {
      const std::int64_t total =
          std::max<std::int64_t>((divide_up(input[axis], stride) - 1) * stride + window.reach(axis) - input[axis], 0);
      window.before[axis] = auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2;
      window.after[axis] = total - window.before[axis];
    }
    const bool adds_window = rounds_up && auto_pad == AutoPad::not_set;
    const std::int64_t room =
        input[axis] + window.before[axis] + window.after[axis] - window.reach(axis) + (adds_window ? stride - 1 : 0);
    if (room < 0) fail<ShapeError>("an input of {} is too small for a window of {}", input, window.kernel);
    // Rounding up adds no window that starts beyond the input.
    const bool is_beyond = adds_window && window.source(axis, room / stride, 0) >= input[axis];
    window.output.push_back(room / stride + (is_beyond ? 0 : 1));
  }
  return window;
}

Ints spatial_sizes(const Variable& x) {
  check_min_ndim("the operator", "an input", x.array(), 3);
  return F::sizes_from(x, 2);
}

}  // namespace catena::detail::importer
