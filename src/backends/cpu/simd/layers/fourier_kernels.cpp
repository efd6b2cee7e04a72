// Stockham's mixed-radix FFT, with one row in each lane. No butterfly then needs a shuffle, and a row's result does not
// depend on its neighbours.
#include "backends/cpu/simd/layers/fourier_kernels.hpp"

#include <utility>

#include "backends/cpu/simd/dispatch.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "kernels/layers/fourier.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/fourier_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// One element of each row. In memory, the real parts come first.
template <class T>
struct Element {
  static constexpr std::int64_t size = 2 * lanes<T>;

  // On Arm, GCC would compile an implicit constructor for another target than that of the vectors.
  HWY_INLINE Element() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Element(Vector<T> real_parts, Vector<T> imaginary_parts) : real(real_parts), imag(imaginary_parts) {}

  static HWY_INLINE Element at(const T* from) { return {load(from), load(from + lanes<T>)}; }
  HWY_INLINE void put(T* to) const {
    store(real, to);
    store(imag, to + lanes<T>);
  }
  HWY_INLINE Element operator+(const Element& other) const {
    return {hn::Add(real, other.real), hn::Add(imag, other.imag)};
  }
  HWY_INLINE Element operator-(const Element& other) const {
    return {hn::Sub(real, other.real), hn::Sub(imag, other.imag)};
  }
  HWY_INLINE Element plus_scaled(const Element& other, T factor) const {
    return {hn::MulAdd(other.real, splat(factor), real), hn::MulAdd(other.imag, splat(factor), imag)};
  }
  /// Multiplies by `i * factor`.
  HWY_INLINE Element turned(T factor) const { return {hn::Mul(imag, splat<T>(-factor)), hn::Mul(real, splat(factor))}; }

  Vector<T> real;
  Vector<T> imag;
};

// Transforms the `radix` elements of `a` in place. Every `step`-th root is a root of that order.
template <int Radix, class T>
HWY_INLINE void butterfly(Element<T>* a, std::int64_t radix, const FourierRows<T>& rows, std::int64_t step) {
  if constexpr (Radix == 2) {
    const Element<T> sum = a[0] + a[1];
    a[1] = a[0] - a[1];
    a[0] = sum;
  } else if constexpr (Radix == 4) {
    const Element<T> sums[] = {a[0] + a[2], a[1] + a[3]};
    const Element<T> differences[] = {a[0] - a[2], (a[1] - a[3]).turned(rows.sines[step])};
    a[0] = sums[0] + sums[1];
    a[1] = differences[0] + differences[1];
    a[2] = sums[0] - sums[1];
    a[3] = differences[0] - differences[1];
  } else {
    // Elements r and radix - r meet the same cosine and opposite sines.
    constexpr std::int64_t most = (Radix != 0 ? Radix : detail::FourierKernels::max_prime) / 2 + 1;
    Element<T> sums[most];
    Element<T> differences[most];
    const Element<T> first = a[0];
    for (std::int64_t r = 1; 2 * r < radix; ++r) {
      sums[r] = a[r] + a[radix - r];
      differences[r] = (a[r] - a[radix - r]).turned(1);
      a[0] = a[0] + sums[r];
    }
    for (std::int64_t k = 1; 2 * k < radix; ++k) {
      Element<T> even = first;
      Element<T> odd{splat<T>(0), splat<T>(0)};
      for (std::int64_t r = 1, power = k; 2 * r < radix; ++r, power += power + k < radix ? k : k - radix) {
        even = even.plus_scaled(sums[r], rows.cosines[power * step]);
        odd = odd.plus_scaled(differences[r], rows.sines[power * step]);
      }
      a[k] = even + odd;
      a[radix - k] = even - odd;
    }
  }
}

// Splits off one factor. x holds `interleaved` sequences, and y gets `radix` times as many, which are that much
// shorter. A Radix of 0 stands for any odd `factor`.
template <int Radix, class T>
void split_off(std::int64_t factor, std::int64_t interleaved, const FourierRows<T> rows, const T* x, T* y) {
  const std::int64_t radix = Radix != 0 ? Radix : factor;
  const std::int64_t step = rows.length / radix;
  Element<T> a[Radix != 0 ? Radix : detail::FourierKernels::max_prime];
  for (std::int64_t first = 0; first < step; first += interleaved) {
    for (std::int64_t q = 0; q < interleaved; ++q) {
      for (std::int64_t r = 0; r < radix; ++r) a[r] = Element<T>::at(x + (first + q + r * step) * Element<T>::size);
      butterfly<Radix>(a, radix, rows, step);
      T* const out = y + (first * radix + q) * Element<T>::size;
      a[0].put(out);
      for (std::int64_t k = 1; k < radix; ++k) {
        const Element<T> twiddled =
            first == 0 ? a[k] : a[k].turned(rows.sines[first * k]).plus_scaled(a[k], rows.cosines[first * k]);
        twiddled.put(out + k * interleaved * Element<T>::size);
      }
    }
  }
}

