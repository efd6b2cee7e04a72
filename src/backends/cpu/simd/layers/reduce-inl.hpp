// The building blocks of SIMD reductions. A .cpp file includes this one directly, once for each instruction set, so it
// has no include guard.
#include <algorithm>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {

// An operation has a neutral element, combines two vectors, and reduces the lanes of one vector to a scalar.

template <class T>
struct Sum {
  static constexpr T neutral = 0;
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) { return a + b; }
  static HWY_INLINE T across_lanes(Lanes<T> a) { return sum_of_lanes(a.raw); }
};

template <class T>
struct Product {
  static constexpr T neutral = 1;
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) { return a * b; }
  static HWY_INLINE T across_lanes(Lanes<T> a) { return of_halves(Tag<T>(), a.raw); }

  template <class D>
  static HWY_INLINE T of_halves([[maybe_unused]] D d, hn::Vec<D> a) {
#if HWY_TARGET != HWY_SCALAR
    if constexpr (hn::MaxLanes(D()) > 1) {
      const hn::Half<D> half;
      return of_halves(half, hn::Mul(hn::LowerHalf(half, a), hn::UpperHalf(half, a)));
    }
#endif
    return hn::GetLane(a);
  }
};

template <class T, bool Largest>
struct Extreme {
  static constexpr T neutral = std::numeric_limits<T>::infinity() * (Largest ? -1 : 1);
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) { return Largest ? maximum(a, b) : minimum(a, b); }
  static HWY_INLINE T across_lanes(Lanes<T> a) {
    if (!hn::AllFalse(Tag<T>(), hn::IsNaN(a.raw))) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(Largest ? hn::MaxOfLanes(Tag<T>(), a.raw) : hn::MinOfLanes(Tag<T>(), a.raw));
  }
};

// A term is a function `(offset, count, result)` that returns the `count` values at `offset`. `result` is the index of
// the result that they belong to. This one reads an array as it is.
template <class T>
struct Element {
  HWY_INLINE Lanes<T> operator()(std::int64_t offset, std::int64_t count, std::int64_t /*result*/) const {
    return load(x + offset, count);
  }
  const T* x;
};

// Combines `steps` vectors that lie `step` apart. Four independent accumulators hide the latency of the operation.
template <class Op, class T, class Term>
HWY_INLINE Lanes<T> accumulate(const Term& term, std::int64_t offset, std::int64_t steps, std::int64_t step,
                               std::int64_t count, std::int64_t result) {
  Lanes<T> a = splat(Op::neutral);
  Lanes<T> b = a;
  Lanes<T> c = a;
  Lanes<T> d = a;
  for (; steps >= 4; steps -= 4, offset += 4 * step) {
    a = Op::combine(a, term(offset, count, result));
    b = Op::combine(b, term(offset + step, count, result));
    c = Op::combine(c, term(offset + 2 * step, count, result));
    d = Op::combine(d, term(offset + 3 * step, count, result));
  }
  for (; steps > 0; --steps, offset += step) a = Op::combine(a, term(offset, count, result));
  return Op::combine(Op::combine(a, b), Op::combine(c, d));
}

// Reduces `width` contiguous values to one.
template <class Op, class T, class Term>
HWY_INLINE T reduce_row(const Term& term, std::int64_t offset, std::int64_t width, std::int64_t result) {
  // With narrow vectors each accumulator would add many terms and lose accuracy, so they start afresh after this many.
  constexpr std::int64_t max_steps = 128;
  const std::int64_t vectors = width / lanes<T>;
  Lanes<T> total = splat(Op::neutral);
  for (std::int64_t done = 0; done < vectors; done += max_steps) {
    const std::int64_t steps = std::min(max_steps, vectors - done);
    total = Op::combine(total, accumulate<Op, T>(term, offset + done * lanes<T>, steps, lanes<T>, lanes<T>, result));
  }
  if (const std::int64_t rest = width % lanes<T>; rest > 0) {
    total = Op::combine(total, first_lanes(term(offset + width - rest, rest, result).raw, rest, Op::neutral));
  }
  return Op::across_lanes(total);
}

}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
