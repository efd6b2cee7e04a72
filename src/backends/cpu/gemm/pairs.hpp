// Products of bfloat16 on a processor that multiplies pairs of them.
#pragma once

#include "backends/cpu/gemm/packed_matrix.hpp"
#include "backends/cpu/simd/extensions/extensions.hpp"

namespace catena::cpu {

using NarrowMatrix = Matrix<std::uint16_t>;

/// Returns this processor's kernel, or null if widening to float32 is its fastest way.
PairKernel best_pair_kernel();

/// Writes one block of A B to `sums`, whose rows have room for whole vectors of `pair_lanes`.
void sum_by_pairs(PairKernel kernel, const NarrowMatrix& a, const NarrowMatrix& b, const GemmBlock& block,
                  const OutputRows<float>& sums);

}  // namespace catena::cpu
