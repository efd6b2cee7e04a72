#pragma once

#include <catena/autograd/variable.hpp>

namespace catena::functions {

/// In training, zeroes each element with probability `ratio` and scales the others up. Otherwise it returns x.
Variable dropout(const Variable& x, double ratio = 0.5);

}  // namespace catena::functions
