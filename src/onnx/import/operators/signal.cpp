// Fourier transforms, and the windows and filters that go with them. A last axis of size 1 or 2 holds a real number, or
// the real and the imaginary part of a complex one.
#include <catena/functions/fourier.hpp>
#include <cmath>
#include <numbers>

#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

using Complex = std::pair<Variable, Variable>;

// Returns the parts of x with `axis` last. A real x has no imaginary part.
Complex parts_of(const Variable& x, int axis) {
  if (axis == x.ndim() - 1 || (x.shape()[-1] != 1 && x.shape()[-1] != 2))
    fail<ShapeError>("the signal has shape {}, but needs a further last axis of size 1 or 2", x.shape());
  const std::vector<Variable> parts = F::separate(F::moveaxis(x, axis, -2), -1);
  return {parts[0], parts.size() == 2 ? parts[1] : Variable()};
}

Complex whole(const Complex& x) { return {x.first, x.second.defined() ? x.second : zeros_like(x.first.array())}; }

Variable transformed(const Complex& x, bool is_inverse, bool is_one_sided) {
  if (is_one_sided && x.second.defined()) fail<ValueError>("a complex signal has no one-sided spectrum");
  const Complex y = is_one_sided ? F::rfft(x.first) : (is_inverse ? F::ifft : F::fft)(whole(x));
  return F::stack({y.first, y.second}, -1);
}

Kernel fourier_transform(A a) {
  return [listed = a.integer("axis", a.opset() < 20 ? 1 : -2), is_inverse = a.flag("inverse"),
          is_one_sided = a.flag("onesided")](C c) {
    const int axis = axis_in(c[0], c.has(2) ? c.integer(2) : listed);
    const std::optional<std::int64_t> length = c.has(1) ? std::optional(c.integer(1)) : std::nullopt;
    if (length < 1 && length) fail<ValueError>("dft_length is {} but must be positive", *length);
    // A spectrum spans many orders of magnitude. On the CPU, float64 keeps a weak frequency accurate beside a strong
    // one.
    const Variable x = !is_inverse && c.device() == Device() ? F::cast(c[0], Dtype::float64) : c[0];
    Ints none;
    none.resize(x.ndim());
    Ints added = none;
    added[axis] = length.value_or(x.shape()[axis]) - x.shape()[axis];
    const Variable y = is_inverse && is_one_sided
                           ? F::expand_dims(F::irfft(whole(parts_of(x, axis)), length), -1)
                           : transformed(parts_of(padded(x, none, added), axis), is_inverse, is_one_sided);
    return F::as_dtype(F::moveaxis(y, -2, axis), c[0].dtype());
  };
}

Kernel short_time_transform(A a) {
  return [is_one_sided = a.flag("onesided", true)](C c) {
    const Variable signal = c[0].ndim() == 2 ? F::expand_dims(c[0], 2) : c[0];
    check_ndim("the operator", "the signal", signal.array(), 3);
    const std::int64_t samples = signal.shape()[1];
    const std::int64_t step = c.integer(1);
    const std::int64_t window_length = c.has(2) ? c[2].size() : samples;
    const std::int64_t length = c.has(3) ? c.integer(3) : window_length;
    if (step < 1 || length < 1 || length > samples)
      fail<ValueError>("frames of {} every {} do not suit {} samples", length, step, samples);
    const Array starts = arange(0, samples - length + 1, step, {}, c.device());
    Variable frames = F::take(signal, along(starts, 0, 2) + arange(length, {}, c.device()), 1);
    if (c.has(2)) frames *= along(c[2], 0, 2);
    return transformed(parts_of(frames, 2), false, is_one_sided);
  };
}

// A sum of cosines of 0, 1 and 2 periods over the window.
Kernel cosine_window(A a, std::array<double, 3> terms) {
  return [terms, is_periodic = a.flag("periodic", true),
          dtype = a.dtype("output_datatype").value_or(Dtype::float32)](C c) {
    const Array places = arange(c.integer(0), Dtype::float64);
    const Array angles = places * (2 * std::numbers::pi / static_cast<double>(places.size() - (is_periodic ? 0 : 1)));
    const Array window = terms[0] - terms[1] * map(Formula::cos, {angles}) + terms[2] * map(Formula::cos, {angles * 2});
    return window.astype(c.dtype(dtype)).to(c.device());
  };
}

Kernel hamming_window(A a) {
  return cosine_window(a, a.opset() < 29 ? std::array{25.0 / 46, 21.0 / 46, 0.0}
                                         : std::array{a.real("alpha", 0.54), a.real("beta", 0.46), 0.0});
}

// Triangular filters whose corners are evenly spaced in mels, and then rounded down to whole bins.
Kernel mel_weights(A a) {
  return [dtype = a.dtype("output_datatype").value_or(Dtype::float32)](C c) {
    const std::int64_t filters = c.integer(0);
    const std::int64_t length = c.integer(1);
    const Array weights = zeros({length / 2 + 1, filters}, Dtype::float64);
    const auto mels = [&](int input) { return std::log10(1 + c.scalar(input).to_double() / 700); };
    const auto corner = [&](std::int64_t index) {
      const double hertz =
          700 *
          (std::pow(10, std::lerp(mels(3), mels(4), static_cast<double>(index) / static_cast<double>(filters + 2))) -
           1);
      const double bin = std::floor(static_cast<double>(length + 1) * hertz / c.scalar(2).to_double());
      if (!(bin >= 0 && bin <= static_cast<double>(weights.shape()[0])))
        fail<ValueError>("{} Hz lie outside the spectrum", hertz);
      return static_cast<std::int64_t>(bin);
    };
    for (std::int64_t i = 0; i < filters; ++i) {
      const auto [low, center, high] = std::array{corner(i), corner(i + 1), corner(i + 2)};
      for (std::int64_t bin = low; bin < high || bin == center; ++bin) {
        const std::int64_t foot = bin < center ? low : high;
        weights[{bin, i}] = bin == center ? 1 : static_cast<double>(bin - foot) / static_cast<double>(center - foot);
      }
    }
    return weights.astype(c.dtype(dtype)).to(c.device());
  };
}

constexpr Operator signal_table[] = {
    {"DFT", "x?ss", fourier_transform},
    {"STFT", "xs?fs", short_time_transform},
    {"HannWindow", "s", [](A a) { return cosine_window(a, {0.5, 0.5, 0}); }},
    {"HammingWindow", "s", hamming_window},
    {"BlackmanWindow", "s", [](A a) { return cosine_window(a, {0.42, 0.5, 0.08}); }},
    {"MelWeightMatrix", "sssss", mel_weights},
};

}  // namespace

Operators signal_operators() { return signal_table; }

}  // namespace catena::detail::importer
