#pragma once

#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {

/// A sliding window on one input, with an entry in each list for each spatial axis.
struct Geometry {
  std::int64_t reach(int axis) const { return dilations[axis] * (kernel[axis] - 1) + 1; }
  /// The position in the input of one tap of one window, which may lie in the padding or beyond it.
  std::int64_t source(int axis, std::int64_t window, std::int64_t tap) const {
    return window * strides[axis] + tap * dilations[axis] - before[axis];
  }
  /// The row-major position in the input of each tap of each window, as int64 (taps, windows). Outside it is -1.
  Array positions(const Device& device) const;

  Ints input;
  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints before = {};
  Ints after = {};
  Ints output = {};
};

/// The attributes that convolutions and poolings share.
struct WindowAttributes {
  enum class AutoPad : std::uint8_t { not_set, valid, same_upper, same_lower };

  explicit WindowAttributes(Attributes& a);

  /// Returns the window with its lists filled in and its explicit padding, but without an output. `kernel_sizes` are
  /// those of the weights, if there are any.
  Geometry unplaced(const Ints& input, const std::optional<Ints>& kernel_sizes) const;
  /// Also works out the automatic padding and the output.
  Geometry slid_over(const Ints& input, const std::optional<Ints>& kernel_sizes = {}, bool rounds_up = false) const;
  bool keeps_size() const { return auto_pad == AutoPad::same_upper || auto_pad == AutoPad::same_lower; }

  Ints kernel;
  Ints strides;
  Ints dilations;
  Ints pads;
  AutoPad auto_pad;
};

/// The sizes of x after its batch and channel axes. It must have at least one.
Ints spatial_sizes(const Variable& x);

/// Conv, for the operators that are built on it.
Variable convolved(const Variable& x, const Variable& W, const Variable& b, const WindowAttributes& window,
                   std::int64_t groups);

}  // namespace catena::detail::importer
