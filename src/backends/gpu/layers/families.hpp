// The GPU's members of the families in kernels/layers. Each family's `of` chooses between one of these and the CPU's.
#pragma once

#include "kernels/layers/attention.hpp"
#include "kernels/layers/noise.hpp"
#include "kernels/layers/normalization.hpp"
#include "kernels/layers/quantized.hpp"
#include "kernels/layers/selection.hpp"
#include "kernels/layers/softmax.hpp"

namespace catena::gpu {

extern const detail::AttentionKernels attention_kernels;
extern const detail::NoiseKernels noise_kernels;
extern const detail::NormalizationKernels normalization_kernels;
extern const detail::QuantizedKernels quantized_kernels;
extern const detail::SelectionKernels selection_kernels;
extern const detail::SoftmaxKernels softmax_kernels;

}  // namespace catena::gpu
