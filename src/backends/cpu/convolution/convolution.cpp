// The entry points of convolution and its gradients. Each runs the strategy that plan.hpp chooses, and falls back to
// the direct one if values that are not finite rule it out. An undefined result makes the caller use the composite.
#include "backends/cpu/convolution/strategies.hpp"
#include "backends/cpu/runtime/slabs.hpp"
#include "base/thread_context.hpp"
#include "kernels/elementwise.hpp"
#include "kernels/matmul.hpp"
#include "kernels/reduction.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

Slabs slabs_of(const Window& window, const Array& images, std::int64_t inputs, std::int64_t outputs) {
  const std::int64_t batch = images.shape()[0];
  return {batch, batch * std::max(inputs * product(window.input), outputs * product(window.output)),
          inputs / window.groups * outputs * product(window.size)};
}

// Returns the weights as (groups, outputs, inputs, height, width).
Array by_group(const Window& window, const Array& w) {
  return w.reshape(join({window.groups, w.shape()[0] / window.groups}, part(w.shape(), 1, 4)));
}

Array with_channels_last(const Array& images) { return in_order(images, channels_last_order(4)); }

ConvolutionStrategy strategy_for(ConvolutionPass pass, const Window& window, const Array& x, const Array& y) {
  return plan_convolution(pass, window, x.shape(), y.shape(), !thread_context.modes.exact_convolutions);
}

// Returns a view of the pixels (row + i * stride, column + j * stride).
Array phase_of(const Window& window, const Array& images, std::int64_t row, std::int64_t column) {
  return images.slice(2, {row, {}, window.stride[0]}).slice(3, {column, {}, window.stride[1]});
}

// Returns the images as a matrix with a row for each pixel and a column for each channel.
Array pixel_rows(const Array& images) { return images.transpose({0, 2, 3, 1}).reshape({-1, images.shape()[1]}); }

}  // namespace

void convolve_into(const Window& window, const Array& x, const Array& w, const Array& bias, const Array& y) {
  if (window.ndim() > 2) {
    convolve_volumes(window, x, w, bias, y);
    return;
  }
  const ConvolutionStrategy strategy = strategy_for(ConvolutionPass::forward, window, x, y);
  if (strategy == ConvolutionStrategy::pointwise) {
    matmul_into(pixel_rows(y), pixel_rows(phase_of(window, x, 0, 0)), w.reshape({w.shape()[0], -1}),
                {.bias = bias.defined() ? &bias : nullptr, .transpose_b = true});
    return;
  }
  const Array weights = by_group(window, w);
  // The depthwise kernel skips the padding, which would lose the NaN of an infinite weight times zero.
  if (strategy == ConvolutionStrategy::depthwise && has_finite_sum(w)) {
    convolve_depthwise(with_channels_last(x), weights, bias, y, AxisTaps::forward(window, 0),
                       AxisTaps::forward(window, 1));
  } else if (strategy != ConvolutionStrategy::winograd ||
             !convolve_winograd(with_channels_last(x), weights, bias, y, window.pad, false)) {
    convolve_direct(x, weights, bias, y, AxisTaps::forward(window, 0), AxisTaps::forward(window, 1));
  }
}

bool input_grad_into(const Window& window, const Array& gy, const Array& w, const Array& gx) {
  if (window.ndim() > 2) return volumes_input_grad(window, gy, w, gx);
  const ConvolutionStrategy strategy = strategy_for(ConvolutionPass::input_grad, window, gx, gy);
  if (strategy == ConvolutionStrategy::pointwise) {
    matmul_into(pixel_rows(gx), pixel_rows(gy), w.reshape({w.shape()[0], -1}), {});
    return true;
  }
  const Array weights = by_group(window, w).transpose({0, 2, 1, 3, 4});
  if (strategy == ConvolutionStrategy::winograd &&
      convolve_winograd(with_channels_last(gy), weights, {}, gx, {2 - window.pad[0], 2 - window.pad[1]}, true)) {
    return true;
  }
  // The zeros around gy stand for no term at all, but an infinite weight would turn them into NaN.
  if (!has_finite_sum(w)) return false;
  const bool is_depthwise = strategy == ConvolutionStrategy::depthwise;
  const Array source = is_depthwise ? with_channels_last(gy) : gy;
  // The pixels of gx with the same position modulo the stride, a phase, are reached by the same taps. Each phase is
  // therefore a convolution of gy with a stride of 1.
  for (std::int64_t y = 0; y < std::min(window.stride[0], window.input[0]); ++y) {
    for (std::int64_t x = 0; x < std::min(window.stride[1], window.input[1]); ++x) {
      const Array phase = phase_of(window, gx, y, x);
      const AxisTaps rows = AxisTaps::backward(window, 0, y);
      const AxisTaps columns = AxisTaps::backward(window, 1, x);
      if (rows.taps.empty() || columns.taps.empty()) {
        phase.fill(0);
      } else {
        (is_depthwise ? convolve_depthwise : convolve_direct)(source, weights, {}, phase, rows, columns);
      }
    }
  }
  return true;
}

