#include "kernels/layers/resampling.hpp"

#include <catena/core/arithmetic.hpp>
#include <numeric>

#include "array/layout.hpp"
#include "kernels/indexing.hpp"
#include "kernels/launch.hpp"

namespace catena::detail {
namespace {

AxisWeights transposed_weights(const AxisWeights& given) {
  AxisWeights result{given.outputs(), {}, given.sources, given.weights};
  // A counting sort of the terms by their source. `starts` first holds the end of each group, and is filled backwards.
  result.starts.resize(static_cast<int>(given.inputs) + 1, 0);
  std::int64_t* const starts = result.starts.begin();
  for (const std::int64_t source : given.sources) ++starts[source];
  std::partial_sum(starts, result.starts.end(), starts);
  for (std::int64_t output = given.outputs() - 1; output >= 0; --output) {
    for (std::int64_t term = given.starts[output]; term < given.starts[output + 1]; ++term) {
      const std::int64_t place = --starts[given.sources[term]];
      result.sources[place] = output;
      result.weights[place] = given.weights[term];
    }
  }
  return result;
}

// The composite for one axis. It gathers the terms, weighs them and adds them up.
[[gnu::cold]] Array resample_axis(const AxisWeights& matrix, const Array& x, int axis) {
  const auto to_array = [&](const auto& list) {
    return make_array(std::vector(list.begin(), list.end())).to(x.device());
  };
  std::vector<std::int64_t> outputs;
  for (std::int64_t i = 0; i < matrix.outputs(); ++i) outputs.resize(static_cast<std::size_t>(matrix.starts[i + 1]), i);
  Shape along_axis{matrix.sources.size()};
  along_axis.resize(x.ndim() - axis, 1);
  const Array terms =
      x.take(to_array(matrix.sources), axis) * to_array(matrix.weights).astype(x.dtype()).reshape(along_axis);
  Shape shape = x.shape();
  shape[axis] = matrix.outputs();
  Array y = zeros(shape, x.dtype(), x.device());
  const Array targets = to_array(outputs);
  scatter(slice_lookup("resample", shape, axis, targets), y, targets, terms, true);
  return y;
}

}  // namespace

Resampling Resampling::of_windows(const Window& window, double divisor) {
  Resampling result{{}, divisor};
  result.axes.reserve(static_cast<std::size_t>(window.ndim()));
  for (int axis = 0; axis < window.ndim(); ++axis) {
    AxisWeights& matrix = result.axes.emplace_back(AxisWeights{window.input[axis]});
    for (std::int64_t output = 0; output < window.output[axis]; ++output) {
      const std::int64_t origin = output * window.stride[axis] - window.pad[axis];
      const std::int64_t end = std::min(origin + window.size[axis], matrix.inputs);
      for (std::int64_t source = std::max<std::int64_t>(origin, 0); source < end; ++source) matrix.add_term(source, 1);
      matrix.end_output();
    }
  }
  return result;
}

Resampling Resampling::adjoint() const {
  Resampling result{{}, divisor};
  result.axes.reserve(axes.size());
  for (const AxisWeights& matrix : axes) result.axes.push_back(transposed_weights(matrix));
  return result;
}

Array resample(const Resampling& resampling, const Array& x) {
  Array y = launch<&ResamplingKernels::resample>("resample", x.device(), resampling, x);
  if (y.defined()) return y;
  y = x;
  for (int axis = 2; const AxisWeights& matrix : resampling.axes) y = resample_axis(matrix, y, axis++);
  return y / resampling.divisor;
}

}  // namespace catena::detail
