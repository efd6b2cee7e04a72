// The rest of C's math library on Lanes. A lane's result never depends on its neighbours. Arguments that the vector
// code does not cover, such as huge angles, go to the standard library one by one. The float32 polynomials are minimax
// fits. This file is compiled once for each instruction set.
#if defined(CATENA_MATH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CATENA_MATH_INL
#undef CATENA_MATH_INL
#else
#define CATENA_MATH_INL
#endif

#include "backends/cpu/simd/lanes-inl.hpp"
#include "platform/trigonometry.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

/// Applies a scalar function to each lane in turn.
template <class T>
HWY_INLINE Lanes<T> each_lane(T (*function)(T), Lanes<T> x) {
  T values[lanes<T>];
  store(x.raw, values);
  for (T& value : values) value = function(value);
  return load(values);
}

template <class T>
HWY_INLINE Lanes<T> each_lane(T (*function)(T, T), Lanes<T> x, Lanes<T> y) {
  T left[lanes<T>];
  T right[lanes<T>];
  store(x.raw, left);
  store(y.raw, right);
  for (std::int64_t i = 0; i < lanes<T>; ++i) left[i] = function(left[i], right[i]);
  return load(left);
}

// Every function of C's math library in primitives.inc runs lane by lane, unless it has a SIMD version, which overload
// resolution prefers.
#define CATENA_MATH(name, ...)                         \
  template <class T, class... More>                    \
  HWY_INLINE Lanes<T> name(Lanes<T> x, More... more) { \
    return each_lane<T>(std::name, x, more...);        \
  }
#include "formula/primitives.inc"

/// Returns `fast` in the lanes where it is right, and asks the standard library for the others.
template <class T>
HWY_INLINE Lanes<T> guarded(typename Lanes<T>::Mask is_right, Lanes<T> fast, T (*function)(T), Lanes<T> x) {
  return HWY_LIKELY(is_right.all()) ? fast : where(is_right, fast, each_lane<T>(function, x));
}

template <class T>
HWY_INLINE Lanes<T> guarded(typename Lanes<T>::Mask is_right, Lanes<T> fast, T (*function)(T, T), Lanes<T> x,
                            Lanes<T> y) {
  return HWY_LIKELY(is_right.all()) ? fast : where(is_right, fast, each_lane<T>(function, x, y));
}

/// Returns x with its sign reversed in the lanes where `sign` has its sign bit set.
template <class T>
HWY_INLINE Lanes<T> times_sign(Lanes<T> x, Lanes<T> sign) {
  return hn::Xor(x.raw, hn::And(sign.raw, hn::SignBit(Tag<T>())));
}

template <class T>
HWY_INLINE typename Lanes<T>::Mask has_sign_bit(Lanes<T> x) {
  return copysign(Lanes<T>(1), x) < Lanes<T>(0);
}

#if HWY_TARGET != HWY_SCALAR
template <class T>
HWY_INLINE Lanes<T> rint(Lanes<T> x) {
  return hn::Round(x.raw);
}
#endif

template <class T>
HWY_INLINE Lanes<T> log2(Lanes<T> x) {
  return Logarithm<T>(x).in_base({1, 0}, {std::numbers::log2e, 2.0355273740931033e-17});
}

template <class T>
HWY_INLINE Lanes<T> log10(Lanes<T> x) {
  return Logarithm<T>(x).in_base({0.3010299956639812, -2.8037281277851704e-18},
                                 {std::numbers::log10e, 1.098319650216765e-17});
}

// Up to this argument, exp is finite.
template <class T>
inline constexpr double exp_limit = sizeof(T) == 4 ? 88 : 709;

template <class T>
HWY_INLINE Lanes<T> sinh(Lanes<T> x) {
  const Lanes<T> change = expm1(abs(x));
  const Lanes<T> value = Lanes<T>(0.5) * (change + change / (change + Lanes<T>(1)));
  return guarded<T>(abs(x) < Lanes<T>(exp_limit<T>), copysign(value, x), std::sinh, x);
}

template <class T>
HWY_INLINE Lanes<T> cosh(Lanes<T> x) {
  const Lanes<T> half(0.5);
  const Lanes<T> power = exp(abs(x));
  return guarded<T>(abs(x) < Lanes<T>(exp_limit<T>), fma(half, power, half / power), std::cosh, x);
}

