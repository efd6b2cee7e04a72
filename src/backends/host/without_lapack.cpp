#ifndef CATENA_WITH_LINALG
#include <catena/core/error.hpp>

#include "kernels/layers/decompositions.hpp"

const catena::detail::DecompositionKernels* catena::detail::DecompositionKernels::of(const Device& /*device*/) {
  throw DeviceError("this Catena was built without linear algebra; it needs CATENA_LINALG");
}
#endif
