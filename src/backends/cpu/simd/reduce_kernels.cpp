#include "backends/cpu/simd/reduce_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/reduce_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

using detail::Reduction;

template <class T>
struct Sum {
  static constexpr T neutral = 0;
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) { return a + b; }
  static HWY_INLINE T finish(Lanes<T> a) { return sum_of_lanes(a.raw); }
};

template <class T, bool Largest>
struct Extreme {
  static constexpr T neutral = std::numeric_limits<T>::infinity() * (Largest ? -1 : 1);
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) {
    return where((Largest ? a < b : b < a) | isnan(b), b, a);
  }
  static HWY_INLINE T finish(Lanes<T> a) {
    if (!hn::AllFalse(Tag<T>(), hn::IsNaN(a.raw))) return std::numeric_limits<T>::quiet_NaN();
    return hn::GetLane(Largest ? hn::MaxOfLanes(Tag<T>(), a.raw) : hn::MinOfLanes(Tag<T>(), a.raw));
  }
};

// A term gives `count` values at an offset, for the result with the given index.

template <class T>
struct Element {
  HWY_INLINE Lanes<T> operator()(std::int64_t offset, std::int64_t count, std::int64_t /*result*/) const {
    return load(x + offset, count);
  }
  const T* x;
};

template <class T, bool Down>
struct Product {
  HWY_INLINE Lanes<T> operator()(std::int64_t offset, std::int64_t count, std::int64_t result) const {
    const Lanes<T> a_center = Down ? load(factors.a_center + result, count) : splat(factors.a_center[result]);
    const Lanes<T> b_center = Down ? load(factors.b_center + result, count) : splat(factors.b_center[result]);
    return (Lanes<T>(load(factors.a + offset, count)) - a_center) *
           (Lanes<T>(load(factors.b + offset, count)) - b_center);
  }
  Centered<T> factors;
};

// Combines `steps` terms. Four chains hide the latency of one.
template <class Op, class T, class Term>
HWY_INLINE Lanes<T> chain(const Term& term, std::int64_t offset, std::int64_t steps, std::int64_t step,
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

template <class Op, class T, class Term>
HWY_INLINE T reduce_row(const Term& term, std::int64_t offset, std::int64_t width, std::int64_t result) {
  // Narrow vectors would make the chains long, and their sums inexact.
  constexpr std::int64_t longest_chain = 128;
  const std::int64_t vectors = width / lanes<T>;
  Lanes<T> total = splat(Op::neutral);
  for (std::int64_t done = 0; done < vectors; done += longest_chain) {
    const std::int64_t steps = std::min(longest_chain, vectors - done);
    total = Op::combine(total, chain<Op, T>(term, offset + done * lanes<T>, steps, lanes<T>, lanes<T>, result));
  }
  if (const std::int64_t rest = width % lanes<T>; rest > 0) {
    total = Op::combine(total, first_lanes(term(offset + width - rest, rest, result).raw, rest, Op::neutral));
  }
  return Op::finish(total);
}

template <bool Down, class Op, class T, class Term>
void reduce_block(const Term term, const Rows block, T* out) {
  if constexpr (Down) {
    std::int64_t column = 0;
    for (; column + lanes<T> <= block.width; column += lanes<T>) {
      store(chain<Op, T>(term, column, block.rows, block.step, lanes<T>, column).raw, out + column);
    }
    if (const std::int64_t rest = block.width - column; rest > 0) {
      store(chain<Op, T>(term, column, block.rows, block.step, rest, column).raw, out + column, rest);
    }
  } else {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      out[row] = reduce_row<Op, T>(term, row * block.step, block.width, row);
    }
  }
}

template <bool Down, class T>
void reduce(Reduction reduction, const T* x, const Rows& block, T* out) {
  if (reduction == Reduction::sum) {
    reduce_block<Down, Sum<T>>(Element<T>{x}, block, out);
  } else if (reduction == Reduction::max) {
    reduce_block<Down, Extreme<T, true>>(Element<T>{x}, block, out);
  } else {
    reduce_block<Down, Extreme<T, false>>(Element<T>{x}, block, out);
  }
}

template <bool Down, class T>
void centered(const Centered<T>& factors, const Rows& block, T* out) {
  reduce_block<Down, Sum<T>>(Product<T, Down>{factors}, block, out);
}

template <class T>
void softmax(const T* x, const Rows& block, bool logarithm, T* out) {
  const std::int64_t width = block.width;
  for (std::int64_t row = 0; row < block.rows; ++row, x += block.step, out += block.step) {
    const Lanes<T> largest = splat(reduce_row<Extreme<T, true>, T>(Element<T>{x}, 0, width, 0));
    double total = 0;
    for (std::int64_t start = 0; start < width; start += longest_row) {
      Lanes<T> partial(0);
      for (std::int64_t i = start; i < std::min(width, start + longest_row); i += lanes<T>) {
        const Lanes<T> shifted = Lanes<T>(load(x + i, width - i)) - largest;
        const Lanes<T> power = exp(Lanes<T>(first_lanes(shifted.raw, width - i, T{0})));
        partial = partial + first_lanes(power.raw, width - i, T{0});
        store((logarithm ? shifted : power).raw, out + i, width - i);
      }
      total += static_cast<double>(sum_of_lanes(partial.raw));
    }
    const Lanes<T> correction = splat(logarithm ? std::log(static_cast<T>(total)) : static_cast<T>(total));
    for (std::int64_t i = 0; i < width; i += lanes<T>) {
      const Lanes<T> value = load(out + i, width - i);
      store((logarithm ? value - correction : value / correction).raw, out + i, width - i);
    }
  }
}

template <class T>
constexpr ReduceKernels<T> reduce_kernels_table{reduce<false, T>, reduce<true, T>, centered<false, T>,
                                                centered<true, T>, softmax<T>};
CATENA_TARGET_TABLES(reduce_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace catena::cpu {
CATENA_DISPATCH_TABLES(ReduceKernels, reduce_kernels)
}
#endif
