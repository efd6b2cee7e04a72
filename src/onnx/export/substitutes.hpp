#pragma once

#include "formula/tape.hpp"

namespace catena::detail::exporter {

/// Returns the formula to export in place of a primitive, or null if the primitive's own operator will
/// do. `dtype` is float32 or float64. Where the formula uses that same primitive, it means the plain operator, computed
/// in float32 if ONNX Runtime has no other kernel for it.
const Tape* substitute_for(Formula primitive, Dtype dtype);

}  // namespace catena::detail::exporter
