#pragma once

#include <catena/functions/sampling.hpp>

namespace catena::functions {

/// Reads x (batch, channels, sizes...) at points, and returns (batch, channels, points). `pixels` has their coordinates
/// along each spatial axis, in pixels, as (batch, 1, points) in the dtype of x.
Variable sampled_at(const Variable& x, VariableSpan pixels, const GridSampleOptions& options);

}  // namespace catena::functions
