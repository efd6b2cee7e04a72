#pragma once

#include <concepts>
#include <cstdint>
#include <optional>

namespace catena {

/// Python's `start:stop:step`. Negative bounds count from the end, and bounds beyond an axis are clipped.
struct Slice {
  /// The first position.
  std::optional<std::int64_t> start = {};
  /// The position to stop before.
  std::optional<std::int64_t> stop = {};
  /// Not 0; a negative one goes backwards.
  std::int64_t step = 1;
};

/// Inserts an axis of size 1.
struct NewAxis {};
/// Stands for as many whole axes as the other indices leave.
struct Ellipsis {};

/// What goes between the brackets of an array, for one axis.
class Index {
 public:
  /// What it was made from.
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis };

  template <std::integral T>
  Index(T position) noexcept : kind_(Kind::position), position_(static_cast<std::int64_t>(position)) {}
  Index(const Slice& slice) noexcept : kind_(Kind::slice), slice_(slice) {}
  Index(NewAxis /*tag*/) noexcept : kind_(Kind::new_axis) {}
  Index(Ellipsis /*tag*/) noexcept : kind_(Kind::ellipsis) {}

  /// Which of the next two holds, if any.
  Kind kind() const noexcept { return kind_; }
  /// For `Kind::position`.
  std::int64_t position() const noexcept { return position_; }
  /// For `Kind::slice`.
  const Slice& slice() const noexcept { return slice_; }

 private:
  Kind kind_;
  std::int64_t position_ = 0;
  Slice slice_;
};

}  // namespace catena
