#pragma once

#include <memory>

#include "functions/fused.hpp"
#include "kernels/layers/resampling.hpp"

namespace catena::functions {

/// Whether `resampled` is the way to resample x. If not, the caller composes its result from other operations.
inline bool can_resample(const Variable& x) {
  return may_fuse_layers() && is_floating(x.dtype()) && has_kernels<ResamplingKernels>(x);
}

/// Differentiable `resample`, for float32 or float64. It is linear, so its gradient is a resampling too.
inline Variable resampled(const char* label, const Variable& x, std::shared_ptr<const Resampling> resampling) {
  Operation operation(label, {&x});
  Array y = resample(*resampling, x.array());
  return operation.record(std::move(y), retain_nothing, [resampling = std::move(resampling)](BackwardContext& c) {
    return resampled("resample", c.grad_output(), std::make_shared<Resampling>(resampling->adjoint()));
  });
}

}  // namespace catena::functions
