#pragma once

#include <catena/distributions/detail/parametric.hpp>

#include "functions/elementwise.hpp"

// What the files of the distributions share.
namespace catena::distributions {

/// Raises a ValueError unless the parameter lies in its range. A GPU may do so at the next wait.
void check_range(const char* distribution, const char* name, const Variable& values, detail::Range range);

/// `share * x`, where a share of 0 gives 0 even if x is infinite.
inline Expr weighted_term(F::E share, F::E x) { return where((share == 0) & (abs(x) == F::infinity), 0, share * x); }

}  // namespace catena::distributions
