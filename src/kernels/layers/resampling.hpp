#pragma once

#include <vector>

#include "kernels/backend.hpp"

// Resampling makes each output pixel a weighted sum of input pixels, with weights that factor by axis. Resizing,
// average pooling, unpooling and their gradients are all of this kind.
namespace catena::detail {

/// A sparse matrix from the positions of one input axis to those of the output, in compressed rows. Output i is the sum
/// of `weights[k] * input[sources[k]]` for k from `starts[i]` up to `starts[i + 1]`. Those sources ascend.
struct AxisWeights {
  void add_term(std::int64_t source, double weight) {
    sources.push_back(source);
    weights.push_back(weight);
  }
  void end_output() { starts.push_back(sources.size()); }
  std::int64_t outputs() const { return starts.size() - 1; }

  using Positions = SmallVector<std::int64_t, 32>;

  std::int64_t inputs;
  Positions starts = {0};
  Positions sources = {};
  SmallVector<double, 32> weights = {};
};

struct Resampling {
  /// Sums each window. The padding adds nothing.
  static Resampling of_windows(const Window& window, double divisor);
  /// The transposed map, which gives the gradient.
  Resampling adjoint() const;

  /// One for each axis after the batch and channel axes.
  std::vector<AxisWeights> axes;
  /// The sums are divided by this.
  double divisor = 1;
};

/// x must be float32 or float64. The result is channels-last if x is, and otherwise contiguous.
Array resample(const Resampling& resampling, const Array& x);

struct ResamplingKernels {
  static const ResamplingKernels* of(const Device& device);

  Array (*resample)(const Resampling& resampling, const Array& x);
};

}  // namespace catena::detail
