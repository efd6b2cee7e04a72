#pragma once

#include "kernels/backend.hpp"

namespace catena::cpu {

/// `Backend::matmul` for 16-bit floats. It sums in float32, and widens no more than a block of an operand at a time.
void narrow_matmul(const Array& a, const Array& b, const Array& out, const detail::MatmulOptions& options);

}  // namespace catena::cpu
