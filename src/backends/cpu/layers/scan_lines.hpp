#pragma once

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"

namespace catena::cpu {

/// One task of a scan: a few lines of a dense array, each of `size` elements that lie `step` apart. Each step of a scan
/// waits for the one before it, so a task advances several lines together. They are neighbouring columns, or else rows.
struct ScanLines {
  static constexpr std::int64_t max_columns = 1024;
  static constexpr std::int64_t max_rows = 4;

  /// Calls `body(lines)` on the threads, for a scan of x along `axis`. `cost` is the work for one element.
  template <class Body>
  static void for_each(const Array& x, int axis, std::int64_t cost, const Body& body) {
    const std::int64_t size = x.shape()[axis];
    const std::int64_t inner = size == 1 ? x.size() : x.strides()[axis];
    const std::int64_t outer = x.size() / (size * inner);
    if (inner == 1) {
      parallel_each(divide_up(outer, max_rows), cost * size * max_rows, [&](std::int64_t task) {
        const std::int64_t row = task * max_rows;
        body(ScanLines{row * size, std::min(max_rows, outer - row), size, size, 1});
      });
      return;
    }
    const std::int64_t width = even_block(inner, std::clamp<std::int64_t>(outer * inner / 4, 64, max_columns - 16), 16);
    const std::int64_t strips = divide_up(inner, width);
    parallel_each(outer * strips, cost * size * width, [&](std::int64_t task) {
      const std::int64_t column = task % strips * width;
      body(ScanLines{task / strips * size * inner + column, std::min(width, inner - column), 1, size, inner});
    });
  }

  /// The same lines, from their ends.
  ScanLines reversed() const { return {offset + (size - 1) * step, count, line_step, size, -step}; }

  /// Calls `advance(state, offset)` for each element, in order along its line. Each line has a state, which starts as
  /// `initial(line)`.
  template <class Initial, class Advance>
  [[gnu::always_inline]] void run(const Initial& initial, const Advance& advance) const {
    using State = decltype(initial(0));
    if (line_step == 1) {
      State states[max_columns];
      for (std::int64_t line = 0; line < count; ++line) states[line] = initial(line);
      for (std::int64_t i = 0, at = offset; i < size; ++i, at += step) {
        for (std::int64_t line = 0; line < count; ++line) advance(states[line], at + line);
      }
    } else if (count == max_rows) {
      State states[] = {initial(0), initial(1), initial(2), initial(3)};
      for (std::int64_t i = 0, at = offset; i < size; ++i, at += step) {
#pragma GCC unroll 4
        for (std::int64_t line = 0; line < max_rows; ++line) advance(states[line], at + line * line_step);
      }
    } else {
      for (std::int64_t line = 0; line < count; ++line) {
        State state = initial(line);
        for (std::int64_t i = 0; i < size; ++i) advance(state, offset + line * line_step + i * step);
      }
    }
  }

  std::int64_t offset;  // of the first element
  std::int64_t count;
  std::int64_t line_step;
  std::int64_t size;
  std::int64_t step;
};

}  // namespace catena::cpu