template <class T>
HWY_INLINE Lanes<T> atanh(Lanes<T> x) {
  const Lanes<T> size = abs(x);
  return times_sign(Lanes<T>(0.5) * log1p((size + size) / (Lanes<T>(1) - size)), x);
}

// The polynomials in erfc and erf are accurate to float32's precision. The first fits erfc(x) exp(x^2) / t, with
// t = 2 / (2 + x), up to where erfc underflows. The second fits erf(x) / x on [0, 1].

HWY_INLINE Lanes<float> erfc(Lanes<float> x) {
  using L = Lanes<float>;
  const L two(2);
  const L z = hn::Min(abs(x).raw, splat(10.2F));
  const L t = two / (two + z);
  const L square = z * z;
  const L fit = t * polynomial(t - L(0.5), -0.0601331716, 0.0490298047, 0.0954726331, -0.103145877, -0.171870835,
                               0.145749598, 0.558939132, 0.687160841, 0.510791372);
  const L tail = fma(fit, fma(-z, z, square), fit) * exp(-(x * x));  // the inner fma: z * z's rounding error
  return where(x < L(0), two - tail, tail);
}

HWY_INLINE Lanes<float> erf(Lanes<float> x) {
  const Lanes<float> one(1);
  const Lanes<float> near = x * polynomial(x * x, 7.84725908e-05, -0.000800818931, 0.00518809889, -0.0268536911,
                                           0.112835822, -0.376126256, 1.12837917);
  return where(abs(x) < one, near, one - erfc(x));
}

/// The sine and the cosine of the angle `quarters` * pi / 2 + rest, where `rest` is at most pi / 4 in magnitude. Only
/// the two lowest bits of `quarters` count.
struct Rotation {
  using L = Lanes<float>;
  using Bits = Vector<std::uint32_t>;

  HWY_INLINE Rotation(Bits turned, L rest) : quarters(turned) {
    const L z = rest * rest;
    along = fma(z, polynomial(z, 2.4381754e-05, -0.00138866727, 0.0416666205, -0.5), L(1));
    across = fma(rest * z, polynomial(z, -0.000195104469, 0.00833212863, -0.166666542), rest);
  }

  HWY_INLINE L sine() const { return sine_after(quarters); }
  HWY_INLINE L cosine() const { return sine_after(hn::Add(quarters, splat(1U))); }

  Bits quarters;
  L along;   // the cosine of the rest
  L across;  // and its sine

 private:
  HWY_INLINE L sine_after(Bits turned) const {
    const L::Mask is_odd{hn::RebindMask(Tag<float>(), hn::TestBit(turned, splat(1U)))};
    return times_sign(where(is_odd, along, across), L(hn::BitCast(Tag<float>(), hn::ShiftLeft<30>(turned))));
  }
};

// What follows needs products that are exact inside a fused multiply-add.
#if HWY_NATIVE_FMA

// Up to this angle, the reduction to a quarter turn keeps the digits of a result near zero. It is Highway's limit too.
inline constexpr double angle_limit = 39000;

// Subtracts the nearest multiple of pi / 2, in three parts (Cody and Waite).
HWY_INLINE Rotation rotation_by(Lanes<float> angle) {
  using L = Lanes<float>;
  const L shifter(0x1.8p23);  // as in Exponential
  const L shifted = fma(angle, L(2 * std::numbers::inv_pi), shifter);
  const L whole = shifted - shifter;
  return {hn::BitCast(Tag<std::uint32_t>(), shifted.raw),
          fma(whole, L(0x1.ee59dap-50), fma(whole, L(0x1.777a5cp-25), fma(whole, L(-0x1.921fb6p0), angle)))};
}

// These three take an angle from 0 to `angle_limit`.

HWY_INLINE Lanes<float> sine_of(Lanes<float> x) { return rotation_by(x).sine(); }
HWY_INLINE Lanes<double> sine_of(Lanes<double> x) { return hn::Sin(Tag<double>(), x.raw); }
HWY_INLINE Lanes<float> cosine_of(Lanes<float> x) { return rotation_by(x).cosine(); }
HWY_INLINE Lanes<double> cosine_of(Lanes<double> x) { return hn::Cos(Tag<double>(), x.raw); }