template <class T>
void spread_over_lanes(const typename FourierRows<T>::Part& part, std::int64_t rows, std::int64_t length, T* to) {
  if (part.first != nullptr && part.stride == 1 && rows == lanes<T>) {
    gemm_kernels<T>().transpose(part.first, part.row_stride, to, Element<T>::size, rows, length);
    return;
  }
  for (std::int64_t j = 0; j < length; ++j, to += Element<T>::size) {
    if (part.first != nullptr && part.row_stride == 1) {
      store(load(part.first + j * part.stride, rows), to);
    } else {
      store(splat<T>(0), to);
      for (std::int64_t row = 0; part.first != nullptr && row < rows; ++row)
        to[row] = part.first[row * part.row_stride + j * part.stride];
    }
  }
}

// Combines each element k with the conjugate of element `length - k`, which separates or joins the transforms of a real
// row's even and odd samples.
template <class T>
void mix_halves(const FourierRows<T>& rows, T* x, T* y) {
  const bool is_inverse = rows.real_side == RealSide::output;
  T* const last = x + rows.length * Element<T>::size;
  if (is_inverse) {
    for (T* const edge : {x, last}) store(splat<T>(0), edge + lanes<T>);
  } else {
    Element<T>::at(x).put(last);
  }
  const T direction = is_inverse ? 1 : -1;
  for (std::int64_t k = 0; k <= rows.length; ++k) {
    const Element<T> own = Element<T>::at(x + k * Element<T>::size);
    Element<T> mirror = Element<T>::at(last - k * Element<T>::size);
    mirror.imag = hn::Neg(mirror.imag);
    const Element<T> odd = own - mirror;
    const Element<T> mixed =
        (own + mirror + odd.turned(direction * rows.fine_cosines[k])).plus_scaled(odd, -direction * rows.fine_sines[k]);
    const bool is_edge = k == 0 || k == rows.length;
    const auto weight = splat<T>(is_edge && is_inverse ? rows.edge : (is_edge ? rows.edge : rows.middle) / 2);
    Element<T>{hn::Mul(mixed.real, weight), hn::Mul(mixed.imag, weight)}.put(y + k * Element<T>::size);
  }
}

template <class T>
void collect_from_lanes(const FourierRows<T>& rows, const T* x) {
  const auto transpose = gemm_kernels<T>().transpose;
  // The samples of a real row alternate between real and imaginary parts, as the vectors of x do.
  if (rows.real_side == RealSide::output) {
    transpose(x, lanes<T>, rows.y[0], 2 * rows.length, 2 * rows.length, rows.rows);
    return;
  }
  const std::int64_t length = rows.length + (rows.real_side == RealSide::input ? 1 : 0);
  for (const int part : {0, 1})
    transpose(x + part * lanes<T>, Element<T>::size, rows.y[part], length, length, rows.rows);
}

template <class T>
void transform(const FourierRows<T>& rows) {
  const std::int64_t length = rows.length;
  const bool has_real_output = rows.real_side == RealSide::output;
  T* x = rows.scratch;
  T* y = rows.scratch + (length + 1) * Element<T>::size;
  if (rows.real_side == RealSide::input && rows.x[0].stride == 2 && rows.rows == lanes<T>) {
    gemm_kernels<T>().transpose(rows.x[0].first, rows.x[0].row_stride, x, lanes<T>, rows.rows, 2 * length);
  } else {
    for (const int part : {0, 1})
      spread_over_lanes<T>(rows.x[part], rows.rows, length + (has_real_output ? 1 : 0), x + part * lanes<T>);
  }
  if (has_real_output) {
    mix_halves(rows, x, y);
    std::swap(x, y);
  }
  for (std::int64_t done = 1, factor = 0; done < length; done *= factor, std::swap(x, y)) {
    const std::int64_t rest = length / done;
    factor = rest % 4 == 0 ? 4 : 2;
    while (rest % factor != 0) ++factor;
    constexpr decltype(&split_off<0, T>) loops[] = {split_off<2, T>, split_off<3, T>, split_off<4, T>, split_off<5, T>};
    (factor <= 5 ? loops[factor - 2] : split_off<0, T>)(factor, done, rows, x, y);
  }
  if (rows.real_side == RealSide::input) mix_halves(rows, x, y);
  collect_from_lanes(rows, rows.real_side == RealSide::input ? y : x);
}

template <class T>
constexpr FourierLoops<T> fourier_loops_table{lanes<T>, transform<T>};
CATENA_TARGET_TABLES(fourier_loops)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(FourierLoops, fourier_loops)
#endif
