// Gather and scatter. Each element of the table belongs to one task of a scatter, which applies its entries in their
// order, so the threads change no bit.
#include <atomic>
#include <catena/core/threads.hpp>
#include <cstring>

#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"
#include "base/compiler.hpp"
#include "base/fail.hpp"
#include "kernels/elementwise.hpp"

namespace catena::cpu {
namespace {

bool are_inside(const std::int64_t* indices, std::int64_t count, std::int64_t size) {
  // The sign bit shows an index that is negative or beyond the last. Compilers vectorize this form.
  const auto highest = static_cast<std::uint64_t>(size - 1);
  std::uint64_t signs = 0;
  for (const std::int64_t index : std::span(indices, indices + count))
    signs |= static_cast<std::uint64_t>(index) | (highest - static_cast<std::uint64_t>(index));
  return signs >> 63U == 0;
}

// Walks the pairs of a table's element and an entry's that a lookup connects.
class LookupWalk {
 public:
  // Checks all indices, before anything is written.
  LookupWalk(const Lookup& lookup, const Array& indices)
      : lookup_(lookup), held_(indices.astype(Dtype::int64)), indices_(host_pointer<const std::int64_t>(held_)) {
    std::atomic<bool> is_inside = true;
    parallel_for(held_.size(), 2, [&](std::int64_t first, std::int64_t last) {
      if (!are_inside(indices_ + first, last - first, lookup.size)) is_inside = false;
    });
    may_skip_ = !is_inside || (lookup.ignored && *lookup.ignored >= 0 && *lookup.ignored < lookup.size);
    for (std::int64_t i = 0; !is_inside && i < held_.size(); ++i) {
      if (indices_[i] != lookup.ignored && (indices_[i] < 0 || indices_[i] >= lookup.size))
        throw IndexError(lookup.describe_bad_index(i, indices_[i]));
    }
  }

  // Runs tasks that each take some entries. `move` is as in `walk`.
  template <class Move>
  void by_entries(const Move& move) const {
    const std::int64_t width = strip_width();
    const std::int64_t count = lookup_.count;
    const std::int64_t strips = divide_up(lookup_.inner, width);
    constexpr std::int64_t walk_cost = 64;  // for each call of `walk`, which starts with a cache miss
    const std::int64_t cost = row_cost(width) + walk_cost / std::max<std::int64_t>(count, 1);
    parallel_for(lookup_.outer * strips * count, cost, [&](std::int64_t first, std::int64_t last) {
      std::int64_t block = first / count;
      for (std::int64_t row = first - block * count; first < last; ++block, row = 0) {
        const std::int64_t rows = std::min(count - row, last - first);
        walk(strips == 1 ? block : block / strips, strips == 1 ? 0 : block % strips * width, width, row, row + rows,
             move);
        first += rows;
      }
    });
  }

  // Runs tasks that each own a part of the table: some columns of one matrix, or else a range of its rows.
  template <class Move>
  void by_table(const Move& move) const {
    const std::int64_t width = strip_width();
    const std::int64_t strips = divide_up(lookup_.inner, width);
    const std::int64_t blocks = lookup_.outer * strips;
    const bool splits_rows = blocks < get_num_threads() && !lookup_.per_element && width >= 16;
    const std::int64_t ranges = splits_rows ? std::min<std::int64_t>(get_num_threads(), lookup_.size) : 1;
    parallel_each(blocks * ranges, lookup_.count * row_cost(width) / ranges + 1, [&](std::int64_t task) {
      if (ranges == 1) {
        walk(strips == 1 ? task : task / strips, strips == 1 ? 0 : task % strips * width, width, 0, lookup_.count,
             move);
        return;
      }
      const std::int64_t outer = task / ranges;
      const auto start = [&](std::int64_t part) {
        return (outer * lookup_.size + lookup_.size * part / ranges) * width;
      };
      walk(outer, 0, width, 0, lookup_.count,
           [&, low = start(task % ranges), high = start(task % ranges + 1)](std::int64_t at, std::int64_t entry,
                                                                            auto length) {
             if (at >= low && at < high) move(at, entry, length);
           });
    });
  }

  static constexpr std::int64_t skipped = -1;

 private:
  // Where each element has its own index, a narrow strip of columns keeps the table's part in the cache.
  std::int64_t strip_width() const { return lookup_.per_element ? even_block(lookup_.inner, 64, 16) : lookup_.inner; }
  std::int64_t row_cost(std::int64_t width) const { return lookup_.per_element ? 4 * width : width + 4; }

  // Calls `move(table offset, entry offset, length)` for each contiguous run in some rows and columns of one matrix of
  // entries. The table offset is `skipped` for an ignored index. A length of 1 is a constant, for the sake of speed.
  template <class Move>
  void walk(std::int64_t outer, std::int64_t column, std::int64_t width, std::int64_t first, std::int64_t last,
            const Move& move) const {
    const std::int64_t inner = lookup_.inner;
    const std::int64_t ignored = lookup_.ignored.value_or(-1);
    const std::int64_t table = outer * lookup_.size * inner;
    const std::int64_t entries = outer * lookup_.count * inner;
    const std::int64_t* const indices = indices_ + (lookup_.per_element ? entries : 0);
    constexpr std::integral_constant<std::int64_t, 1> one;
    if (inner == 1 && !may_skip_) {
      const Move local = move;  // its members stay in registers, as no store can reach them
#pragma GCC unroll 4
      for (std::int64_t i = first; i < last; ++i) {
        const std::int64_t at = table + indices[i];
        if (at < 0) CATENA_UNREACHABLE();
        local(at, entries + i, one);
      }
    } else if (inner == 1) {
      for (std::int64_t i = first; i < last; ++i)
        move(indices[i] == ignored ? skipped : table + indices[i], entries + i, one);
    } else if (!lookup_.per_element) {
      for (std::int64_t i = first; i < last; ++i)
        move(indices[i] == ignored ? skipped : table + indices[i] * inner, entries + i * inner, inner);
    } else {
      for (std::int64_t row = first; row < last; ++row)
        walk_columns(table, entries + row * inner, column, std::min(inner, column + width), row + 4 < last, move);
    }
  }

