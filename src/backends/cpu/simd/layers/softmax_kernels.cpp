// Each kernel is written once, as passes over a group of lines. A group is a few rows, or all the columns of a block.
#include "backends/cpu/simd/layers/softmax_kernels.hpp"

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/softmax_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/layers/reduce-inl.hpp"
#include "backends/cpu/simd/layers/weights-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// A pass calls its body with `(offset, count, own)` for each vector. Given an array with a value for each line of the
// group, `own` returns the values for the lanes of this vector. `fold` also combines what the body returns.

// Each pass over a row needs the result of the one before it. Taking several rows through each pass together gives the
// processor independent work to overlap.
template <class T>
struct RowGroup {
  static constexpr std::int64_t capacity = 4;

  template <class Body>
  static HWY_INLINE void for_each(const Rows& block, const Body& body) {
    // Long rows go one at a time, so that the later passes find them in the cache.
    const std::int64_t at_once = block.width > 1024 ? 1 : capacity;
    for (std::int64_t first = 0; first < block.rows; first += at_once)
      body(RowGroup{block, first, std::min(at_once, block.rows - first)});
  }

  template <class Op, class Term>
  HWY_INLINE void fold(T* results, const Term& term) const {
    for (std::int64_t line = 0; line < lines; ++line) {
      const auto own = [line](const T* values) HWY_ATTR -> Lanes<T> { return splat(values[line]); };
      const auto at = [&](std::int64_t offset, std::int64_t count, std::int64_t /*result*/)
                          HWY_ATTR -> Lanes<T> { return term(offset, count, own); };
      results[line] = reduce_row<Op, T>(at, (first + line) * block.step, block.width, 0);
    }
  }

  template <class Body>
  HWY_INLINE void pass(const Body& body) const {
    for (std::int64_t line = 0; line < lines; ++line) {
      const auto own = [line](const T* values) HWY_ATTR -> Lanes<T> { return splat(values[line]); };
      const std::int64_t start = (first + line) * block.step;
      for_each_vector<T>(block.width,
                         [&](std::int64_t i, std::int64_t count) HWY_ATTR { body(start + i, count, own); });
    }
  }

  Rows block;
  std::int64_t first;  // the number of the first line
  std::int64_t lines;
};

template <class T>
struct ColumnGroup {
  static constexpr std::int64_t capacity = max_softmax_columns;

  template <class Body>
  static HWY_INLINE void for_each(const Rows& block, const Body& body) {
    body(ColumnGroup{block, 0, block.width});
  }

  // A few rows at a time are combined in a register, which also keeps a long sum accurate.
  template <class Op, class Term>
  HWY_INLINE void fold(T* results, const Term& term) const {
    constexpr std::int64_t at_once = 8;
    for (std::int64_t top = 0; top < block.rows; top += at_once) {
      for (std::int64_t i = 0; i < lines; i += lanes<T>) {
        const auto own = [i](const T* values) HWY_ATTR -> Lanes<T> { return load(values + i); };
        Lanes<T> value = splat(Op::neutral);
        for (std::int64_t row = top; row < std::min(top + at_once, block.rows); ++row)
          value = Op::combine(value, term(row * block.step + i, lines - i, own));
        store((top == 0 ? value : Op::combine(load(results + i), value)).raw, results + i);
      }
    }
  }

  template <class Body>
  HWY_INLINE void pass(const Body& body) const {
    for (std::int64_t row = 0; row < block.rows; ++row) {
      for_each_vector<T>(lines, [&](std::int64_t i, std::int64_t count) HWY_ATTR {
        body(row * block.step + i, count, [i](const T* values) HWY_ATTR -> Lanes<T> { return load(values + i); });
      });
    }
  }

  Rows block;
  std::int64_t first;
  std::int64_t lines;
};

// A maximum that may lose a NaN, which is faster. The sum of exponentials finds the NaN anyway.
template <class T>
struct LargestNumber {
  static constexpr T neutral = -std::numeric_limits<T>::infinity();
  static HWY_INLINE Lanes<T> combine(Lanes<T> a, Lanes<T> b) { return hn::Max(a.raw, b.raw); }
  static HWY_INLINE T across_lanes(Lanes<T> a) { return hn::GetLane(hn::MaxOfLanes(Tag<T>(), a.raw)); }
};

// Finds each line's largest value and the sum of its exponentials, which go to `powers` too unless that is null.
template <class T, bool IsQuick = false, class Group>
HWY_NOINLINE void sum_exponentials(const Group group, const T* x, T* HWY_RESTRICT largest, T* HWY_RESTRICT total,
                                   T* powers) {
  group.template fold<LargestNumber<T>>(
      largest, [&](std::int64_t at, std::int64_t count, auto /*own*/) HWY_ATTR { return load(x + at, count); });
  group.template fold<Sum<T>>(total, [&](std::int64_t at, std::int64_t count, auto own) HWY_ATTR {
    Lanes<T> power[] = {first_lanes((Lanes<T>(load(x + at, count)) - own(largest)).raw, count, T{0})};
    if constexpr (IsQuick) {
      exponentiate(power);
    } else {
      power[0] = exp(power[0]);
    }
    if (powers != nullptr) store(power[0].raw, powers + at, count);
    return power[0];
  });
}

