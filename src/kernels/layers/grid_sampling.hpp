#pragma once

#include <utility>

#include "kernels/backend.hpp"

namespace catena::detail {

/// The passes of `spatial_transformer_sampler`, in float32 or float64. They go point by point, which suits small
/// arrays.
struct GridKernels {
  static const GridKernels* of(const Device& device);

  Array (*sample_grid)(const Array& x, const Array& grid);
  /// Returns the gradients of x and of the grid.
  std::pair<Array, Array> (*sample_grid_grad)(const Array& x, const Array& grid, const Array& gy);
};

}  // namespace catena::detail
