// The GEMM micro-kernel and the two loops directly around it. gemm_kernels.hpp has the contracts.
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/simd/dispatch.hpp"
#include "base/compiler.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm/gemm_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gemm/accumulators-inl.hpp"
#include "backends/cpu/simd/gemm/gemv-inl.hpp"
#include "backends/cpu/simd/gemm/packing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// How the micro-kernel addresses its operands. The first three give the same bits. Steps that are known at compile time
// and fewer pointers only save instructions.
enum class Addressing : std::uint8_t {
  general,        // any steps, with a pointer for each row of A
  contiguous,     // A's rows are contiguous and B is packed, so all steps along K are constants
  adjacent_rows,  // A's rows lie one element apart, as in a transposed matrix, so one pointer serves all of them
  per_lane,       // each lane loads its own element of A, for `gemm_depthwise`
  few_lanes,      // the same for a last, partial vector
};

constexpr bool is_unrolled(Addressing mode) {
  return mode == Addressing::contiguous || mode == Addressing::adjacent_rows;
}

// The place of a tile in memory.
template <class T>
struct Destination {
  HWY_INLINE T* operator()(int row) const { return data + rows[row]; }

  T* data;
  const std::int64_t* rows;
};

// The offsets of the rows in a buffer for one tile.
template <std::int64_t Width>
constexpr std::int64_t buffer_rows[] = {0, Width, 2 * Width, 3 * Width, 4 * Width, 5 * Width, 6 * Width, 7 * Width};

// The epilogue of a tile whose last vector is partial. `sums` has rows of `width` elements. One function serves all
// tiles, since unrolled partial stores would double the size of each micro-kernel.
template <class T>
HWY_NOINLINE void finish_partial_tile(const T* sums, std::int64_t rows, std::int64_t width,
                                      const PanelProduct<T>& panel, std::int64_t column, const Destination<T> c) {
  for (int r = 0; r < rows; ++r, sums += width) {
    for_each_vector<T>(panel.columns - column, [&](std::int64_t j, std::int64_t count) HWY_ATTR {
      Vector<T> sum = load(sums + j);
      if (panel.bias != nullptr) sum = hn::Add(sum, load(panel.bias + column + j, count));
      if (panel.accumulate) sum = hn::Add(sum, load(c(r) + j, count));
      store(sum, c(r) + j, count);
    });
  }
}

// Adds the bias and the old C to a tile, if the panel asks for them, and returns where it must be stored. A partial
// tile is written to C at once. The result is then `buffer`, where the next tile's stores do no harm.
template <class T, Addressing Mode, int Rows, int Vectors>
HWY_INLINE Destination<T> epilogue(Accumulators<T, Rows, Vectors>& tile, const PanelProduct<T>& panel,
                                   std::int64_t column, const Destination<T>& c, const Destination<T>& buffer) {
  constexpr std::int64_t width = Vectors * lanes<T>;
  if (Mode == Addressing::per_lane || (Mode != Addressing::few_lanes && panel.columns - column >= width)) {
    if (panel.bias != nullptr) tile.add([&](int /*r*/) { return panel.bias + column; });
    if (panel.accumulate) tile.add(c);
    return c;
  }
  tile.copy_to(buffer);
  finish_partial_tile(buffer.data, Rows, width, panel, column, c);
  tile = {};  // no register then has to survive the call
  return buffer;
}

// Walks along K through some rows of A and one strip of B after another.
template <class T, Addressing Mode, int Rows, int Vectors>
class Terms {
 public:
  using Tile = Accumulators<T, Rows, Vectors>;

