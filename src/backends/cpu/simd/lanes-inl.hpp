// Lanes, the vector type on which formulas are evaluated, with the exponentials and logarithms that many kernels use.
// math-inl.hpp has the other math functions. Highway's own are wrong outside their stated ranges, so kernels use only
// the guarded versions in these two files. This file is compiled once for each instruction set.
#if defined(CATENA_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CATENA_LANES_INL
#undef CATENA_LANES_INL
#else
#define CATENA_LANES_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

/// One vector of T with arithmetic operators, so that a formula reads as it would for a scalar.
template <class T>
struct Lanes {
  Lanes() = default;
  HWY_INLINE Lanes(Vector<T> vector) : raw(vector) {}
  HWY_INLINE explicit Lanes(double value) : raw(splat(static_cast<T>(value))) {}

  HWY_INLINE Lanes operator-() const { return hn::Neg(raw); }
  HWY_INLINE Lanes operator+(Lanes other) const { return hn::Add(raw, other.raw); }
  HWY_INLINE Lanes operator-(Lanes other) const { return hn::Sub(raw, other.raw); }
  HWY_INLINE Lanes operator*(Lanes other) const { return hn::Mul(raw, other.raw); }
  HWY_INLINE Lanes operator/(Lanes other) const { return hn::Div(raw, other.raw); }

  struct Mask {
    HWY_INLINE Mask operator&(Mask other) const { return {hn::And(raw, other.raw)}; }
    HWY_INLINE Mask operator|(Mask other) const { return {hn::Or(raw, other.raw)}; }
    HWY_INLINE Mask operator!() const { return {hn::Not(raw)}; }
    HWY_INLINE bool all() const { return hn::AllTrue(Tag<T>(), raw); }
    HWY_INLINE bool any() const { return !hn::AllFalse(Tag<T>(), raw); }

    hn::Mask<Tag<T>> raw;
  };
  HWY_INLINE Mask operator==(Lanes other) const { return {hn::Eq(raw, other.raw)}; }
  HWY_INLINE Mask operator<(Lanes other) const { return {hn::Lt(raw, other.raw)}; }
  HWY_INLINE Mask operator<=(Lanes other) const { return {hn::Le(raw, other.raw)}; }

  Vector<T> raw;
};

template <class T>
HWY_INLINE Lanes<T> where(typename Lanes<T>::Mask condition, Lanes<T> yes, Lanes<T> no) {
  return hn::IfThenElse(condition.raw, yes.raw, no.raw);
}

template <class T>
HWY_INLINE typename Lanes<T>::Mask isnan(Lanes<T> x) {
  return {hn::IsNaN(x.raw)};
}

/// Whether `hn::Max` and `hn::Min` return their second argument if the two are equal or either is NaN, as x86 does.
inline constexpr bool extremes_prefer_second = HWY_TARGET <= HWY_SSE4;

/// `maximum` and `minimum` return NaN if either argument is NaN.
template <class T>
HWY_INLINE Lanes<T> maximum(Lanes<T> a, Lanes<T> b) {
  if constexpr (extremes_prefer_second) return where<T>(isnan(b), b, hn::Max(b.raw, a.raw));
  return where((a < b) | isnan(b), b, a);
}

template <class T>
HWY_INLINE Lanes<T> minimum(Lanes<T> a, Lanes<T> b) {
  if constexpr (extremes_prefer_second) return where<T>(isnan(b), b, hn::Min(b.raw, a.raw));
  return where((b < a) | isnan(b), b, a);
}

template <class T>
HWY_INLINE Lanes<T> fma(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}

template <class T>
HWY_INLINE Lanes<T> abs(Lanes<T> x) {
  return hn::Abs(x.raw);
}

template <class T>
HWY_INLINE Lanes<T> sqrt(Lanes<T> x) {
#if HWY_TARGET == HWY_SCALAR
  return splat(std::sqrt(hn::GetLane(x.raw)));  // Highway's scalar target only approximates it
#else
  return hn::Sqrt(x.raw);
#endif
}

template <class T>
HWY_INLINE Lanes<T> floor(Lanes<T> x) {
#if HWY_TARGET == HWY_SCALAR
  return splat(std::floor(hn::GetLane(x.raw)));
#else
  return hn::Floor(x.raw);
#endif
}

template <class T>
HWY_INLINE Lanes<T> copysign(Lanes<T> magnitude, Lanes<T> sign) {
  return hn::CopySign(magnitude.raw, sign.raw);
}

/// The result for NaN depends on the processor, so callers handle NaN themselves.
template <class T>
HWY_INLINE Lanes<T> clamp(Lanes<T> x, double low, double high) {
  return hn::Min(hn::Max(x.raw, Lanes<T>(low).raw), Lanes<T>(high).raw);
}

/// Evaluates a polynomial by Horner's rule. The coefficient of the highest power comes first.
template <class T, class... Lower>
HWY_INLINE Lanes<T> polynomial(Lanes<T> x, double highest, Lower... lower) {
  Lanes<T> sum(highest);
  ((sum = fma(sum, x, Lanes<T>(lower))), ...);
  return sum;
}

