#include "backends/cpu/simd/layers/reduce_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/reduce_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/layers/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

using detail::Reduction;

// The term (a - a_center) * (b - b_center).
template <class T, bool PerColumn>
struct CenteredProduct {
  HWY_INLINE Lanes<T> operator()(std::int64_t offset, std::int64_t count, std::int64_t result) const {
    const Lanes<T> a_center = PerColumn ? load(factors.a_center + result, count) : splat(factors.a_center[result]);
    const Lanes<T> b_center = PerColumn ? load(factors.b_center + result, count) : splat(factors.b_center[result]);
    return (Lanes<T>(load(factors.a + offset, count)) - a_center) *
           (Lanes<T>(load(factors.b + offset, count)) - b_center);
  }
  Centered<T> factors;
};

// Reduces several neighbouring vectors of columns at once, so that whole cache lines are used. Each has one accumulator
// for the even rows and one for the odd rows.
template <class Op, int Vectors, class T, class Term>
HWY_INLINE void reduce_columns(const Term& term, const Rows& block, std::int64_t column, T* out) {
  Lanes<T> even[std::size_t{Vectors}];
  Lanes<T> odd[std::size_t{Vectors}];
  for (int v = 0; v < Vectors; ++v) even[v] = odd[v] = splat(Op::neutral);
  const auto add_row = [&](Lanes<T>* sums, std::int64_t row) HWY_ATTR {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      const std::int64_t at = column + v * lanes<T>;
      sums[v] = Op::combine(sums[v], term(row * block.step + at, lanes<T>, at));
    }
  };
  for (std::int64_t row = 0; row + 1 < block.rows; row += 2) {
    add_row(even, row);
    add_row(odd, row + 1);
  }
  if (block.rows % 2 != 0) add_row(even, block.rows - 1);
  for (int v = 0; v < Vectors; ++v) store(Op::combine(even[v], odd[v]).raw, out + column + v * lanes<T>);
}

template <bool PerColumn, class Op, class T, class Term>
void reduce_block(const Term term, const Rows block, T* out) {
  if constexpr (PerColumn) {
    std::int64_t column = 0;
    for (; column + 4 * lanes<T> <= block.width; column += 4 * lanes<T>)
      reduce_columns<Op, 4>(term, block, column, out);
    for (; column + 2 * lanes<T> <= block.width; column += 2 * lanes<T>)
      reduce_columns<Op, 2>(term, block, column, out);
    for (; column + lanes<T> <= block.width; column += lanes<T>) {
      store(accumulate<Op, T>(term, column, block.rows, block.step, lanes<T>, column).raw, out + column);
    }
    if (const std::int64_t rest = block.width - column; rest > 0) {
      store(accumulate<Op, T>(term, column, block.rows, block.step, rest, column).raw, out + column, rest);
    }
  } else {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      out[row] = reduce_row<Op, T>(term, row * block.step, block.width, row);
    }
  }
}

template <bool PerColumn, class T>
void reduce(Reduction reduction, const T* x, const Rows& block, T* out) {
  if (reduction == Reduction::sum) {
    reduce_block<PerColumn, Sum<T>>(Element<T>{x}, block, out);
  } else if (reduction == Reduction::max) {
    reduce_block<PerColumn, Extreme<T, true>>(Element<T>{x}, block, out);
  } else {
    reduce_block<PerColumn, Extreme<T, false>>(Element<T>{x}, block, out);
  }
}

template <bool PerColumn, class T>
void centered(const Centered<T>& factors, const Rows& block, T* out) {
  reduce_block<PerColumn, Sum<T>>(CenteredProduct<T, PerColumn>{factors}, block, out);
}

template <class T>
constexpr ReduceKernels<T> reduce_kernels_table{reduce<false, T>, reduce<true, T>, centered<false, T>,
                                                centered<true, T>};
CATENA_TARGET_TABLES(reduce_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(ReduceKernels, reduce_kernels)
#endif