template <class T>
HWY_INLINE Lanes<T> sin(Lanes<T> x) {
  return guarded<T>(abs(x) < Lanes<T>(angle_limit), times_sign(sine_of(abs(x)), x), detail::system_sin<T>, x);
}

template <class T>
HWY_INLINE Lanes<T> cos(Lanes<T> x) {
  return guarded<T>(abs(x) < Lanes<T>(angle_limit), cosine_of(abs(x)), detail::system_cos<T>, x);
}

template <class T>
HWY_INLINE Lanes<T> tan(Lanes<T> x) {
  return guarded<T>(abs(x) < Lanes<T>(angle_limit), times_sign(sine_of(abs(x)) / cosine_of(abs(x)), x),
                    detail::system_tan<T>, x);
}

// Returns quarters * pi / 2 - x. The second part of the constant keeps the digits that the first one rounds away.
template <class T>
HWY_INLINE Lanes<T> quarters_less(double quarters, Lanes<T> x) {
  constexpr Precise quarter{std::numbers::pi / 2, 6.123233995736766e-17};
  constexpr auto leading = static_cast<T>(quarter.high);
  return Lanes<T>(quarters * leading) - (x - Lanes<T>(quarters * (quarter.high - leading + quarter.low)));
}

// The arctangent on [0, 1].
HWY_INLINE Lanes<double> near_arctangent(Lanes<double> x) { return hn::Atan(Tag<double>(), x.raw); }
HWY_INLINE Lanes<float> near_arctangent(Lanes<float> x) {
  const Lanes<float> z = x * x;
  return fma(x * z,
             polynomial(z, 0.00297454312, -0.0165809971, 0.0435532399, -0.0758055324, 0.106789289, -0.142142063,
                        0.199941369, -0.33333167),
             x);
}

// The angle of the point (run, rise), which lies in the first quadrant.
template <class T>
HWY_INLINE Lanes<T> first_quadrant_angle(Lanes<T> rise, Lanes<T> run) {
  const auto is_steep = run < rise;
  const Lanes<T> angle = near_arctangent(where(is_steep, run, rise) / where(is_steep, rise, run));
  return where(is_steep, quarters_less(1, angle), angle);
}

template <class T>
HWY_INLINE Lanes<T> atan(Lanes<T> x) {
  return where(isnan(x), x, times_sign(first_quadrant_angle(abs(x), Lanes<T>(1)), x));
}

template <class T>
HWY_INLINE Lanes<T> atan2(Lanes<T> y, Lanes<T> x) {
  const Lanes<T> size = abs(x) + abs(y);
  const Lanes<T> angle = first_quadrant_angle(abs(y), where(size == Lanes<T>(0), Lanes<T>(1), abs(x)));
  return guarded<T>(size < Lanes<T>(HUGE_VAL), times_sign(where(has_sign_bit(x), quarters_less(2, angle), angle), y),
                    std::atan2, y, x);
}

// The arcsine on [0, 1/2], given the square of its argument too.
HWY_INLINE Lanes<double> near_arcsine(Lanes<double> x, Lanes<double> /*square*/) {
  return hn::Asin(Tag<double>(), x.raw);
}
HWY_INLINE Lanes<float> near_arcsine(Lanes<float> x, Lanes<float> square) {
  return fma(x * square, polynomial(square, 0.0422185461, 0.0241476119, 0.0454770971, 0.0749524178, 0.166667539), x);
}

// Returns asin |x| where |x| is at most 1/2, and elsewhere acos |x|, which is 2 asin sqrt((1 - |x|) / 2).
template <class T>
HWY_INLINE Lanes<T> smaller_arc(Lanes<T> x) {
  const Lanes<T> half(0.5);
  const auto is_near = abs(x) <= half;
  const Lanes<T> square = where(is_near, x * x, fma(abs(x), -half, half));
  const Lanes<T> arc = near_arcsine(where(is_near, abs(x), sqrt(square)), square);
  return where(is_near, arc, arc + arc);
}

template <class T>
HWY_INLINE Lanes<T> asin(Lanes<T> x) {
  const Lanes<T> arc = smaller_arc(x);
  return times_sign(where(abs(x) <= Lanes<T>(0.5), arc, quarters_less(1, arc)), x);
}

