#include "backends/cpu/simd/layers/reduce_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/reduce_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/layers/reduce-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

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
void reduce(Fold fold, const T* x, const Rows& block, T* out) {
  if (fold == Fold::sum) {
    reduce_block<PerColumn, Sum<T>>(Element<T>{x}, block, out);
  } else if (fold == Fold::product) {
    reduce_block<PerColumn, Product<T>>(Element<T>{x}, block, out);
  } else if (fold == Fold::max) {
    reduce_block<PerColumn, Extreme<T, true>>(Element<T>{x}, block, out);
  } else {
    reduce_block<PerColumn, Extreme<T, false>>(Element<T>{x}, block, out);
  }
}

template <bool PerColumn, class T>
void centered(const Centered<T>& factors, const Rows& block, T* out) {
  reduce_block<PerColumn, Sum<T>>(CenteredProduct<T, PerColumn>{factors}, block, out);
}

// Finds the maximum, and then looks for it.
template <class T>
std::int64_t argmax_of_row(const T* x, std::int64_t count) {
  const Lanes<T> largest = splat(reduce_row<Extreme<T, true>, T>(Element<T>{x}, 0, count, 0));
  for (std::int64_t i = 0;; i += lanes<T>) {
    const Lanes<T> values = load(x + i, count - i);
    const std::int64_t found = hn::FindFirstTrue(Tag<T>(), ((values == largest) | isnan(values)).raw);
    if (found >= 0) return i + found;
  }
}

template <class T>
void argmax_per_column(const T* x, const Rows& block, std::int64_t* positions) {
  using Index = hwy::MakeSigned<T>;
  constexpr std::int64_t rows_at_once = 4;
  T largest[max_argmax_columns];
  Index chosen[max_argmax_columns];
  for (std::int64_t top = 0; top < block.rows; top += rows_at_once) {
    for_each_vector<T>(block.width, [&](std::int64_t i, std::int64_t count) HWY_ATTR {
      Lanes<T> best = top == 0 ? load(x + i, count) : load(largest + i);
      Vector<Index> position = top == 0 ? splat(Index{0}) : load(chosen + i);
      for (std::int64_t row = top; row < std::min(top + rows_at_once, block.rows); ++row) {
        const Lanes<T> value = load(x + row * block.step + i, count);
        const auto stays = (value <= best) | isnan(best);
        best = where(stays, best, value);
        position = hn::IfThenElse(hn::RebindMask(Tag<Index>(), stays.raw), position, splat(static_cast<Index>(row)));
      }
      store(best.raw, largest + i);
      store(position, chosen + i);
    });
  }
  std::copy_n(chosen, block.width, positions);
}

template <class T>
constexpr ReduceKernels<T> reduce_kernels_table{reduce<false, T>,  reduce<true, T>,  centered<false, T>,
                                                centered<true, T>, argmax_of_row<T>, argmax_per_column<T>};
CATENA_TARGET_TABLES(reduce_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(ReduceKernels, reduce_kernels)
#endif
