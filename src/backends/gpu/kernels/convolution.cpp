// Hands convolutions to the driver's library, if it has one, in the layout that tensor cores want.
#include "kernels/windows/convolution.hpp"

#include "backends/gpu/gpu_backend.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/windows/window.hpp"

namespace catena::gpu {
namespace {

// Libraries pad both sides equally, so they cannot compute a last window that reaches beyond the padding.
bool pads_evenly(const Window& window) {
  for (int axis = 0; axis < window.ndim(); ++axis) {
    if (covered(window, axis) > window.input[axis] + 2 * window.pad[axis]) return false;
  }
  return true;
}

// A view with an offset is copied, because libraries need more alignment than it may have.
Array packed_channels_last(const Array& x) {
  const Array ordered = in_order(x, channels_last_order(x.ndim()));
  return body_of(ordered).offset == 0 ? ordered : copy_like(ordered);
}

}  // namespace

Array GpuBackend::convolve(Convolution::Result result, const Window& window, Array x, Array w, Array y) {
  driver_->require_own_process();
  if (window.ndim() != 2 || !pads_evenly(window) || !driver_->convolves()) return {};
  for (Array* given : {&x, &w, &y}) {
    if (given->defined()) *given = packed_channels_last(*given);
  }
  Array computed;
  if (result == Convolution::Result::y) {
    computed = y = allocate_channels_last(x, w.shape()[0], window.output);
  } else if (result == Convolution::Result::x) {
    computed = x = allocate_channels_last(y, w.shape()[1] * window.groups, window.input);
  } else {
    const Shape shape = join({y.shape()[1], x.shape()[1] / window.groups}, window.size);
    computed = w = allocate_in_order(shape, channels_last_order(shape.ndim()), x.dtype(), x.device());
  }
  bool is_done = false;
  Ledger::enter(*driver_, "library: convolution", x.nbytes() + w.nbytes() + y.nbytes(),
                [&] { is_done = driver_->convolve({result, window, x, w, y}); });
  if (!is_done) return {};
  ++counters.library_calls;
  return computed;
}

Array GpuBackend::convolution(const Window& window, const Array& x, const Array& w, const Array& b) {
  Array y = convolve(Convolution::Result::y, window, x, w, {});
  if (y.defined() && b.defined()) add_to_channels(y, b);
  return y;
}

Array GpuBackend::convolution_input_grad(const Window& window, const Array& gy, const Array& w) {
  return convolve(Convolution::Result::x, window, {}, w, gy);
}

Array GpuBackend::convolution_weight_grad(const Window& window, const Array& x, const Array& gy) {
  return convolve(Convolution::Result::w, window, x, {}, gy);
}

}  // namespace catena::gpu