  HWY_INLINE Terms(const PanelProduct<T>& panel, std::int64_t row)
      : panel_(panel),
        a_step_(Mode == Addressing::contiguous ? 1 : panel.a_step),
        b_step_(Mode == Addressing::contiguous ? Vectors * lanes<T> : panel.b_step) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) a_[r] = opaque(panel.a + panel.a_rows[row + r]);
    if constexpr (Mode == Addressing::contiguous) ahead_ = a_[Rows - 1] + (a_[1] - a_[0]);
  }

  // Stores the tile's old sums at `pending`, and replaces them by those of a strip. `buffer` keeps the sums of the
  // earlier runs of a deep panel.
  HWY_INLINE void sum(Tile& tile, std::int64_t strip, Destination<T> pending, const Destination<T>& buffer,
                      Prefetcher& prefetcher) {
    const std::int64_t origin = Mode == Addressing::per_lane ? strip * nr_vectors * lanes<T> : 0;
    at_ = origin + panel_.segment_offsets[0];
    b_ = panel_.b + strip * panel_.b_strip_step;
    std::int64_t left = panel_.depth;
    do {
      tile.restart(pending, b_, [&](int r, int v) HWY_ATTR { return element(r, v); });
      advance();
      std::int64_t count = std::min(left, panel_.kc) - 1;
      for (std::int64_t segment = 1;; ++segment, count = panel_.depth) {
        add_terms(tile, count, prefetcher);
        if (segment == panel_.segments) break;
        at_ = origin + panel_.segment_offsets[segment];
        if constexpr (Mode == Addressing::per_lane || Mode == Addressing::few_lanes) b_ += panel_.b_gap;
      }
      if (left < panel_.depth) tile.add([&](int r) { return buffer.data + r * Vectors * lanes<T>; });
      pending = buffer;
      left -= panel_.kc;
    } while (left > 0);
  }

 private:
  HWY_INLINE void add_terms(Tile& tile, std::int64_t count, Prefetcher& prefetcher) {
    const T* const end = b_ + count * b_step_;
    if constexpr (is_unrolled(Mode)) {
      constexpr std::int64_t unrolled = Prefetcher::terms_per_request;
      for (const T* const whole = b_ + (count & -unrolled) * b_step_; b_ != whole; b_ = opaque(b_), at_ = opaque(at_)) {
        prefetcher.request();
#pragma GCC unroll 8
        for (int i = 0; i < unrolled; ++i) {
          // At this rate, the tiles of three strips prefetch as much as the next row of tiles will read.
          if (Mode == Addressing::contiguous && i == 1)
            CATENA_PREFETCH(std::exchange(ahead_, ahead_ + unrolled * Rows / 3), 0, 2);
          add_term(tile);
          if constexpr (Mode != Addressing::contiguous) b_ = opaque(b_), at_ = opaque(at_);
        }
      }
    }
#pragma GCC unroll 1
    while (b_ != end) add_term(tile);
  }

  HWY_INLINE void add_term(Tile& tile) {
    tile.rank1_update(b_, [&](int r, int v) HWY_ATTR { return element(r, v); });
    advance();
  }

  HWY_INLINE void advance() { at_ += a_step_, b_ += b_step_; }

  HWY_INLINE Vector<T> element(int r, int v) const {
    if constexpr (Mode == Addressing::per_lane) return load(a_[r] + at_ + v * lanes<T>);
    if constexpr (Mode == Addressing::few_lanes) return load(a_[r] + at_, panel_.columns);
    return splat(Mode == Addressing::adjacent_rows ? a_[0][at_ + r] : a_[r][at_]);
  }

  const PanelProduct<T>& panel_;
  std::int64_t a_step_;
  std::int64_t b_step_;
  const T* a_[Rows];
  const T* ahead_ = nullptr;  // the part of A to prefetch next, from the row below the tile on
  std::int64_t at_ = 0;       // the next term's offset in each row of A
  const T* b_ = nullptr;      // its row of B
};

// Computes the tiles of the rows [row, end) and the strips [first, last). The tiles of a row share their part of A,
// which stays in the L1 cache while the strips of B come from L2.
template <class T, Addressing Mode, int Rows, int Vectors>
HWY_NOINLINE void micro_kernel(const PanelProduct<T>& panel, std::int64_t row, std::int64_t end, std::int64_t first,
                               std::int64_t last) {
  // Prefetching the old C helps only if the loop over K is long enough for the lines to arrive before the epilogue.
  const bool prefetches_c = panel.accumulate && panel.depth * panel.segments > 64;
  HWY_ALIGN T memory[Rows * Vectors * lanes<T>];
  const Destination<T> buffer{memory, buffer_rows<Vectors * lanes<T>>};
  Accumulators<T, Rows, Vectors> tile;
  Destination<T> pending = buffer;  // where the sums go when the next ones start
  Prefetcher prefetcher = panel.prefetcher != nullptr ? *panel.prefetcher : Prefetcher(memory);
  for (; row < end; row += Rows) {
    Terms<T, Mode, Rows, Vectors> terms(panel, row);
    for (std::int64_t strip = first; strip < last; ++strip) {
      if constexpr (!is_unrolled(Mode)) prefetcher.request_for_tile();
      const std::int64_t column = strip * nr_vectors * lanes<T>;
      const Destination<T> c{panel.c + column, panel.c_rows + row};
      if (prefetches_c) {
#pragma GCC unroll 8
        for (int r = 0; r < Rows; ++r) CATENA_PREFETCH(c(r), 1);
      }
      terms.sum(tile, strip, pending, buffer, prefetcher);
      pending = epilogue<T, Mode>(tile, panel, column, c, buffer);
    }
  }
  tile.copy_to(pending);
  if (panel.prefetcher != nullptr) *panel.prefetcher = prefetcher;
}

