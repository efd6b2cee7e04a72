#pragma once

#include <vector>

#include "kernels/backend.hpp"

namespace catena::detail {

/// Pads an array with copies of its own elements.
struct CopiedBorders {
  struct Axis {
    std::int64_t padded_size() const { return before.size() + size + after.size(); }
    /// The position in the input that a position of the result copies.
    std::int64_t source(std::int64_t position) const {
      const std::int64_t inside = position - before.size();
      if (inside < 0) return before[position];
      return inside < size ? inside : after[inside - size];
    }

    std::int64_t size;
    /// The sources of the two borders.
    Ints before = {};
    Ints after = {};
  };

  std::vector<Axis> axes;
};

/// The results have the order in memory of x and of gy. gy is float32 or float64.
struct PaddingKernels {
  static const PaddingKernels* of(const Device& device);

  Array (*pad)(const CopiedBorders& borders, const Array& x);
  Array (*pad_grad)(const CopiedBorders& borders, const Array& gy);
};

}  // namespace catena::detail