/// Computes exp(x) in float32 as 2^power * (1 + excess), with two thirds of the instructions that Highway takes. It
/// reduces x to power * ln 2 + rest, and takes `excess` from the Taylor series of exp(rest) - 1.
struct Exponential {
  using Bits = Vector<std::uint32_t>;
  static constexpr int fraction_bits = 23;

  HWY_INLINE explicit Exponential(Lanes<float> x) {
    // Adding 1.5 * 2^23 rounds a float to an integer, which then stands in the lowest bits of the sum.
    const Lanes<float> shifter(0x1.8p23);
    const Lanes<float> shifted = fma(x, Lanes<float>(std::numbers::log2e), shifter);
    whole = shifted - shifter;
    // ln 2 is subtracted in two parts (Cody and Waite). The first has so few bits that its multiples are exact.
    constexpr double short_ln2 = 355.0 / 512;
    const Lanes<float> rest =
        fma(whole, Lanes<float>(short_ln2 - std::numbers::ln2), fma(whole, Lanes<float>(-short_ln2), x));
    excess = fma(rest * rest, polynomial(rest, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5), rest);
    power = hn::BitCast(Tag<std::uint32_t>(), shifted.raw);
  }

  /// Returns x * 2^n, where `exponent` is n shifted to a float's exponent field. The result must be a normal number.
  static HWY_INLINE Lanes<float> scaled(Lanes<float> x, Bits exponent) {
    return hn::BitCast(Tag<float>(), hn::Add(hn::BitCast(Tag<std::uint32_t>(), x.raw), exponent));
  }

  /// Returns exp(x). The power is applied in two halves, so that the result may overflow or be denormal.
  HWY_INLINE Lanes<float> value() const {
    const Lanes<float> one(1);
#if HWY_TARGET <= HWY_AVX3
    return Vector<float>{_mm512_scalef_ps((one + excess).raw.raw, whole.raw.raw)};
#else
    const Bits half = hn::ShiftLeft<fraction_bits>(hn::ShiftRight<1>(power));
    const Lanes<float> factor = scaled(one, half);
    return fma(factor, excess, factor) * scaled(one, hn::Sub(hn::ShiftLeft<fraction_bits>(power), half));
#endif
  }

  /// Returns exp(x) - 1, without cancellation for a small x. 2^power must be a normal number.
  HWY_INLINE Lanes<float> less_one() const {
    const Lanes<float> one(1);
    const Lanes<float> factor = scaled(one, hn::ShiftLeft<fraction_bits>(power));
    return fma(factor, excess, factor - one);
  }

  Lanes<float> excess;
  Lanes<float> whole;  // the power, as a float
  Bits power;
};

template <class T>
HWY_INLINE Lanes<T> exp(Lanes<T> x) {
  // The bounds lie just beyond where the result underflows to zero and overflows to infinity.
  if constexpr (sizeof(T) == 4 && extremes_prefer_second) {
    // NaN passes the bounds and every later step.
    return Exponential(hn::Min(splat(89.0F), hn::Max(splat(-105.0F), x.raw))).value();
  } else if constexpr (sizeof(T) == 4) {
    return where(isnan(x), x, Exponential(clamp(x, -105, 89)).value());
  } else {
    return where(isnan(x), x, Lanes<T>(hn::Exp(Tag<T>(), clamp(x, -746, 710).raw)));
  }
}

/// A constant as the sum of two doubles. On some systems, a long double would have no more digits than one.
struct Precise {
  double high;
  double low;
};

/// Splits a positive, finite x into 2^exponent * (1 + fraction), with the second factor between sqrt(1/2) and sqrt(2).
/// The logarithm of that factor is `fraction + rest`, where `fraction` is exact and `rest` is much smaller.
template <class T>
struct Logarithm {
  using Word = hwy::MakeUnsigned<T>;
  static constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

  HWY_INLINE explicit Logarithm(Lanes<T> given) : x(given) {
    const auto word = [](double value) { return std::bit_cast<Word>(static_cast<T>(value)); };
    const auto is_denormal = x < Lanes<T>(std::numeric_limits<T>::min());
    const Lanes<T> normal = where(is_denormal, x * Lanes<T>(0x1p60), x);
    // This offset makes the exponent field step up at sqrt(2) instead of at 2.
    const Word lowest = word(std::numbers::sqrt2 / 2);
    const auto bits = hn::Add(hn::BitCast(Tag<Word>(), normal.raw), splat<Word>(word(1) - lowest));
    // In the lowest bits of 2^fraction_bits, the field counts whole numbers.
    constexpr auto unit = static_cast<double>(Word{1} << fraction_bits);
    constexpr double bias = unit + std::numeric_limits<T>::max_exponent - 1;
    const Lanes<T> field = hn::BitCast(Tag<T>(), hn::Or(hn::ShiftRight<fraction_bits>(bits), splat(word(unit))));
    exponent = field - where(is_denormal, Lanes<T>(bias + 60), Lanes<T>(bias));
    const auto mantissa = hn::And(bits, splat<Word>((Word{1} << fraction_bits) - 1));
    fraction = Lanes<T>(hn::BitCast(Tag<T>(), hn::Add(mantissa, splat(lowest)))) - Lanes<T>(1);

    // With s = f / (2 + f), log(1 + f) = 2 atanh(s), and its first term 2 s is f - f^2 / 2 + s f^2 / 2.
    const Lanes<T> s = fraction / (Lanes<T>(2) + fraction);
    const Lanes<T> z = s * s;
    const Lanes<T> series = sizeof(T) == 4 ? polynomial(z, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3)
                                           : polynomial(z, 2.0 / 21, 2.0 / 19, 2.0 / 17, 2.0 / 15, 2.0 / 13, 2.0 / 11,
                                                        2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3);
    const Lanes<T> half_square = Lanes<T>(0.5) * fraction * fraction;
    rest = fma(s, fma(z, series, half_square), -half_square);
  }