template <class T, class Group, bool IsQuick = false>
void softmax(const T* x, const Rows& block, bool logarithm, T* y) {
  Group::for_each(block, [&](const Group group) HWY_ATTR {
    T largest[Group::capacity];
    T total[Group::capacity];
    sum_exponentials<T, IsQuick>(group, x, largest, total, logarithm ? nullptr : y);
    for_each_vector<T>(group.lines, [&](std::int64_t i, std::int64_t count) HWY_ATTR {
      const Lanes<T> sum = first_lanes(load(total + i, count), count, T{1});
      store((logarithm ? log(sum) : Lanes<T>(1) / sum).raw, total + i, count);
    });
    if (logarithm) {
      group.pass([&](std::int64_t at, std::int64_t count, auto own) HWY_ATTR {
        store((Lanes<T>(load(x + at, count)) - own(largest) - own(total)).raw, y + at, count);
      });
    } else {
      group.pass([&](std::int64_t at, std::int64_t count, auto own)
                     HWY_ATTR { store((own(total) * load(y + at, count)).raw, y + at, count); });
    }
  });
}

template <class T, class Group>
void softmax_grad(const T* y, const T* gy, const Rows& block, bool logarithm, T* gx) {
  Group::for_each(block, [&](const Group group) HWY_ATTR {
    T total[Group::capacity];
    group.template fold<Sum<T>>(total, [&](std::int64_t at, std::int64_t count, auto /*own*/) HWY_ATTR {
      return logarithm ? load(gy + at, count) : hn::Mul(load(y + at, count), load(gy + at, count));
    });
    group.pass([&](std::int64_t at, std::int64_t count, auto own) HWY_ATTR {
      const Lanes<T> value = load(y + at, count);
      const Lanes<T> gradient = load(gy + at, count);
      store((logarithm ? gradient - exp(value) * own(total) : value * (gradient - own(total))).raw, gx + at, count);
    });
  });
}

template <class T, class Group>
void sums(const T* x, const Rows& block, T* largest, T* total, T* spread) {
  Group::for_each(block, [&](const Group group) HWY_ATTR {
    T top[Group::capacity];
    T sum[Group::capacity];
    sum_exponentials<T>(group, x, top, sum, nullptr);
    // Beside an infinite maximum the sum is NaN anyway, so it does not show whether the maximum has lost a NaN.
    if (std::any_of(top, top + group.lines, [](T value) { return !std::isfinite(value); })) {
      group.template fold<Extreme<T, true>>(
          top, [&](std::int64_t at, std::int64_t count, auto /*own*/) HWY_ATTR { return load(x + at, count); });
    }
    std::copy_n(top, group.lines, largest + group.first);
    std::copy_n(sum, group.lines, total + group.first);
    if (spread == nullptr) return;
    group.template fold<Sum<T>>(sum, [&](std::int64_t at, std::int64_t count, auto own)
                                         HWY_ATTR { return Lanes<T>(load(x + at, count)) - own(top); });
    std::copy_n(sum, group.lines, spread + group.first);
  });
}

template <class T>
void weigh(T* scores, const Rows& block) {
  softmax<T, RowGroup<T>, sizeof(T) == 4 && HWY_NATIVE_FMA>(scores, block, false, scores);
}

// The compiler vectorizes the next two.

template <class T>
bool hide(const std::uint8_t* HWY_RESTRICT visible, std::int64_t count, T* HWY_RESTRICT scores) {
  std::uint8_t any = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const T score = scores[i];
    scores[i] = visible[i] != 0 ? score : -std::numeric_limits<T>::infinity();
    any |= visible[i];
  }
  return any != 0;
}

template <class T>
void drop(const T* x, const std::uint8_t* HWY_RESTRICT is_kept, std::int64_t count, T scale, T* y) {
  for (std::int64_t i = 0; i < count; ++i) y[i] = x[i] * (static_cast<T>(is_kept[i]) * scale);
}

template <class T>
bool add_mask(const T* mask, std::int64_t count, T* scores) {
  constexpr T hidden = -std::numeric_limits<T>::infinity();
  bool any = false;
  for_each_vector<T>(count, [&](std::int64_t i, std::int64_t n) HWY_ATTR {
    const Lanes<T> term = first_lanes(load(mask + i, n), n, hidden);
    const auto is_hidden = term == splat(hidden);
    store(where(is_hidden, term, term + load(scores + i, n)).raw, scores + i, n);
    any = any || !is_hidden.all();
  });
  return any;
}

template <class T, class Group>
constexpr SoftmaxLines<T> lines_of{softmax<T, Group>, softmax_grad<T, Group>, sums<T, Group>};

template <class T>
constexpr SoftmaxLoops<T> softmax_loops_table{
    lines_of<T, RowGroup<T>>, lines_of<T, ColumnGroup<T>>, weigh<T>, hide<T>, add_mask<T>, drop<T>};
CATENA_TARGET_TABLES(softmax_loops)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(SoftmaxLoops, softmax_loops)
#endif
