#include <catena/functions/pooling.hpp>
#include <catena/functions/predicates.hpp>

#include "functions/shape/scattering.hpp"
#include "onnx/import/operators/windows.hpp"

namespace catena::detail::importer {
namespace {

// Whether Catena's pooling functions have this window, when they round down.
bool is_plain_window(const Geometry& g) {
  for (int axis = 0; axis < g.input.size(); ++axis) {
    const std::int64_t room = g.input[axis] + 2 * g.before[axis] - g.kernel[axis];
    if (g.dilations[axis] != 1 || g.before[axis] >= g.kernel[axis] || room < 0 ||
        room / g.strides[axis] + 1 != g.output[axis])
      return false;
  }
  return true;
}

// Gathers every window, for the cases that need positions or have dilations.
Results maxima_with_positions(const Variable& x, const Geometry& g, bool is_column_major) {
  const Shape planes = part(x.shape(), 0, 2);
  const Variable taps = g.positions(x.device());
  const Variable values = F::take(F::reshape(x, join(planes, product(g.input))), F::maximum(taps, 0), 2);
  const Variable windows = F::where(taps < 0, -HUGE_VAL, values);
  // Where the maximum is minus infinity, a tap in the image must win over the padding.
  const Variable top = (F::max)(windows.detach(), {2, true});
  const Variable best =
      F::expand_dims(F::argmax(F::cast(((windows == top) | F::isnan(windows)) & (taps >= 0), Dtype::int32), 2), 2);
  Variable places = F::take_along_axis(F::broadcast_to(taps, windows.shape()), best, 2);
  if (is_column_major) {
    Shape reversed = g.input;
    std::ranges::reverse(reversed);
    places = F::take(arange(reversed.total_size(), {}, x.device()).reshape(reversed).transpose().reshape({-1}),
                     F::maximum(places, 0));
  }
  const Array starts = arange(planes.total_size(), {}, x.device()).reshape(join(planes, {1, 1})) * product(g.input);
  return {F::reshape(F::take_along_axis(windows, best, 2), join(planes, g.output)),
          F::reshape(places + starts, join(planes, g.output))};
}

Variable window_maxima(const Variable& x, const Geometry& g) {
  if (is_plain_window(g)) return F::max_pooling_nd(x, {g.kernel, g.strides, g.before, false});
  Ints after = g.after;
  for (int axis = 0; axis < after.size(); ++axis)
    after[axis] = g.source(axis, g.output[axis] - 1, g.kernel[axis]) - g.input[axis];
  return F::max_pooling_nd(padded(x, join({0, 0}, g.before), join({0, 0}, after), {.constant_values = -HUGE_VAL}),
                           {g.kernel, g.strides, 0, false});
}

Kernel max_pool(A a) {
  return [window = WindowAttributes(a), rounds_up = a.flag("ceil_mode"), is_column_major = a.flag("storage_order"),
          has_positions = a.has_output(1)](C c) {
    const Variable x = is_floating(c[0].dtype()) ? c[0] : F::cast(c[0], Dtype::float32);
    const Geometry g = window.slid_over(spatial_sizes(x), {}, rounds_up);
    Results results = has_positions || std::ranges::max(g.dilations) > 1 ? maxima_with_positions(x, g, is_column_major)
                                                                         : Results(window_maxima(x, g));
    results[0] = F::as_dtype(results[0], c[0].dtype());
    return results;
  };
}

enum class Divisor : std::uint8_t { one, taps_in_input, taps_in_padding };

// A window's sum factors by axis.
Variable window_sums(Variable x, const Geometry& g, Divisor divisor) {
  for (int axis = 0; axis < g.input.size(); ++axis) {
    check_room("pooling", Shape{g.output[axis], g.kernel[axis]}.total_size(), F::index_list_bytes);
    AxisWeights weights{g.input[axis]};
    for (std::int64_t window = 0; window < g.output[axis]; ++window) {
      std::vector<std::int64_t> sources;
      double counted = 0;
      for (std::int64_t tap = 0; tap < g.kernel[axis]; ++tap) {
        const std::int64_t source = g.source(axis, window, tap);
        if (source >= 0 && source < g.input[axis]) sources.push_back(source);
        if (source < g.input[axis] + g.after[axis]) ++counted;
      }
      if (divisor != Divisor::taps_in_padding)
        counted = divisor == Divisor::one ? 1 : static_cast<double>(sources.size());
      for (const std::int64_t source : sources) weights.add_term(source, 1 / counted);
      weights.end_output();
    }
    x = weighted_along(x, axis + 2, weights);
  }
  return x;
}

Kernel average_pool(A a) {
  // PyTorch and ONNX Runtime do not count the taps beyond the padding. ONNX's one case with dilations does.
  const Ints dilations = a.integers("dilations");
  if (a.flag("ceil_mode") && a.flag("count_include_pad") && std::ranges::count(dilations, 1) < dilations.size())
    a.refuse("dilations, ceil_mode and count_include_pad together, on which runtimes disagree");
  return [window = WindowAttributes(a), rounds_up = a.flag("ceil_mode"),
          counts_pad = a.flag("count_include_pad")](C c) {
    const Geometry g = window.slid_over(spatial_sizes(c[0]), {}, rounds_up);
    if (is_plain_window(g) && g.before == g.after)
      return F::average_pooling_nd(c[0], {g.kernel, g.strides, g.before, counts_pad});
    return F::as_dtype(window_sums(F::widened(c[0]), g, counts_pad ? Divisor::taps_in_padding : Divisor::taps_in_input),
                       c[0].dtype());
  };
}

Kernel norm_pool(A a) {
  return
      [window = WindowAttributes(a), rounds_up = a.flag("ceil_mode"), p = static_cast<double>(a.count("p", 2))](C c) {
        const Geometry g = window.slid_over(spatial_sizes(c[0]), {}, rounds_up);
        return F::as_dtype(F::pow(window_sums(F::pow(F::absolute(F::widened(c[0])), p), g, Divisor::one), 1 / p),
                           c[0].dtype());
      };
}

F::ReduceOptions over_space(const Variable& x) { return {part(iota(spatial_sizes(x).size() + 2), 2, x.ndim()), true}; }

Kernel global_norm_pool(A a) {
  return [p = static_cast<double>(a.count("p", 2))](C c) { return F::norm(c[0], {p, over_space(c[0]).axis, true}); };
}

// The positions count through the whole output, as those of MaxPool do through its input.
Kernel max_unpool(A a) {
  return [window = WindowAttributes(a)](C c) {
    const Geometry g = window.unplaced(spatial_sizes(c[0]), {});
    Shape shape = c[0].shape();
    for (int axis = 0; axis < g.input.size(); ++axis)
      shape[axis + 2] = g.source(axis, g.input[axis] - 1, g.kernel[axis]) - g.after[axis];
    if (c.has(2)) shape = c.integers(2);
    check_shape("the operator", "I", c[1].array(), c[0].shape());
    const Variable all = F::zeros_as(c[0], {shape.total_size()});
    return F::reshape(F::scatter_rows("MaxUnpool", all, F::flatten(c[1]), F::flatten(c[0]), F::Combine::replace),
                      shape);
  };
}

constexpr Operator pooling_table[] = {
    {"MaxPool", "x", max_pool, 2},
    {"AveragePool", "x", average_pool},
    {"LpPool", "x", norm_pool},
    {"GlobalMaxPool", "x", [](C c) { return (F::max)(c[0], over_space(c[0])); }},
    {"GlobalAveragePool", "x", [](C c) { return F::mean(c[0], over_space(c[0])); }},
    {"GlobalLpPool", "x", global_norm_pool},
    {"MaxUnpool", "xx?s", max_unpool},
};

}  // namespace

Operators pooling_operators() { return pooling_table; }

}  // namespace catena::detail::importer
