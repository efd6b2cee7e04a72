#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/merged_axes.hpp"

namespace catena::cpu {

/// A rectangle of elements of one array. Steps are in elements.
struct Patch {
  std::byte* data;
  std::int64_t row_step;
  std::int64_t column_step;
};

/// Walks several arrays together; all must broadcast to the shape of the first. Axes that are contiguous with each
/// other are merged. The innermost axis then gives the columns and the next one the rows, and these are cut into
/// rectangles.
class StridedLoop {
 public:
  explicit StridedLoop(std::span<const Array* const> arrays) : count_(arrays.size()), axes_(arrays, 2) {
    for (std::size_t i = 0; i < count_; ++i) {
      origins_[i] = host_bytes(*arrays[i]);
      itemsizes_[i] = itemsize(arrays[i]->dtype());
    }
    // Tiny rectangles would cost more to visit than to work on, so a longer axis then gives the rows.
    for (std::size_t axis = 2; axis < axes_.ndim && rows() * columns() < 64; ++axis) {
      if (axes_.sizes[axis] > rows()) take_as_rows(axis);
    }
  }

  std::int64_t columns() const noexcept { return axes_.sizes[0]; }
  std::int64_t rows() const noexcept { return axes_.sizes[1]; }
  std::int64_t column_step(std::size_t array) const noexcept { return axes_.steps[0][array]; }
  std::int64_t row_step(std::size_t array) const noexcept { return axes_.steps[1][array]; }
  /// Prepares a transposing copy. If the array with this index is strided along the columns but contiguous along
  /// another axis, the loop takes that axis as its rows and this returns true.
  bool try_transposed_tiles(std::size_t array) {
    if (std::abs(axes_.steps[0][array]) <= 2) return false;
    for (std::size_t axis = 1; axis < axes_.ndim; ++axis) {
      if (axes_.steps[axis][array] != 1) continue;
      take_as_rows(axis);
      return true;
    }
    return false;
  }

  /// Calls `run` with rectangles of up to `capacity` elements that are as wide as possible.
  template <class MakeBody>
  void run_in_rows(std::int64_t capacity, const MakeBody& make_body, std::int64_t cost = 1) const {
    const std::int64_t width = even_block(columns(), capacity, 64);
    run(even_block(rows(), capacity / width), width, make_body, cost);
  }

  /// Divides rectangles of up to `height` by `width` among the threads. Each task calls `make_body()` once, and then
  /// `body(patches, rows, columns)` for each of its rectangles, with a patch for each array. `cost` is the work for one
  /// element, in the thread pool's simple operations.
  template <class MakeBody>
  void run(std::int64_t height, std::int64_t width, const MakeBody& make_body, std::int64_t cost = 1) const {
    Position counts = axes_.sizes;
    counts[0] = divide_up(columns(), width);
    counts[1] = divide_up(rows(), height);
    std::int64_t tiles = 1;
    for (std::size_t axis = 0; axis < axes_.ndim; ++axis) tiles *= counts[axis];

    parallel_for(tiles, height * width * cost, [&](std::int64_t first, std::int64_t last) {
      auto body = make_body();
      Position at{};
      for (std::int64_t rest = first, axis = 0; rest > 0; rest /= counts[static_cast<std::size_t>(axis++)]) {
        at[static_cast<std::size_t>(axis)] = rest % counts[static_cast<std::size_t>(axis)];
      }
      std::array<Patch, max_operands> patches;
      for (std::int64_t tile = first; tile < last; ++tile) {
        const std::int64_t column = at[0] * width;
        const std::int64_t row = at[1] * height;
        for (std::size_t i = 0; i < count_; ++i) {
          std::int64_t offset = column * axes_.steps[0][i] + row * axes_.steps[1][i];
          for (std::size_t axis = 2; axis < axes_.ndim; ++axis) offset += at[axis] * axes_.steps[axis][i];
          patches[i] = {origins_[i] + offset * itemsizes_[i], axes_.steps[1][i], axes_.steps[0][i]};
        }
        body(patches.data(), std::min(height, rows() - row), std::min(width, columns() - column));
        for (std::size_t axis = 0; axis < axes_.ndim && ++at[axis] == counts[axis]; ++axis) at[axis] = 0;
      }
    });
  }

 private:
  using Position = std::array<std::int64_t, max_ndim>;
  using Steps = std::array<std::int64_t, max_operands>;

  void take_as_rows(std::size_t axis) {
    std::swap(axes_.sizes[1], axes_.sizes[axis]);
    for (std::size_t i = 0; i < count_; ++i) std::swap(axes_.steps[1][i], axes_.steps[axis][i]);
  }

  std::size_t count_;
  MergedAxes axes_;
  std::array<std::byte*, max_operands> origins_;
  Steps itemsizes_;
};

}  // namespace catena::cpu