template <class T>
HWY_INLINE Lanes<T> acos(Lanes<T> x) {
  const Lanes<T> arc = smaller_arc(x);
  return where(abs(x) <= Lanes<T>(0.5), quarters_less(1, times_sign(arc, x)),
               where(x < Lanes<T>(0), quarters_less(2, arc), arc));
}

// The remainder is exact while the quotient is small enough to be off by at most one, and then it is one too large.
template <class T>
HWY_INLINE Lanes<T> fmod(Lanes<T> x, Lanes<T> divisor) {
  const Lanes<T> unit = abs(divisor);
  const Lanes<T> quotient = floor(abs(x) / unit);
  const Lanes<T> rest = fma(-quotient, unit, abs(x));
  const auto is_exact = (quotient < Lanes<T>(sizeof(T) == 4 ? 0x1p22 : 0x1p51)) & (unit < Lanes<T>(HUGE_VAL));
  return guarded<T>(is_exact, copysign(where(rest < Lanes<T>(0), rest + unit, rest), x), std::fmod, x, divisor);
}

// Returns (2^whole * (1 + fraction))^exponent to about 30 bits, from the series of atanh and of exp.
HWY_INLINE Lanes<double> power_of_parts(Lanes<double> whole, Lanes<double> fraction, Lanes<double> exponent) {
  using L = Lanes<double>;
  const L s = fraction / (L(2) + fraction);
  constexpr double k = 2 * std::numbers::log2e;
  const L logarithm = fma(s, polynomial(s * s, k / 13, k / 11, k / 9, k / 7, k / 5, k / 3, k), whole);
  const L power = clamp(exponent * logarithm, -200, 200);
  const L shifter(0x1.8p52);  // as in Exponential
  const L shifted = power + shifter;
  const L rest = (power - (shifted - shifter)) * L(std::numbers::ln2);
  const L value = polynomial(rest, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1);
  const Tag<std::uint64_t> words;
  return hn::BitCast(Tag<double>(),
                     hn::Add(hn::BitCast(words, value.raw), hn::ShiftLeft<52>(hn::BitCast(words, shifted.raw))));
}

// Computes in float64, so that a power which float32 can hold comes out exactly. There is no such wider type for
// float64, whose pow stays with the standard library.
HWY_INLINE Lanes<float> pow(Lanes<float> base, Lanes<float> exponent) {
  using L = Lanes<float>;
  const hn::Half<Tag<float>> half;
  const L size = abs(base);
  const Logarithm<float> parts(size);
  const auto power_of = [&](const auto& widen) HWY_ATTR {
    return hn::DemoteTo(half, power_of_parts(widen(parts.exponent), widen(parts.fraction), widen(exponent)).raw);
  };
  const L of_positive = hn::Combine(
      Tag<float>(),
      power_of([&](L x) HWY_ATTR -> Lanes<double> { return hn::PromoteTo(Tag<double>(), hn::UpperHalf(half, x.raw)); }),
      power_of([&](L x)
                   HWY_ATTR -> Lanes<double> { return hn::PromoteTo(Tag<double>(), hn::LowerHalf(half, x.raw)); }));
  const L power = where(size == L(0), where(exponent < L(0), L(HUGE_VAL), L(0)), of_positive);
  const auto is_whole = floor(exponent) == exponent;
  const auto is_odd = is_whole & !(floor(exponent * L(0.5)) == exponent * L(0.5));
  const L negative = where(is_whole | (size == L(0)), where(is_odd, -power, power), L(NAN));
  const L value = where(exponent == L(0), L(1), where(has_sign_bit(base), negative, power));
  return guarded<float>(size + abs(exponent) < L(HUGE_VAL), value, std::pow, base, exponent);
}

#else

template <class T>
HWY_INLINE Lanes<T> sin(Lanes<T> x) {
  return each_lane<T>(detail::system_sin<T>, x);
}

template <class T>
HWY_INLINE Lanes<T> cos(Lanes<T> x) {
  return each_lane<T>(detail::system_cos<T>, x);
}

template <class T>
HWY_INLINE Lanes<T> tan(Lanes<T> x) {
  return each_lane<T>(detail::system_tan<T>, x);
}

#endif

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
