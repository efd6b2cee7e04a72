#pragma once

#include "backends/cpu/simd/layers/reduce_kernels.hpp"

namespace catena::cpu {

/// `Backend::reduce` for the operations of Fold. Integers have no product.
void fold_axes(Fold fold, const Array& x, const Ints& axes, const Array& out);
/// `Backend::reduce` for argmax. The first of equal maxima wins, and a NaN beats any number.
void find_maxima(const Array& x, const Ints& axes, const Array& out);

}  // namespace catena::cpu
