#pragma once

#include "kernels/backend.hpp"

namespace catena::detail {

struct SelectionKernels {
  static const SelectionKernels* of(const Device& device);

  /// The first `count` columns of what `Backend::argsort` writes, found without sorting the rest.
  Array (*select_first)(const Array& x, std::int64_t count, bool descending);
};

}  // namespace catena::detail
