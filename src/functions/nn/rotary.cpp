// The rotary embedding treats each pair of features as a complex number, and multiplies it by a root of unity.
#include <catena/functions/attention.hpp>
#include <catena/functions/trigonometric.hpp>
#include <cmath>
#include <numbers>

#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"

namespace catena::functions {
namespace {

constexpr const char* rotary_name = "rotary_embedding";

// The radians by which each pair turns from one position to the next.
Array rotary_frequencies(std::int64_t pairs, const RotaryOptions& options) {
  std::vector<double> frequencies;
  const double step = std::pow(options.base, -1 / static_cast<double>(pairs));
  for (double frequency = 1; std::ssize(frequencies) < pairs; frequency *= step) {
    double kept = 0;  // the share of the frequency that is not slowed
    if (const std::optional<RotaryRamp>& ramp = options.ramp) {
      const double turns = frequency * static_cast<double>(ramp->length) / (2 * std::numbers::pi);
      kept = std::clamp((turns - ramp->low) / (ramp->high - ramp->low), 0.0, 1.0);
    }
    frequencies.push_back(frequency * (kept + (1 - kept) / options.slowdown));
  }
  return make_array(frequencies);
}

// The inputs are x, and the cosines and sines of the angles.
struct Rotation {
  static constexpr Retain retain = retain_input(1) | retain_input(2);

  // The first or the second feature of each pair.
  AxisSlice half(const Shape& shape, int which) const {
    const std::int64_t pairs = shape[-1] / 2;
    return {shape.ndim() - 1, interleaved ? Slice{which, {}, 2} : Slice{which * pairs, (which + 1) * pairs}};
  }

  Variables composite(VariableSpan x) const {
    const Variable first = picked("get_item", x[0], half(x[0].shape(), 0));
    const Variable second = picked("get_item", x[0], half(x[0].shape(), 1));
    return {reshape(stack({first * x[1] - second * x[2], first * x[2] + second * x[1]}, interleaved ? -1 : -2),
                    x[0].shape())};
  }

  static bool supports(VariableSpan /*x*/) { return true; }

  Arrays forward(VariableSpan x) const {
    const Array& values = x[0].array();
    const Array y = allocate_like(values);
    const AxisSlice halves[] = {half(y.shape(), 0), half(y.shape(), 1)};
    const Array parts[] = {halves[0].pick(y), halves[1].pick(y)};
    map_into(Formula::complex_product, {&parts[0], &parts[1]},
             {halves[0].pick(values), halves[1].pick(values), x[1].array(), x[2].array()});
    return {y};
  }

  void composite_backward(BackwardContext& c) const {
    c.set_grad(0, apply_fused(rotary_name, *this, {c.grad_output(), c.input(1), -c.input(2)})[0]);
  }

  bool interleaved;
};

}  // namespace

Variable rotary_embedding(const Variable& x, const Variable& positions, const RotaryOptions& options) {
  check_floating(rotary_name, "x", x.array());
  check_min_ndim(rotary_name, "x", x.array(), 2);
  check_integer(rotary_name, "positions", positions.array());
  check_same_device(rotary_name, "x", x.array(), "positions", positions.array());
  if (x.shape()[-1] % 2 != 0 || !broadcasts_to(positions.shape(), part(x.shape(), 0, x.ndim() - 1))) {
    fail<ShapeError>("{}: x has shape {} and positions {}; x needs an even last size, and a position for each row",
                     rotary_name, x.shape(), positions.shape());
  }
  check_positive(rotary_name, "base", options.base);
  check_positive(rotary_name, "slowdown", options.slowdown);
  if (options.ramp)
    check_positive(rotary_name, "the ramp's high minus its low", options.ramp->high - options.ramp->low);
  const Variable wide = widened(x);
  const Array frequencies = rotary_frequencies(x.shape()[-1] / 2, options).astype(wide.dtype()).to(x.device());
  const Variable angles = expand_dims(cast(positions, wide.dtype()), -1) * frequencies;
  return as_dtype(apply_fused(rotary_name, Rotation{options.interleaved}, {wide, cos(angles), sin(angles)})[0],
                  x.dtype());
}

}  // namespace catena::functions
