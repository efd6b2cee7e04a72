// The FFT as matrix products, so that it runs wherever those do. A length is split into factors (Cooley and Tukey), and
// the transform of each factor is a small dense matrix. A large prime becomes a convolution (Bluestein). The CPU has a
// kernel that finishes the work once the rows are short enough.
#include "kernels/layers/fourier.hpp"

#include <catena/functions/fourier.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/padding.hpp>
#include <numbers>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/launch.hpp"
#include "kernels/matmul.hpp"

namespace catena::functions {
namespace {

// Up to this length, one matrix is quicker than two factors with a further pass between them.
constexpr std::int64_t max_whole_length = 32;
// Up to this prime, its matrix is quicker than Bluestein's three transforms.
constexpr std::int64_t max_matrix_prime = 400;

struct Complex {
  Complex each(const auto& change) const { return {change(real), imag.defined() ? change(imag) : imag}; }
  Complex reshape(const Shape& shape) const {
    return each([&](const Array& x) { return x.reshape(shape); });
  }

  Array real;
  Array imag;  // undefined for zeros
};

Complex times(const Complex& a, const Complex& b) {
  if (!a.imag.defined()) return {a.real * b.real, a.real * b.imag};
  const Complex product{allocate_like(a.real), allocate_like(a.real)};
  map_into(Formula::complex_product, {&product.real, &product.imag}, {a.real, a.imag, b.real, b.imag});
  return product;
}

class Transform {
 public:
  Transform(double sign, const Array& like) : sign_(sign), dtype_(like.dtype()), device_(like.device()) {}

  // Transforms the rows of a matrix.
  Complex operator()(const Complex& x) const {
    const std::int64_t rows = x.real.shape()[0];
    const std::int64_t n = x.real.shape()[1];
    if (suits_kernel(rows, n)) {
      const Complex circle = powers(arange(n), n);
      const auto [real, imag] =
          launch<&FourierKernels::transform_rows>("transform_rows", device_, x.real, x.imag, circle.real, circle.imag);
      if (real.defined()) return {real, imag};
    }
    const std::int64_t first = first_factor(n);
    if (first == 1 && n > max_matrix_prime) return by_convolution(x);
    if (first == 1) return product(x, roots(n, n, n));
    // Element j1 * second + j2 of x and frequency k1 + first * k2 meet in the factors' own matrices and one twiddle.
    const std::int64_t second = n / first;
    const Complex matrix =
        roots(first, first, first).each([&](const Array& a) { return a.broadcast_to({rows, first, first}); });
    const Complex twiddled = times(product(matrix, x.reshape({rows, first, second})), roots(first, second, n));
    return (*this)(twiddled.reshape({rows * first, second})).each([&](const Array& y) {
      return y.reshape({rows, first, second}).transpose({0, 2, 1}).reshape({rows, n});
    });
  }

  // The kernel needs several rows to fill its vectors, and splitting off a factor makes them.
  bool suits_kernel(std::int64_t rows, std::int64_t n) const {
    if (FourierKernels::of(device_) == nullptr || n > (rows < 4 ? 512 : FourierKernels::max_length)) return false;
    for (std::int64_t factor = 2; factor <= FourierKernels::max_prime && n > 1; ++factor) {
      while (n % factor == 0) n /= factor;
    }
    return n == 1;
  }

  // The roots that the kernels for real rows of length n take.
  Array roots_for_real_rows(std::int64_t n) const {
    const Complex circles = powers(arange(n / 2 + 1) * make_array<std::int64_t>({2, 1}, {2, 1}), n);
    return stack({circles.real, circles.imag}, 1).array().contiguous();
  }

 private:
  // The factor to split off: near the root or the cube root of n, or else its smallest. It is 1 if n stays whole.
  static std::int64_t first_factor(std::int64_t n) {
    if (n <= max_whole_length) return 1;
    std::int64_t best = 1;
    for (std::int64_t factor = 2; factor * factor <= n && factor <= (best == 1 ? max_matrix_prime : max_whole_length);
         ++factor) {
      if (n % factor == 0) best = factor;
    }
    return best;
  }

  // The roots of unity with the given exponents, out of `order`.
  Complex powers(const Array& exponents, std::int64_t order) const {
    const Variable angles = exponents.astype(Dtype::float64) * (2 * std::numbers::pi / static_cast<double>(order));
    const auto finished = [&](const Array& values) { return values.astype(dtype_).to(device_); };
    return {finished(map(Formula::cos, {angles.array()})), finished(map(Formula::sin, {angles.array() * sign_}))};
  }

  // The matrix whose element (j, k) has the exponent j * k.
  Complex roots(std::int64_t rows, std::int64_t columns, std::int64_t order) const {
    std::vector<std::int64_t> exponents;
    for (std::int64_t j = 0; j < rows; ++j) {
      for (std::int64_t k = 0, exponent = 0; k < columns; ++k, exponent += exponent + j < order ? j : j - order)
        exponents.push_back(exponent);
    }
    return powers(make_array(exponents, {rows, columns}), order);
  }