Array weight_grad_of(const Window& window, const Array& x, const Array& gy) {
  if (window.ndim() > 2) return volumes_weight_grad(window, x, gy);
  const Shape shape = join({gy.shape()[1], x.shape()[1] / window.groups}, window.size);
  ConvolutionStrategy strategy = strategy_for(ConvolutionPass::weight_grad, window, x, gy);
  if (strategy == ConvolutionStrategy::pointwise) {
    return detail::matmul(pixel_rows(gy), pixel_rows(phase_of(window, x, 0, 0)), {.transpose_a = true}).reshape(shape);
  }
  const Array gradient = with_channels_last(gy);
  if (strategy == ConvolutionStrategy::winograd) {
    const Array gw = winograd_weight_grad(window, with_channels_last(x), gradient);
    if (gw.defined()) return gw.reshape(shape);
    strategy = ConvolutionStrategy::direct;
  }
  return direct_weight_grad(strategy, window, x, gradient).reshape(shape);
}

Array CpuBackend::convolution(const Window& window, const Array& x, const Array& w, const Array& b) {
  if (window.ndim() < 2) return {};
  if (is_narrow_float(x.dtype())) {
    const Array weights = w.astype(Dtype::float32);
    const Array bias = b.defined() ? b.astype(Dtype::float32) : b;
    return slabs_of(window, x, x.shape()[1], w.shape()[0]).map(x, [&](const Array& wide, const Slice& /*slab*/) {
      return CpuBackend::convolution(window, wide, weights, bias);
    });
  }
  const FloatMode mode(FloatMode::flushing_denormals());
  Array y = allocate_channels_last(x, w.shape()[0], window.output);
  convolve_into(window, x, w, b.defined() ? b.contiguous() : b, y);
  return y;
}

Array CpuBackend::convolution_input_grad(const Window& window, const Array& gy, const Array& w) {
  if (window.ndim() < 2) return {};
  if (is_narrow_float(gy.dtype())) {
    const Array weights = w.astype(Dtype::float32);
    return slabs_of(window, gy, w.shape()[1] * window.groups, w.shape()[0])
        .map(gy, [&](const Array& wide, const Slice& /*slab*/) {
          return CpuBackend::convolution_input_grad(window, wide, weights);
        });
  }
  const FloatMode mode(FloatMode::flushing_denormals());
  const Array gx = allocate_channels_last(gy, w.shape()[1] * window.groups, window.input);
  return input_grad_into(window, gy, w, gx) ? gx : Array();
}

Array CpuBackend::convolution_weight_grad(const Window& window, const Array& x, const Array& gy) {
  if (window.ndim() < 2) return {};
  const FloatMode mode(FloatMode::flushing_denormals());
  if (!is_narrow_float(x.dtype())) return weight_grad_of(window, x, gy);
  // The slabs are summed in a fixed number of runs, so that the order of the additions does not depend on the threads.
  const Slabs slabs = slabs_of(window, x, x.shape()[1], gy.shape()[1]);
  std::vector<Array> sums(static_cast<std::size_t>(std::min<std::int64_t>(slabs.count(), 8)));
  const auto add = [](Array& sum, const Array& term) {
    sum.defined() ? map_into(Formula::add, {&sum}, {sum, term}) : static_cast<void>(sum = term);
  };
  Slabs::each(std::ssize(sums), [&](std::int64_t run) {
    for (std::int64_t i = slabs.count() * run / std::ssize(sums); i < slabs.count() * (run + 1) / std::ssize(sums);
         ++i) {
      add(sums[static_cast<std::size_t>(run)],
          weight_grad_of(window, Slabs::widened(x, slabs[i]), Slabs::widened(gy, slabs[i])));
    }
  });
  Array total;
  for (const Array& sum : sums) add(total, sum);
  return total.astype(x.dtype());
}

}  // namespace catena::cpu
