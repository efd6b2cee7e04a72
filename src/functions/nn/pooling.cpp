#include "kernels/windows/pooling.hpp"

#include <catena/functions/pooling.hpp>

#include "functions/common.hpp"
#include "functions/nn/resampled.hpp"
#include "functions/nn/window_options.hpp"
#include "functions/nn/windows.hpp"

namespace catena::functions {
namespace {

template <class Options>
Window pooling_window(std::string_view operation, int ndim, const Variable& x, const Options& options) {
  check_floating(operation, "x", x.array());
  check_ndim(operation, "x", x.array(), ndim + 2);
  return make_window(operation, ndim, options.ksize, options.stride.empty() ? options.ksize : options.stride,
                     options.pad, 1);
}

void check_padding_is_narrow(std::string_view operation, const Window& window) {
  for (int axis = 0; axis < window.ndim(); ++axis) {
    if (window.pad[axis] >= window.size[axis]) {
      fail<ValueError>("{}: pad is {} but must be less than ksize, {}", operation, window.pad, window.size);
    }
  }
}

// Once the maxima are chosen, max pooling is linear. So it and `spread_maxima` are each other's gradients.

Variable spread_maxima(const Window& window, const Variable& gy, const Array& taps);

Variable record_maxima(Operation& operation, const Window& window, Pooled pooled) {
  return operation.record(std::move(pooled.values), retain_nothing,
                          [window, taps = std::move(pooled.taps)](BackwardContext& c) {
                            return spread_maxima(window, c.grad_output(), taps);
                          });
}

Variable spread_maxima(const Window& window, const Variable& gy, const Array& taps) {
  return Operation("max_pooling_grad", {&gy})
      .record(max_pooling_grad(window, gy.array(), taps), retain_nothing, [window, taps](BackwardContext& c) {
        const Variable& x = c.grad_output();
        Operation operation("max_pooling", {&x});
        return record_maxima(operation, window, {take_taps(window, x.array(), taps), taps});
      });
}

// A Resampling lists the taps of every window along the last axis, and of every window over the other axes together.
// Those lists must stay short.
bool can_resample_by(const Window& window, const Variable& x) {
  constexpr double most_taps = 1 << 24;
  double outer = 1;
  for (int axis = 0; axis < window.ndim() - 1; ++axis)
    outer *=
        static_cast<double>(window.size[axis]) * static_cast<double>(std::max(window.output[axis], window.input[axis]));
  const std::int64_t inner = window.size[-1] * window.output[-1] + window.input[-1];
  return can_resample(x) && std::max(outer, static_cast<double>(inner)) < most_taps;
}

Variable spread_averages(const Window& window, const Variable& gy);

Variable pool_averages(const char* label, const Window& window, const Variable& x) {
  if (can_resample_by(window, x)) {
    const auto means =
        std::make_shared<Resampling>(Resampling::of_windows(window, static_cast<double>(product(window.size))));
    return as_dtype(resampled(label, widened(x), means), x.dtype());
  }
  return Operation(label, {&x})
      .as("average_pooling")
      .with<Window>(window)
      .record(average_pooling(window, x.array()), retain_nothing,
              [window](BackwardContext& c) { return spread_averages(window, c.grad_output()); });
}

Variable spread_averages(const Window& window, const Variable& gy) {
  return Operation("average_pooling_grad", {&gy})
      .record(average_pooling_grad(window, gy.array()), retain_nothing,
              [window](BackwardContext& c) { return pool_averages("average_pooling", window, c.grad_output()); });
}

Variable max_pooling_as(const char* label, int ndim, const Variable& x, const MaxPoolingOptions& options) {
  Window window = pooling_window(label, ndim, x, options);
  slide_over(label, window, x.shape(), options.cover_all);
  check_padding_is_narrow(label, window);
  for (int axis = 0; axis < ndim; ++axis) {
    // cover_all can add a window that holds nothing but padding.
    if ((window.output[axis] - 1) * window.stride[axis] >= window.input[axis] + window.pad[axis]) --window.output[axis];
  }
  Array taps;
  const auto pool = [&](const Window& over, const Variable& images) {
    Operation operation(label, {&images});
    operation.as("max_pooling").with<Window>(over);
    Pooled pooled = max_pooling(over, images.array());
    taps = pooled.taps;
    return record_maxima(operation, over, std::move(pooled));
  };
  Variable y = ndim == 1 ? squeeze(pool(as_one_row(window), expand_dims(x, 2)), 2) : pool(window, x);
  if (options.return_indices != nullptr) {
    *options.return_indices = Operation("return_indices", {&x}).constant(taps.astype(Dtype::int64).reshape(y.shape()));
  }
  return y;
}

Variable average_pooling_as(const char* label, int ndim, const Variable& x, const AveragePoolingOptions& options) {
  Window window = pooling_window(label, ndim, x, options);
  slide_over(label, window, x.shape(), false);
  if (options.count_include_pad) return pool_averages(label, window, x);
  check_padding_is_narrow(label, window);
  const Variable y = pool_averages(label, window, widened(x));
  return as_dtype(y / average_pooling(window, ones(join({1, 1}, window.input), y.dtype(), y.device())), x.dtype());
}

Variable unpooling_as(const char* label, int ndim, const Variable& x, const UnpoolingOptions& options) {
  Window window = pooling_window(label, ndim, x, options);
  spread_over(label, window, x.shape(), options.outsize, options.cover_all);
  if (can_resample_by(window, x)) {
    const auto spread = std::make_shared<Resampling>(Resampling::of_windows(window, 1).adjoint());
    return as_dtype(resampled(label, widened(x), spread), x.dtype());
  }
  const Ints leading = part(x.shape(), 0, 2);
  const Variable points = reshape(x, join(join(leading, ones_list(ndim)), window.output));
  return folded(label, window, broadcast_to(points, join(join(leading, window.size), window.output)));
}

}  // namespace

Variable max_pooling_1d(const Variable& x, const MaxPoolingOptions& options) {
  return max_pooling_as("max_pooling_1d", 1, x, options);
}

Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options) {
  return max_pooling_as("max_pooling_2d", 2, x, options);
}

