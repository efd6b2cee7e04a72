// The type that formulas are evaluated on. Highway's exp and log are wrong outside their stated ranges, so kernels
// use only the guarded versions here. Compiled once for each target.
#if defined(CATENA_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef CATENA_LANES_INL
#undef CATENA_LANES_INL
#else
#define CATENA_LANES_INL
#endif

#include <hwy/contrib/math/math-inl.h>

#include <cmath>
#include <limits>

#include "backends/cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

template <class T>
struct Lanes {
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

    hn::Mask<Tag<T>> raw;
  };
  HWY_INLINE Mask operator==(Lanes other) const { return {hn::Eq(raw, other.raw)}; }
  HWY_INLINE Mask operator<(Lanes other) const { return {hn::Lt(raw, other.raw)}; }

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

/// These two give NaN if either side is NaN.
template <class T>
HWY_INLINE Lanes<T> maximum(Lanes<T> a, Lanes<T> b) {
  return where((a < b) | isnan(b), b, a);
}

template <class T>
HWY_INLINE Lanes<T> minimum(Lanes<T> a, Lanes<T> b) {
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

/// NaN becomes `high`.
template <class T>
HWY_INLINE Lanes<T> clamp(Lanes<T> x, double low, double high) {
  return where(x < Lanes<T>(high), where(x < Lanes<T>(low), Lanes<T>(low), x), Lanes<T>(high));
}

template <class T>
HWY_INLINE Lanes<T> exp(Lanes<T> x) {
  // Just beyond where the result underflows to zero and overflows to infinity.
  const Lanes<T> bounded = sizeof(T) == 4 ? clamp(x, -105, 89) : clamp(x, -746, 710);
  return where(isnan(x), x, Lanes<T>(hn::Exp(Tag<T>(), bounded.raw)));
}

template <class T>
HWY_INLINE Lanes<T> log(Lanes<T> x) {
  using Limits = std::numeric_limits<double>;
  const Lanes<T> zero(0);
  const Lanes<T> infinity(Limits::infinity());
  const Lanes<T> special = where(x == zero, -infinity, where(x < zero, Lanes<T>(Limits::quiet_NaN()), x));
  return where((zero < x) & (x < infinity), Lanes<T>(hn::Log(Tag<T>(), x.raw)), special);
}

template <class T>
HWY_INLINE Lanes<T> tanh(Lanes<T> x) {
  return where(isnan(x), x, Lanes<T>(hn::Tanh(Tag<T>(), clamp(x, -20, 20).raw)));
}

// exp(y log x) would lose digits, and pow has two dozen special cases.
template <class T>
HWY_INLINE Lanes<T> pow(Lanes<T> x, Lanes<T> y) {
  T bases[lanes<T>];
  T exponents[lanes<T>];
  store(x.raw, bases);
  store(y.raw, exponents);
  for (std::int64_t i = 0; i < lanes<T>; ++i) bases[i] = std::pow(bases[i], exponents[i]);
  return load(bases);
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
