#pragma once

#include <catena/core/index.hpp>
#include <catena/core/scalar.hpp>
#include <catena/core/shape.hpp>
#include <optional>

// The settings of a built-in function, apart from its operands. A function hands one of these structs, or the `Window`
// of a convolution or pooling, to `Operation::with`, and the ONNX exporter reads it. A new struct must also be listed
// in call_details.hpp and record.cpp, and in `fields_of` in the exporter; the build fails until it is.
namespace catena::detail::attr {

/// The one axis along which softmax, cumsum or concat works.
struct Axis {
  std::int64_t axis;
};

/// The axes that a reduction removes, or their new order after a transposition.
struct Axes {
  Ints axes;
};

/// Consecutive pieces along one axis.
struct Split {
  std::int64_t axis;
  Ints sizes;
};

/// Slices with Python's meaning; entry i of each list belongs to slice i. An open end is the largest or lowest int64.
struct Slices {
  void add(int axis, const Slice& range) {
    axes.push_back(axis);
    starts.push_back(range.start.value_or(range.step > 0 ? 0 : INT64_MAX));
    stops.push_back(range.stop.value_or(range.step > 0 ? INT64_MAX : INT64_MIN));
    steps.push_back(range.step);
  }

  Ints axes;
  Ints starts;
  Ints stops;
  Ints steps;
};

/// Padding with a constant.
struct Padding {
  Ints widths;  // the width before each axis, and then the width after each axis
  Scalar value;
};

/// A lookup along one axis of a table, or a scatter along it.
struct Gather {
  std::int64_t axis;
  std::optional<Scalar> ignored_index;  // this index gathers zeros
};

/// Reads the rows of an array as a table, column by column. The exporter rewrites a gather that does so into this.
struct RowTransposition {
  Ints table_shape;  // {rows, columns, -1}
};

/// A view of a vector, whose shape is that of the result.
struct Strided {
  Ints strides;
  std::int64_t offset;
};

/// The positions of the first elements in a stable order along one axis. The result's shape says how many.
struct Order {
  std::int64_t axis;
  bool is_descending;
};

struct MatrixProduct {
  bool transpose_a;
  bool transpose_b;
};

struct Normalization {
  Ints axes;  // the axes that the statistics are taken over
  Scalar eps;
};

/// The softmax of attention scores under a mask.
struct MaskedSoftmax {
  bool may_see_nothing;  // whether the mask may hide a whole row, whose weights are then zeros
};

}  // namespace catena::detail::attr