Variable max_pooling_3d(const Variable& x, const MaxPoolingOptions& options) {
  return max_pooling_as("max_pooling_3d", 3, x, options);
}

Variable max_pooling_nd(const Variable& x, const MaxPoolingOptions& options) {
  return max_pooling_as("max_pooling_nd", spatial_axes("max_pooling_nd", "x", x.array()), x, options);
}

Variable average_pooling_1d(const Variable& x, const AveragePoolingOptions& options) {
  return average_pooling_as("average_pooling_1d", 1, x, options);
}

Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options) {
  return average_pooling_as("average_pooling_2d", 2, x, options);
}

Variable average_pooling_3d(const Variable& x, const AveragePoolingOptions& options) {
  return average_pooling_as("average_pooling_3d", 3, x, options);
}

Variable average_pooling_nd(const Variable& x, const AveragePoolingOptions& options) {
  return average_pooling_as("average_pooling_nd", spatial_axes("average_pooling_nd", "x", x.array()), x, options);
}

Variable unpooling_1d(const Variable& x, const UnpoolingOptions& options) {
  return unpooling_as("unpooling_1d", 1, x, options);
}

Variable unpooling_2d(const Variable& x, const UnpoolingOptions& options) {
  return unpooling_as("unpooling_2d", 2, x, options);
}

Variable unpooling_3d(const Variable& x, const UnpoolingOptions& options) {
  return unpooling_as("unpooling_3d", 3, x, options);
}

Variable unpooling_nd(const Variable& x, const UnpoolingOptions& options) {
  return unpooling_as("unpooling_nd", spatial_axes("unpooling_nd", "x", x.array()), x, options);
}

}  // namespace catena::functions
