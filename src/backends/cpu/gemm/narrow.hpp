#pragma once

#include "backends/cpu/simd/extensions/extensions.hpp"
#include "kernels/backend.hpp"

namespace catena::cpu {

/// `Backend::matmul` for 16-bit floats. It converts them block by block, and adds in float32. bfloat16 goes through
/// `pair_kernel` unless that is null.
void narrow_matmul(const Array& a, const Array& b, const Array& out, const detail::MatmulOptions& options,
                   PairKernel pair_kernel);

}  // namespace catena::cpu
