#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

struct ProductKernels {
  static const ProductKernels* of(const Device& device);

  /// The running products along the middle one of three axes, or only the last of them. No partial product overflows.
  Array (*running_products)(const Array& x, bool only_last);
  /// The gradient of x, given either result as y.
  Array (*running_products_grad)(const Array& x, const Array& y, const Array& gy);
};

}  // namespace catena::detail
