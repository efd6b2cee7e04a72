#include <catena/functions/activation.hpp>
#include <catena/functions/convolution.hpp>

#include "functions/shape/scattering.hpp"
#include "onnx/import/operators/windows.hpp"

namespace catena::detail::importer {

// The kernels pad both sides alike, so only the rest of the padding is copied.
Variable convolved(const Variable& x, const Variable& W, const Variable& b, const WindowAttributes& window,
                   std::int64_t groups) {
  Geometry g = window.slid_over(spatial_sizes(x), spatial_sizes(W));
  Ints both = g.before;
  for (int axis = 0; axis < both.size(); ++axis) {
    both[axis] = std::min(g.before[axis], g.after[axis]);
    g.before[axis] -= both[axis];
    g.after[axis] -= both[axis];
  }
  return F::convolution_nd(padded(x, join({0, 0}, g.before), join({0, 0}, g.after)), W, b,
                           {g.strides, both, g.dilations, groups});
}

namespace {

Kernel convolution(A a) {
  return [window = WindowAttributes(a), groups = a.count("group", 1)](C c) {
    return convolved(c[0], c[1], c[2], window, groups);
  };
}

Kernel transposed_convolution(A a) {
  return [window = WindowAttributes(a), groups = a.count("group", 1), extra = a.sizes("output_padding", 0),
          wanted = a.sizes("output_shape", 1)](C c) {
    Geometry g = window.unplaced(spatial_sizes(c[0]), spatial_sizes(c[1]));
    const int axes = g.input.size();
    if (!extra.empty()) check_count("output_padding", extra.size(), axes);
    // Some exporters list the batch and channel axes too.
    if (!wanted.empty() && wanted.size() != axes + 2) check_count("output_shape", wanted.size(), axes);
    bool is_plain = true;
    for (int axis = 0; axis < axes; ++axis) {
      const std::int64_t added = extra.empty() ? 0 : extra[axis];
      const std::int64_t whole = g.strides[axis] * (g.input[axis] - 1) + g.reach(axis);
      if (!wanted.empty() || window.keeps_size()) {
        const std::int64_t total =
            whole + added - (wanted.empty() ? g.input[axis] * g.strides[axis] : wanted[axis - axes]);
        const std::int64_t half = std::max<std::int64_t>(total, 0) / 2;
        g.before[axis] = window.auto_pad == WindowAttributes::AutoPad::same_upper || total < 0 ? half : total - half;
        g.after[axis] = total - g.before[axis];
      }
      g.after[axis] -= added;
      g.output.push_back(whole - g.before[axis] - g.after[axis]);
      is_plain = is_plain && g.before[axis] >= g.after[axis] && g.before[axis] - g.after[axis] < g.strides[axis];
    }
    if (is_plain) return F::deconvolution_nd(c[0], c[1], c[2], {g.strides, g.before, g.dilations, groups, g.output});
    for (Ints* widths : {&g.before, &g.after}) std::ranges::transform(*widths, widths->begin(), std::negate());
    const Variable whole = F::deconvolution_nd(c[0], c[1], {}, {g.strides, 0, g.dilations, groups});
    const Variable y = padded(whole, join({0, 0}, g.before), join({0, 0}, g.after));
    return c.has(2) ? F::bias(y, c[2]) : y;
  };
}

Kernel causal_convolution(A a) {
  return
      [dilation = a.count("dilation", 1), is_activated = a.choice("activation", {"none", "silu", "swish"}) > 0](C c) {
        check_ndim("the operator", "the input", c[0].array(), 3);
        check_ndim("the operator", "the weight", c[1].array(), 3);
        const Shape state{c[0].shape()[0], c[0].shape()[1], Shape{c[1].shape()[2] - 1, dilation}.total_size()};
        if (c.has(3)) check_shape("the operator", "past_state", c[3].array(), state);
        const Variable all = F::concat({c.has(3) ? c[3] : F::zeros_as(c[0], state), c[0]}, 2);
        if (c[0].size() == 0) return Results{c[0], sliced(all, 2, {c[0].shape()[2]})};
        const Variable y = F::convolution_1d(F::widened(all), F::widened(c[1]), F::widened(c[2]),
                                             {.dilate = dilation, .groups = state[1]});
        return Results{F::as_dtype(is_activated ? F::silu(y) : y, c[0].dtype()), sliced(all, 2, {c[0].shape()[2]})};
      };
}

Kernel columns_to_image(A a) {
  return [window = WindowAttributes(a)](C c) {
    check_ndim("the operator", "the input", c[0].array(), 3);
    const Geometry g = window.slid_over(c.integers(1), c.integers(2));
    const Shape& x = c[0].shape();
    const Shape lines{x[0], x[1] / Shape(g.kernel).total_size()};
    check_shape("the operator", "the input", c[0].array(),
                {x[0], lines[1] * product(g.kernel), Shape(g.output).total_size()});
    // Row 0 of the sums collects what falls on the padding.
    const Variable rows = g.positions(c.device()).reshape({-1}) + 1;
    const Variable values = F::transpose(F::reshape(c[0], {lines.total_size(), rows.size()}));
    const Variable sums =
        F::scatter_rows("Col2Im", F::zeros_as(values, {Shape(g.input).total_size() + 1, lines.total_size()}), rows,
                        values, F::Combine::add);
    return F::reshape(F::transpose(sliced(sums, 0, {1})), join(lines, g.input));
  };
}

constexpr Operator convolution_table[] = {
    {"Conv", "xx?x", convolution},
    {"ConvTranspose", "xx?x", transposed_convolution},
    {"CausalConvWithState", "xx?xx", causal_convolution, 2},
    {"Col2Im", "xss", columns_to_image},
};

}  // namespace

Operators convolution_operators() { return convolution_table; }

}  // namespace catena::detail::importer