  /// Returns the logarithm to a base, for any x, given the logarithms of 2 and of e to that base. The terms are added
  /// from the smallest up, so that a whole power of the base gives a whole number.
  HWY_INLINE Lanes<T> in_base(Precise log_of_2, Precise log_of_e) const {
    // These leading parts have so few bits that their multiples are exact.
    const auto leading = [](Precise value) { return static_cast<double>(static_cast<int>(value.high * 4096)) / 4096; };
    const auto trailing = [&](Precise value) { return Lanes<T>(value.high - leading(value) + value.low); };
    Lanes<T> sum = rest;
    if (log_of_e.high != 1) sum = fma(fraction, trailing(log_of_e), sum * Lanes<T>(log_of_e.high));
    if (log_of_2.high != 1) sum = fma(exponent, trailing(log_of_2), sum);
    Lanes<T> high = fraction;
    if (!HWY_NATIVE_FMA && log_of_e.high != 1) {
      // Without a fused multiply-add, only the product of a shortened fraction is exact.
      high = hn::And(fraction.raw, hn::BitCast(Tag<T>(), splat<Word>(~Word{0} << 13U)));
      sum = fma(fraction - high, Lanes<T>(leading(log_of_e)), sum);
    }
    sum = fma(exponent, Lanes<T>(leading(log_of_2)), fma(high, Lanes<T>(leading(log_of_e)), sum));

    const Lanes<T> zero(0);
    const Lanes<T> infinity(HUGE_VAL);
    const Lanes<T> special = where(x == zero, -infinity, where(x < zero, Lanes<T>(NAN), x));
    return where((zero < x) & (x < infinity), sum, special);
  }

  HWY_INLINE Lanes<T> natural() const { return in_base({std::numbers::ln2, 2.3190468138462996e-17}, {1, 0}); }

  Lanes<T> x;
  Lanes<T> exponent;
  Lanes<T> fraction;
  Lanes<T> rest;
};

template <class T>
HWY_INLINE Lanes<T> log(Lanes<T> x) {
  return Logarithm<T>(x).natural();
}

template <class T>
HWY_INLINE Lanes<T> tanh(Lanes<T> x) {
  if constexpr (sizeof(T) == 4) {
    // With e = exp(-2 |x|) - 1, tanh |x| = -e / (e + 2).
    const Lanes<T> change = Exponential(hn::Max((abs(x) * Lanes<T>(-2)).raw, splat(-40.0F))).less_one();
    return where(isnan(x), x, Lanes<T>(hn::CopySign((change / (change + Lanes<T>(2))).raw, x.raw)));
  } else {
    return where(isnan(x), x, Lanes<T>(hn::Tanh(Tag<T>(), clamp(x, -20, 20).raw)));
  }
}

template <class T>
HWY_INLINE Lanes<T> sigmoid(Lanes<T> x) {
  const Lanes<T> one(1);
  const Lanes<T> small = exp(-abs(x));
  return where(x < Lanes<T>(0), small, one) / (one + small);
}

template <class T>
HWY_INLINE Lanes<T> log1p(Lanes<T> x) {
  const Lanes<T> one(1);
  const Lanes<T> sum = one + x;
  Logarithm<T> logarithm(sum);
  logarithm.rest = logarithm.rest + (x - (sum - one)) / sum;  // corrects for the rounding of 1 + x
  return where(sum == one, x, logarithm.natural());
}

template <class T>
HWY_INLINE Lanes<T> expm1(Lanes<T> x) {
  const Lanes<T> one(1);
  if constexpr (sizeof(T) == 4) {
    const Lanes<T> near = where(x == Lanes<T>(0), x, Exponential(clamp(x, -30, 88)).less_one());
    const auto is_near = x <= Lanes<T>(88);
    return is_near.all() ? near : where(is_near, near, exp(x));
  } else {
    return where(abs(x) < one, Lanes<T>(hn::Expm1(Tag<T>(), clamp(x, -1, 1).raw)), exp(x) - one);
  }
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
