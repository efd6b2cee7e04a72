#include "core/pooling.hpp"

#include <catena/functions/pooling.hpp>

#include "functions/common.hpp"
#include "functions/window_options.hpp"

namespace catena::functions {
namespace {

template <class Options>
Window checked_window(std::string_view operation, int ndim, const Variable& x, const Options& options, bool cover_all) {
  check_floating(operation, "x", x.array());
  check_ndim(operation, "x", x.array(), ndim + 2);
  Window window = make_window(operation, ndim, options.ksize, options.stride.empty() ? options.ksize : options.stride,
                              options.pad, 1);
  slide_over(operation, window, x.shape(), cover_all);
  return window;
}

// Once the maxima are chosen, pooling is linear, and it and its gradient are each other's gradients.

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

Variable spread_averages(const Window& window, const Variable& gy);

Variable average(const char* label, const Window& window, const Variable& x) {
  return Operation(label, {&x})
      .record(average_pooling(window, x.array()), retain_nothing,
              [window](BackwardContext& c) { return spread_averages(window, c.grad_output()); });
}

Variable spread_averages(const Window& window, const Variable& gy) {
  return Operation("average_pooling_grad", {&gy})
      .record(average_pooling_grad(window, gy.array()), retain_nothing,
              [window](BackwardContext& c) { return average("average_pooling", window, c.grad_output()); });
}

}  // namespace

Variable max_pooling_2d(const Variable& x, const MaxPoolingOptions& options) {
  constexpr const char* name = "max_pooling_2d";
  Window window = checked_window(name, 2, x, options, options.cover_all);
  for (int axis = 0; axis < window.ndim(); ++axis) {
    if (window.pad[axis] >= window.size[axis]) {
      fail<ValueError>("{}: pad is {} but must be less than ksize, {}", name, window.pad, window.size);
    }
    // cover_all can add a window that holds nothing but padding.
    if ((window.output[axis] - 1) * window.stride[axis] >= window.input[axis] + window.pad[axis]) --window.output[axis];
  }
  Operation operation(name, {&x});
  return record_maxima(operation, window, max_pooling(window, x.array()));
}

Variable average_pooling_2d(const Variable& x, const AveragePoolingOptions& options) {
  constexpr const char* name = "average_pooling_2d";
  return average(name, checked_window(name, 2, x, options, false), x);
}

}  // namespace catena::functions