// Goes down the panel from `row` in tiles of Rows rows, and covers what is left with tiles of 4, 2 and 1.
template <class T, Addressing Mode, int Rows, int Vectors>
HWY_INLINE void loop_over_tiles(const PanelProduct<T>& panel, std::int64_t row, std::int64_t first, std::int64_t last) {
  const std::int64_t end = end_of_tiles<Rows>(row, panel.rows);
  if constexpr (Mode == Addressing::general && Rows >= 4) {
    const auto is_adjacent = [&](std::int64_t top) {
      return panel.a_rows[top + Rows - 1] - panel.a_rows[top] == Rows - 1;
    };
    while (row < end) {
      const std::int64_t top = row;
      while (row < end && is_adjacent(row) == is_adjacent(top)) row += Rows;
      is_adjacent(top) ? micro_kernel<T, Addressing::adjacent_rows, Rows, Vectors>(panel, top, row, first, last)
                       : micro_kernel<T, Mode, Rows, Vectors>(panel, top, row, first, last);
    }
  } else if (row < end) {
    micro_kernel<T, Mode, Rows, Vectors>(panel, std::exchange(row, end), end, first, last);
  }
  if constexpr (Rows > 1) {
    constexpr Addressing mode = Mode == Addressing::contiguous && Rows <= 4 ? Addressing::general : Mode;
    if (row < panel.rows) loop_over_tiles<T, mode, (Rows > 4 ? 4 : Rows / 2), Vectors>(panel, row, first, last);
  }
}

// Computes the last strip, which has only `vectors` vectors. The recursion turns that number into a constant.
template <class T, Addressing Mode, int Vectors>
void edge_strip(const PanelProduct<T>& panel, std::int64_t strip, std::int64_t vectors) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) {
      edge_strip<T, Mode, Vectors - 1>(panel, strip, vectors);
      return;
    }
  }
  // A narrow strip needs more rows to keep enough multiply-adds in flight.
  loop_over_tiles<T, Mode, (2 * Vectors <= nr_vectors ? 8 : int{mr}), Vectors>(panel, 0, strip, strip + 1);
}

template <class T, Addressing Mode>
HWY_NOINLINE void gemm(const PanelProduct<T>& panel) {
  const std::int64_t vectors = (panel.columns + lanes<T> - 1) / lanes<T>;
  const std::int64_t strips = vectors / nr_vectors;
  if (Mode == Addressing::general && panel.a_step == 1 && panel.b_step == nr_vectors * lanes<T>) {
    if (strips > 0) loop_over_tiles<T, Addressing::contiguous, mr, nr_vectors>(panel, 0, 0, strips);
  } else if (strips > 0) {
    loop_over_tiles<T, Mode, mr, nr_vectors>(panel, 0, 0, strips);
  }
  if (vectors % nr_vectors > 0) edge_strip<T, Mode, nr_vectors - 1>(panel, strips, vectors % nr_vectors);
}

// The last columns get a pass of their own if they do not fill a vector, so that the other tiles need no partial loads.
template <class T>
void gemm_depthwise(const PanelProduct<T>& panel) {
  const std::int64_t whole = panel.columns & -lanes<T>;
  if (whole == panel.columns) {
    gemm<T, Addressing::per_lane>(panel);
    return;
  }
  constexpr std::int64_t nr = nr_vectors * lanes<T>;
  PanelProduct<T> part = panel;
  part.columns = whole;
  gemm<T, Addressing::per_lane>(part);
  part.a += whole;
  part.b += whole / nr * panel.b_strip_step + whole % nr;
  part.c += whole;
  if (part.bias != nullptr) part.bias += whole;
  part.columns = panel.columns - whole;
  loop_over_tiles<T, Addressing::few_lanes, 4, 1>(part, 0, 0, 1);
}

template <class T>
constexpr GemmKernels<T> gemm_kernels_table{.cpu = {lanes<T>, nr_vectors* lanes<T>, sizeof(T)},
                                            .gemm = gemm<T, Addressing::general>,
                                            .gemm_depthwise = gemm_depthwise<T>,
                                            .gemm_narrow = gemm_narrow<T>,
                                            .gemv_dot = gemv_dot<T>,
                                            .gemv_axpy = gemv_axpy<T>,
                                            .pack_strips = pack_strips<T>,
                                            .pack_tiles = pack_tiles<T>,
                                            .copy_rows = copy_rows<T>,
                                            .transpose = transpose<T>};
CATENA_TARGET_TABLES(gemm_kernels)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(GemmKernels, gemm_kernels)
#endif
