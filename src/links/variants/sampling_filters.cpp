// The initializers that make a convolution interpolate.
#include <catena/links/initializers.hpp>

#include "functions/common.hpp"

namespace catena::initializers {
namespace {

void fill_with_tents(const char* name, const Array& weights, bool averages) {
  const Shape& shape = weights.shape();
  if (shape.ndim() < 3 || (shape[1] != shape[0] && shape[1] != 1))
    detail::fail<ShapeError>("{}: the weights have shape {} but must be (channels, channels or 1, sizes...)", name,
                             shape);
  Array filter = ones({}, Dtype::float64);
  for (const std::int64_t size : detail::part(shape, 2, shape.ndim())) {
    const double reach = std::ceil(static_cast<double>(size) / 2);
    const Array distances =
        map(F::Formula::absolute, {arange(size, Dtype::float64) - static_cast<double>(size - 1) / 2});
    filter = filter[{Ellipsis{}, NewAxis{}}] * ((1 - distances / reach) / (averages ? reach : 1));
  }
  weights.fill(0);
  for (std::int64_t channel = 0; channel < shape[0]; ++channel)
    weights[{channel, shape[1] == 1 ? 0 : channel}] = filter;
}

}  // namespace

UpsamplingDeconvFilter::UpsamplingDeconvFilter(std::optional<Dtype> dtype)
    : Initializer([](const Array& weights) { fill_with_tents("UpsamplingDeconvFilter", weights, false); }, dtype) {}

DownsamplingConvFilter::DownsamplingConvFilter(std::optional<Dtype> dtype)
    : Initializer([](const Array& weights) { fill_with_tents("DownsamplingConvFilter", weights, true); }, dtype) {}

}  // namespace catena::initializers