  static Complex product(const Complex& a, const Complex& b) {
    if (!a.imag.defined()) return {detail::matmul(a.real, b.real), detail::matmul(a.real, b.imag)};
    const Complex c{detail::matmul(a.real, b.real), detail::matmul(a.imag, b.real)};
    if (!b.imag.defined()) return c;
    // The matrix of roots is the one to negate, as it is small or broadcast.
    const bool a_is_roots = a.imag.ndim() == 3;
    const Array negated = a_is_roots ? (-a.imag[0]).broadcast_to(a.imag.shape()) : -b.imag;
    matmul_into(c.real, a_is_roots ? negated : a.imag, a_is_roots ? b.imag : negated, {.accumulate = true});
    matmul_into(c.imag, a.real, b.imag, {.accumulate = true});
    return c;
  }

  // With 2 j k = j^2 + k^2 - (k - j)^2, the transform is a convolution with a chirp, which takes transforms of any
  // longer length.
  Complex by_convolution(const Complex& x) const {
    const std::int64_t n = x.real.shape()[1];
    const auto length = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * n - 1)));
    std::vector<std::int64_t> squares{0};
    for (std::int64_t j = 1; j < n; ++j) squares.push_back((squares.back() + 2 * j - 1) % (2 * n));
    const Complex chirp = powers(make_array(squares, {1, n}), 2 * n);
    const auto padded = [&](const Array& values) {
      Array longer = zeros({values.shape()[0], length}, dtype_, device_);
      longer.slice(1, {0, n}) = values;
      return longer;
    };
    const Complex kernel = Complex{chirp.real, -chirp.imag}.each([&](const Array& values) {
      const Array both_sides = padded(values);
      both_sides.slice(1, {length - n + 1}) = values.slice(1, {n - 1, 0, -1});
      return both_sides / length;
    });
    const Complex spectrum = times((*this)(times(x, chirp).each(padded)), (*this)(kernel));
    return times(Transform(-sign_, x.real)(spectrum).each([&](const Array& y) { return y.slice(1, {0, n}).copy(); }),
                 chirp);
  }

  double sign_;
  Dtype dtype_;
  Device device_;
};

using Parts = std::pair<Variable, Variable>;

// The unnormalized transform of float32 or float64 parts, of which `imag` may be absent. Its adjoint has the other
// sign.
Parts transformed(const char* label, const Variable& real, const Variable& imag, double sign) {
  Operation operation(label, {&real, &imag});
  operation.as(sign < 0 ? "fourier" : "inverse_fourier");
  const AllowTf32 full_precision(false);
  const std::int64_t n = real.shape()[-1];
  const Complex x = Complex{real.array(), optional_array(imag)}.reshape({real.size() / n, n});
  const Complex y = (real.size() == 0 ? Complex{x.real, x.real} : Transform(sign, x.real)(x)).reshape(real.shape());
  const Variables ys = operation.record_all({y.real, y.imag}, retain_nothing, [label, sign](BackwardContext& c) {
    const Variable& g_real = c.grad_output(0);
    const auto [first, second] =
        transformed(label, g_real.defined() ? g_real : zeros_like(c.grad_output(1).array()), c.grad_output(1), -sign);
    c.set_grad(0, first);
    c.set_grad(1, second);
  });
  return {ys[0], ys[1]};
}

// The CPU's transforms between real rows of an even length and their weighted spectra. Each is the other's gradient.
struct RealRows {
  bool suit(const Array& x) const {
    return may_fuse_layers() && x.size() > 0 && n % 2 == 0 &&
           Transform(1, x).suits_kernel(x.size() / x.shape()[-1], n / 2);
  }

  Parts spectra(const Variable& x) const {
    Operation operation(label, {&x});
    const ScopedValue also_in_backward(thread_context.modes.fast_kernels, true);
    const auto [real, imag] =
        launch<&FourierKernels::transform_real_rows>("transform_real_rows", x.device(), x.array().reshape({-1, n}),
                                                     Transform(-1, x.array()).roots_for_real_rows(n), edge, middle);
    const Complex y = Complex{real, imag}.reshape(with_last(x.shape(), n / 2 + 1));
    const Variables ys = operation.record_all({y.real, y.imag}, retain_nothing, [*this](BackwardContext& c) {
      const Variable& g_real = c.grad_output(0);
      c.set_grad(0, waves(g_real.defined() ? g_real : zeros_like(c.grad_output(1).array()), c.grad_output(1)));
    });
    return {ys[0], ys[1]};
  }

  Variable waves(const Variable& real, const Variable& imag) const {
    Operation operation(label, {&real, &imag});
    const ScopedValue also_in_backward(thread_context.modes.fast_kernels, true);
    const Complex x = Complex{real.array(), optional_array(imag)}.reshape({-1, n / 2 + 1});
    const Array y = launch<&FourierKernels::sum_waves>("sum_waves", real.device(), x.real, x.imag,
                                                       Transform(1, x.real).roots_for_real_rows(n), edge, middle);
    return operation.record(y.reshape(with_last(real.shape(), n)), retain_nothing, [*this](BackwardContext& c) {
      const auto [first, second] = spectra(c.grad_output());
      c.set_grad(0, first);
      c.set_grad(1, second);
    });
  }