  // The part of `walk` for one row in which each element has its own index. `move` is a copy, to stay in registers.
  template <class Move>
  void walk_columns(std::int64_t table, std::int64_t row, std::int64_t first, std::int64_t last, bool looks_ahead,
                    const Move move) const {
    const std::int64_t inner = lookup_.inner;
    const std::int64_t ignored = lookup_.ignored.value_or(-1);
    const std::int64_t* const indices = indices_ + row;
    for (std::int64_t j = first; looks_ahead && j < last; j += 8) CATENA_PREFETCH(indices + 4 * inner + j);
    for (std::int64_t j = first; j < last; ++j)
      move(indices[j] == ignored ? skipped : table + indices[j] * inner + j, row + j,
           std::integral_constant<std::int64_t, 1>());
  }

  const Lookup& lookup_;
  Array held_;
  const std::int64_t* indices_;
  bool may_skip_;
};

// Calls `body` with the size of an element as a constant, so that copying a single one is a plain load and store.
template <class Body>
void with_item_size(Dtype dtype, const Body& body) {
  switch (itemsize(dtype)) {
    case 1:
      return body(std::integral_constant<std::int64_t, 1>());
    case 2:
      return body(std::integral_constant<std::int64_t, 2>());
    case 4:
      return body(std::integral_constant<std::int64_t, 4>());
    default:
      return body(std::integral_constant<std::int64_t, 8>());
  }
}

// A gather along the last axis with an index for each element. The indices are most of its traffic, so it checks each
// row of them just before it uses them, and reads them from memory only once. Returns false if one is out of range.
bool gather_within_rows(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) {
  std::atomic<bool> is_inside = true;
  with_item_size(table.dtype(), [&](auto bytes) {
    parallel_each(lookup.outer, 4 * lookup.count, [&, count = lookup.count](std::int64_t row) {
      const std::int64_t* const chosen = host_pointer<const std::int64_t>(indices) + row * count;
      const std::byte* const source = host_bytes(table) + row * lookup.size * bytes;
      std::byte* const target = host_bytes(entries) + row * count * bytes;
      for (std::int64_t at = 0; at < lookup.size * bytes && lookup.size <= 4 * count; at += 64)
        CATENA_PREFETCH(source + at);
      if (!are_inside(chosen, count, lookup.size)) {
        is_inside = false;
        return;
      }
#pragma GCC unroll 4
      for (std::int64_t i = 0; i < count; ++i)
        std::memcpy(target + i * bytes, source + chosen[i] * bytes, static_cast<std::size_t>(bytes));
    });
  });
  return is_inside;
}

template <class T>
void scatter_add(const LookupWalk& walk, T* sums, const T* terms) {
  walk.by_table([=](std::int64_t at, std::int64_t entry, auto length) {
    if (at == LookupWalk::skipped) return;
    if constexpr (std::is_floating_point_v<T>) {
      if (length >= 32) {
        const T factor = 1;
        gemm_kernels<T>().gemv_axpy(&factor, 0, terms + entry, 0, 1, length, sums + at);
        return;
      }
    }
    for (std::int64_t i = 0; i < length; ++i) sums[at + i] += terms[entry + i];
  });
}

}  // namespace

void CpuBackend::gather(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries) {
  const bool has_many_rows = lookup.per_element && lookup.inner == 1 && lookup.outer >= 16 && lookup.count >= 16;
  if (has_many_rows && !lookup.ignored && gather_within_rows(lookup, table, indices.astype(Dtype::int64), entries))
    return;
  const LookupWalk walk(lookup, indices);
  with_item_size(table.dtype(), [&](auto bytes) {
    walk.by_entries([bytes, source = host_bytes(table), target = host_bytes(entries)](std::int64_t at,
                                                                                      std::int64_t entry, auto length) {
      const auto size = static_cast<std::size_t>(length * bytes);
      at == LookupWalk::skipped ? std::memset(target + entry * bytes, 0, size)
                                : std::memcpy(target + entry * bytes, source + at * bytes, size);
    });
  });
}

void CpuBackend::scatter(const Lookup& lookup, const Array& table, const Array& indices, const Array& entries,
                         bool add) {
  if (const Dtype wide = accumulator_dtype(table.dtype()); add && table.dtype() != wide) {
    const Array sums = table.astype(wide);
    scatter(lookup, sums, indices, entries.astype(wide), true);
    copy(sums, table);
    return;
  }
  const LookupWalk walk(lookup, indices);
  if (!add) {
    walk.by_table([bytes = itemsize(table.dtype()), source = host_bytes(entries), target = host_bytes(table)](
                      std::int64_t at, std::int64_t entry, std::int64_t length) {
      if (at != LookupWalk::skipped)
        std::memcpy(target + at * bytes, source + entry * bytes, static_cast<std::size_t>(length * bytes));
    });
  } else if (table.dtype() == Dtype::int64) {
    scatter_add(walk, host_pointer<std::uint64_t>(table), host_pointer<const std::uint64_t>(entries));
  } else {
    with_real_type(table.dtype(), [&]<class T>(T /*type*/) {
      scatter_add(walk, host_pointer<T>(table), host_pointer<const T>(entries));
    });
  }
}

}  // namespace catena::cpu
