// Sorts each row of a matrix, or selects the first few of that order. Each number becomes an unsigned key that sorts as
// it does. Equal keys keep the order of their positions.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/scratch.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/layers/selection.hpp"

namespace catena::cpu {
namespace {

template <class T>
using SortKey = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

// Both zeros get the same key, and every NaN gets the largest. `descending` reverses the order.
template <class T>
SortKey<T> sort_key(T x, bool descending) {
  using Key = SortKey<T>;
  constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
  Key key = std::bit_cast<Key>(x) ^ sign;
  if constexpr (std::is_floating_point_v<T>) {
    const Key magnitude = key & ~sign;
    const Key is_negative = Key{0} - (std::bit_cast<Key>(x) >> (8 * sizeof(Key) - 1));
    key = std::isnan(x) ? ~Key{0} : sign + ((magnitude ^ is_negative) - is_negative);
  }
  return descending ? ~key : key;
}

template <class T>
struct SortItem {
  bool operator<(const SortItem& other) const {
    return key < other.key || (key == other.key && position < other.position);
  }

  SortKey<T> key;
  SortKey<T> position;
};

// A least-significant-digit radix sort, by bytes. Returns whichever of the two buffers ends up with the sorted items.
template <class T>
SortItem<T>* radix_sort(SortItem<T>* items, SortItem<T>* spare, std::int64_t size) {
  constexpr std::size_t digits = sizeof(T);
  const auto digit_of = [](const SortItem<T>& item, std::size_t digit) { return item.key >> (8 * digit) & 255U; };
  std::array<std::array<SortKey<T>, 256>, digits> counts{};
  for (std::int64_t i = 0; i < size; ++i) {
    for (std::size_t digit = 0; digit < digits; ++digit) ++counts[digit][digit_of(items[i], digit)];
  }
  for (std::size_t digit = 0; digit < digits; ++digit) {
    std::array<SortKey<T>, 256>& places = counts[digit];
    if (std::cmp_equal(places[digit_of(items[0], digit)], size)) continue;
    std::exclusive_scan(places.begin(), places.end(), places.begin(), SortKey<T>{0});
    for (std::int64_t i = 0; i < size; ++i) spare[places[digit_of(items[i], digit)]++] = items[i];
    std::swap(items, spare);
  }
  return items;
}

// For a short row, counting the keys that come before each one is faster than any sort, as it has no branches.
template <class T>
// NOLINTNEXTLINE(readability-non-const-parameter): the check misses a write whose index depends on T
void sort_by_rank(const T* x, std::int64_t size, bool descending, SortKey<T>* keys, std::int64_t* positions) {
  for (std::int64_t i = 0; i < size; ++i) keys[i] = sort_key(x[i], descending);
  for (std::int64_t i = 0; i < size; ++i) {
    SortKey<T> rank = 0;
    for (std::int64_t j = 0; j < i; ++j) rank += keys[j] <= keys[i] ? 1U : 0U;
    for (std::int64_t j = i + 1; j < size; ++j) rank += keys[j] < keys[i] ? 1U : 0U;
    positions[rank] = i;
  }
}

template <class T>
void sort_rows(const Array& x, bool descending, const Array& positions) {
  constexpr std::int64_t short_row = 48;
  const std::int64_t size = x.shape()[1];
  parallel_for(x.shape()[0], 32 * size, [&](std::int64_t first, std::int64_t last) {
    Scratch<SortItem<T>> items(2 * size);
    SortKey<T> keys[short_row];
    for (std::int64_t start = first * size; start < last * size; start += size) {
      const T* const row = host_pointer<const T>(x) + start;
      std::int64_t* const order = host_pointer<std::int64_t>(positions) + start;
      if (size <= short_row) {
        sort_by_rank(row, size, descending, keys, order);
        continue;
      }
      for (std::int64_t i = 0; i < size; ++i) items[i] = {sort_key(row[i], descending), static_cast<SortKey<T>>(i)};
      const SortItem<T>* const sorted = radix_sort(items.data(), items.data() + size, size);
      for (std::int64_t i = 0; i < size; ++i) order[i] = static_cast<std::int64_t>(sorted[i].position);
    }
  });
}

// Keeps the best `count` items so far in order. Most elements do not beat the worst of those, which one comparison of
// the numbers themselves shows; a NaN passes it, and is judged by its key.
template <class T, bool Descending>
void select_in_row(const T* x, std::int64_t size, std::int64_t count, SortItem<T>* best) {
  const auto item_at = [&](std::int64_t i) {
    return SortItem<T>{sort_key(x[i], Descending), static_cast<SortKey<T>>(i)};
  };
  const auto insert = [&](const SortItem<T>& item, std::int64_t place) {
    for (; place > 0 && item.key < best[place - 1].key; --place) best[place] = best[place - 1];
    best[place] = item;
  };
  for (std::int64_t i = 0; i < count; ++i) insert(item_at(i), i);
  T worst = x[best[count - 1].position];
  for (std::int64_t i = count; i < size; ++i) {
    if (Descending ? x[i] <= worst : x[i] >= worst) [[likely]]
      continue;
    if (item_at(i).key >= best[count - 1].key) continue;
    insert(item_at(i), count - 1);
    worst = x[best[count - 1].position];
  }
}

// The same for many items, whose insertion would take too long. Candidates gather behind the best ones, and whenever
// there are as many again, a selection keeps the better half.
template <class T, bool Descending>
void select_many_in_row(const T* x, std::int64_t size, std::int64_t count, SortItem<T>* best) {
  std::int64_t held = 0;
  const T* worst = nullptr;
  const auto prune = [&] {
    std::nth_element(best, best + count - 1, best + std::exchange(held, count));
    worst = x + best[count - 1].position;
  };
  for (std::int64_t i = 0; i < size; ++i) {
    if (worst != nullptr && (Descending ? x[i] <= *worst : x[i] >= *worst)) continue;
    best[held++] = {sort_key(x[i], Descending), static_cast<SortKey<T>>(i)};
    if (held == 2 * count) prune();
  }
  prune();
  std::sort(best, best + count);
}

// Calls `body(T{})` with the type of x, which has an accumulator's dtype. Rows that are too long for a 32-bit position
// must not be float32.
template <class Body>
void with_sorted_type(const Array& x, const Body& body) {
  is_floating(x.dtype()) ? with_real_type(x.dtype(), body) : body(std::int64_t{});
}

Array select_in_rows(const Array& x, std::int64_t count, bool descending) {
  constexpr std::int64_t few = 32;
  const std::int64_t size = x.shape()[1];
  // A radix sort of everything is faster than selecting and sorting a large part.
  if ((count > few && count > size / 16) || size > INT32_MAX) return {};
  Array positions = allocate({x.shape()[0], count}, Dtype::int64, x.device());
  with_sorted_type(x, [&]<class T>(T /*type*/) {
    const auto few_of = descending ? select_in_row<T, true> : select_in_row<T, false>;
    const auto many_of = descending ? select_many_in_row<T, true> : select_many_in_row<T, false>;
    parallel_for(x.shape()[0], 4 * size + 256 * count, [&](std::int64_t first, std::int64_t last) {
      Scratch<SortItem<T>> best(2 * count);
      for (std::int64_t row = first; row < last; ++row) {
        (count <= few ? few_of : many_of)(host_pointer<const T>(x) + row * size, size, count, best.data());
        for (std::int64_t i = 0; i < count; ++i)
          host_pointer<std::int64_t>(positions)[row * count + i] = static_cast<std::int64_t>(best[i].position);
      }
    });
  });
  return positions;
}

}  // namespace

void CpuBackend::argsort(const Array& x, const Array& positions, bool descending) {
  const Array rows = x.dtype() == Dtype::float32 && x.shape()[1] > INT32_MAX ? x.astype(Dtype::float64) : x;
  with_sorted_type(rows, [&]<class T>(T /*type*/) { sort_rows<T>(rows, descending, positions); });
}

}  // namespace catena::cpu

const catena::detail::SelectionKernels* catena::detail::SelectionKernels::of(const Device& device) {
  static constexpr SelectionKernels kernels{cpu::select_in_rows};
  return device.is_host() ? &kernels : &gpu::selection_kernels;
}