  static Shape with_last(Shape shape, std::int64_t size) {
    shape[shape.ndim() - 1] = size;
    return shape;
  }

  const char* label;
  std::int64_t n;
  double edge;
  double middle;
};

void check_signal(const char* operation, const Variable& x) {
  check_floating(operation, "x", x.array());
  if (x.ndim() == 0 || x.shape()[-1] == 0)
    fail<ShapeError>("{}: x has shape {}, with no element in a last axis", operation, x.shape());
}

void check_parts(const char* operation, const Parts& x) {
  check_matching(operation, {{"the real part", x.first}, {"the imaginary part", x.second}});
  check_signal(operation, x.first);
}

Parts both(const Parts& x, const auto& change) { return {change(x.first), change(x.second)}; }

Variable leading(const Variable& x, std::int64_t count) { return narrow(x, x.ndim() - 1, 0, count); }

Variable padded_last(const Variable& x, std::int64_t before, std::int64_t after, const PadOptions& options = {}) {
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(static_cast<std::size_t>(x.ndim()));
  widths.back() = {before, after};
  return pad(x, widths, options);
}

}  // namespace

Parts fft(const Parts& x) {
  check_parts("fft", x);
  return both(transformed("fft", widened(x.first), widened(x.second), -1),
              [&](const Variable& y) { return as_dtype(y, x.first.dtype()); });
}

Parts ifft(const Parts& x) {
  check_parts("ifft", x);
  return both(transformed("ifft", widened(x.first), widened(x.second), 1),
              [&](const Variable& y) { return as_dtype(y / y.shape()[-1], x.first.dtype()); });
}

Parts rfft(const Variable& x) {
  check_signal("rfft", x);
  if (const RealRows rows{"rfft", x.shape()[-1], 1, 1}; rows.suit(x.array()))
    return both(rows.spectra(widened(x)), [&](const Variable& y) { return as_dtype(y, x.dtype()); });
  return both(transformed("rfft", widened(x), {}, -1),
              [&](const Variable& y) { return as_dtype(leading(y, x.shape()[-1] / 2 + 1), x.dtype()); });
}

Variable irfft(const Parts& x, std::optional<std::int64_t> n) {
  check_parts("irfft", x);
  const std::int64_t length = n.value_or(2 * (x.first.shape()[-1] - 1));
  if (length < 1) fail<ShapeError>("irfft: the result would have {} samples", length);
  const std::int64_t count = std::min(x.first.shape()[-1], length / 2 + 1);
  // Each frequency stands for its negative too, except those that are their own.
  const double share = 1 / static_cast<double>(length);
  if (const RealRows rows{"irfft", length, share, 2 * share};
      x.first.shape()[-1] == length / 2 + 1 && rows.suit(x.first.array()))
    return as_dtype(rows.waves(widened(x.first), widened(x.second)), x.first.dtype());
  const Array shares = full({count}, 2 * share, accumulator_dtype(x.first.dtype()), x.first.device());
  shares.slice(0, {.step = length % 2 == 0 ? length / 2 : length}) = share;
  const auto [real, imag] =
      both(x, [&](const Variable& y) { return padded_last(widened(leading(y, count)) * shares, 0, length - count); });
  return as_dtype(transformed("irfft", real, imag, 1).first, x.first.dtype());
}

Parts stft(const Variable& x, std::int64_t n_fft, const StftOptions& options) {
  constexpr const char* name = "stft";
  check_signal(name, x);
  check_floats(name, {{"x", x}, {"the window", options.window}});
  const std::int64_t hop = options.hop_length.value_or(n_fft / 4);
  if (n_fft < 1 || hop < 1)
    fail<ValueError>("{}: n_fft is {} and hop_length {}, but both must be positive", name, n_fft, hop);
  const std::int64_t border = options.center ? n_fft / 2 : 0;
  if (x.shape()[-1] <= border || x.shape()[-1] + 2 * border < n_fft)
    fail<ShapeError>("{}: x has shape {}, which is too short for an n_fft of {}", name, x.shape(), n_fft);
  const Variable signal = options.center ? padded_last(widened(x), border, border, {PadMode::reflect}) : widened(x);
  const std::int64_t samples = signal.shape()[-1];
  const std::int64_t count = (samples - n_fft) / hop + 1;
  Variable frames = as_strided(signal, {signal.size() / samples, count, n_fft}, {samples, hop, 1});
  frames = reshape(frames, join(part(x.shape(), 0, x.ndim() - 1), {count, n_fft}));
  if (const Variable& window = options.window; handle_of(window)) {
    if (window.ndim() != 1 || window.size() > n_fft)
      fail<ShapeError>("{}: the window has shape {} but must be a vector of at most {}", name, window.shape(), n_fft);
    const std::int64_t spare = n_fft - window.size();
    frames = frames * padded_last(widened(window), spare / 2, spare - spare / 2);
  }
  return both(rfft(frames), [&](const Variable& y) { return as_dtype(swapaxes(y, -1, -2), x.dtype()); });
}

}  // namespace catena::functions
