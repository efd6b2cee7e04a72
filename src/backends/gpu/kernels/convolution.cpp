// Hands convolutions to the driver's library, if it has one, in the layout that tensor cores want.
#include "kernels/windows/convolution.hpp"

#include <catena/core/warning.hpp>

#include "backends/gpu/gpu_backend.hpp"
#include "base/fail.hpp"
#include "base/first_warning.hpp"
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

Array GpuBackend::convolve(Convolution::Result result, const Window& window, const Array& x, const Array& w,
                           const Array& y) {
  driver_->require_own_process();
  if (!driver_->convolves()) return {};
  const Dtype dtype = (x.defined() ? x : w).dtype();
  const auto small_volume = [&](const Device& device) {
    const Window small{{2, 3, 2}, {1, 2, 1}, {0, 1, 1}, {1, 1, 1}, {3, 6, 4}, {2, 3, 5}};
    const Arrays given{Trials::sample({2, 8, 3, 6, 4}, dtype, device, 0),
                       Trials::sample({16, 8, 2, 3, 2}, dtype, device, 1),
                       Trials::sample({2, 16, 2, 3, 5}, dtype, device, 2)};
    if (!device.is_host()) return Arrays{convolve_in_library(result, small, given[0], given[1], given[2])};
    if (result == Convolution::Result::y) return Arrays{detail::convolution(small, given[0], given[1], {})};
    return Arrays{result == Convolution::Result::x ? detail::convolution_input_grad(small, given[2], given[1])
                                                   : detail::convolution_weight_grad(small, given[0], given[2])};
  };
  const auto passes = [&] {
    return trials_.passes(format("the library's convolution of volumes ({}, pass {})", dtype, static_cast<int>(result)),
                          small_volume);
  };
  Array computed = pads_evenly(window) && (window.ndim() == 2 || (window.ndim() == 3 && passes()))
                       ? convolve_in_library(result, window, x, w, y)
                       : Array();
  if (computed.defined()) return computed;
  ++counters.fallbacks;
  if (is_first_warning(format("declined convolution {}", name()))) {
    warn(
        format("cuDNN has declined a convolution in {} with ksize {}, stride {} and dilation {}, so it runs on {} as a "
               "matrix product, which is slow",
               dtype, window.size, window.stride, window.dilation, name()));
  }
  return {};
}

Array GpuBackend::convolve_in_library(Convolution::Result result, const Window& window, Array x, Array w, Array y) {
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
