// The GEMM micro-kernel and the two loops directly around it. gemm_kernels.hpp has the contracts.
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

#include <algorithm>

#include "backends/cpu/simd/dispatch.hpp"
#include "base/compiler.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/gemm/gemm_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gemm/gemv-inl.hpp"
#include "backends/cpu/simd/gemm/packing-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// How the micro-kernel addresses its operands. The first three give the same bits. Steps that are known at compile time
// and fewer pointers only save instructions.
enum class Addressing : std::uint8_t {
  general,        // any steps, with a pointer for each row of A
  contiguous,     // A's rows are contiguous and B is packed, so the loop over K is unrolled with constant offsets
  adjacent_rows,  // A's rows lie one element apart, as in a transposed matrix, so one pointer serves all of them
  per_lane,       // each lane loads its own element of A, for `gemm_depthwise`
};

// Returns sum + a * b.
template <class T>
HWY_INLINE Vector<T> multiply_add(Vector<T> sum, Vector<T> a, Vector<T> b) {
#if HWY_TARGET == HWY_AVX2 && defined(__GNUC__)
  // With only one register to spare, GCC's own choice of operand order and schedule spills sums.
  auto raw = sum.raw;
  if constexpr (sizeof(T) == 4) {
    asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  } else {
    asm volatile("vfmadd231pd %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  }
  return {raw};
#else
  return hn::MulAdd(a, b, sum);
#endif
}

// Keeps the compiler from folding several pointers into one index, which x86 loads more slowly.
template <class T>
HWY_INLINE const T* opaque(const T* pointer) {
#ifdef __GNUC__
  asm("" : "+r"(pointer));
#endif
  return pointer;
}

// The sums of one tile of C, Rows by Vectors. Every loop over them is unrolled, so that they stay in registers.
template <class T, int Rows, int Vectors>
class Accumulators {
 public:
  HWY_INLINE Accumulators() {
    for_each(lanes<T>, [](Vector<T>& sum, auto... /*place*/) HWY_ATTR { sum = splat(T{0}); });
  }

  // Adds the outer product of a column of A and the row of B at `b`. `factor(r, v)` returns the element of A for row r
  // and vector v.
  template <class Factor>
  HWY_INLINE void rank1_update(const T* b, const Factor& factor) {
    Vector<T> row[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) row[v] = load(b + v * lanes<T>);
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums_[r][v] = multiply_add<T>(sums_[r][v], factor(r, v), row[v]);
    }
  }

  // These two move the sums to and from a buffer, so that a new run of terms can start from zero.
  HWY_INLINE void move_to(T* buffer) {
    for_each(lanes<T>, [&](Vector<T>& sum, int r, std::int64_t j, std::int64_t /*count*/) HWY_ATTR {
      store(sum, buffer + r * Vectors * lanes<T> + j);
      sum = splat(T{0});
    });
  }
  HWY_INLINE void add(const T* buffer) {
    for_each(lanes<T>, [&](Vector<T>& sum, int r, std::int64_t j, std::int64_t /*count*/)
                           HWY_ATTR { sum = hn::Add(sum, load(buffer + r * Vectors * lanes<T> + j)); });
  }

  // Adds the bias and the old C, if the panel asks for them, and stores the tile. The last vector of each row has
  // `last` elements.
  HWY_INLINE void epilogue(const PanelProduct<T>& panel, const std::int64_t* rows, std::int64_t column,
                           std::int64_t last) {
    T* const c = panel.c + column;
    if (panel.bias != nullptr) {
      for_each(last, [&](Vector<T>& sum, int /*r*/, std::int64_t j, std::int64_t count)
                         HWY_ATTR { sum = hn::Add(sum, load(panel.bias + column + j, count)); });
    }
    if (panel.accumulate) {
      for_each(last, [&](Vector<T>& sum, int r, std::int64_t j, std::int64_t count)
                         HWY_ATTR { sum = hn::Add(sum, load(c + rows[r] + j, count)); });
    }
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      T* const row = c + rows[r];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) store(sums_[r][v], row + v * lanes<T>, v == Vectors - 1 ? last : lanes<T>);
    }
  }

 private:
  // Calls `body(sum, row, offset, count)` for each vector, of which the last of a row has `last` elements.
  template <class Body>
  HWY_INLINE void for_each(std::int64_t last, const Body& body) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) body(sums_[r][v], r, v * lanes<T>, v == Vectors - 1 ? last : lanes<T>);
    }
  }

  Vector<T> sums_[Rows][Vectors];
};

// Points to the rows of A that one tile reads, and runs the loop over K.
template <class T, Addressing Mode, int Rows>
class RowsOfA {
 public:
  HWY_INLINE RowsOfA(const PanelProduct<T>& panel, std::int64_t row) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) a_[r] = panel.a + panel.a_rows[row + r];
  }

  // Adds `left` terms from offset `at` on to the tile, and moves `b` past the rows that it used. The last vector of
  // each row has `last` elements.
  template <int Vectors>
  HWY_INLINE void add_to(Accumulators<T, Rows, Vectors>& tile, const PanelProduct<T>& panel, std::int64_t at,
                         std::int64_t left, const T*& b, std::int64_t last = lanes<T>) {
    const std::int64_t a_step = panel.a_step;
    const std::int64_t b_step = panel.b_step;
    if constexpr (Mode == Addressing::contiguous) {
      constexpr int unrolled = 8;
      constexpr std::int64_t width = Vectors * lanes<T>;
      advance(at - position_);
      position_ = at + (left & -unrolled);
      for (; left >= unrolled; left -= unrolled, b = opaque(b + unrolled * width), advance(unrolled)) {
#pragma GCC unroll 8
        for (int k = 0; k < unrolled; ++k) {
          CATENA_PREFETCH(b + (k + unrolled) * width);
          tile.rank1_update(b + k * width, [&](int r, int /*v*/) HWY_ATTR { return splat(a_[r][k]); });
        }
      }
#pragma GCC unroll 1
      for (std::int64_t k = 0; k < left; ++k, b += width)
        tile.rank1_update(b, [&](int r, int /*v*/) HWY_ATTR { return splat(a_[r][k]); });
    } else if constexpr (Mode == Addressing::adjacent_rows) {
#pragma GCC unroll 4
      for (const T* a = a_[0] + at; left > 0; --left, a = opaque(a + a_step), b = opaque(b + b_step)) {
        CATENA_PREFETCH(b + 8 * Vectors * lanes<T>);
        tile.rank1_update(b, [&](int r, int /*v*/) HWY_ATTR { return splat(a[r]); });
      }
    } else {
      for (const T* const end = b + left * b_step; b != end; at += a_step, b += b_step) {
        tile.rank1_update(b, [&](int r, int v) HWY_ATTR {
          return Mode == Addressing::general ? splat(a_[r][at])
                                             : load(a_[r] + at + v * lanes<T>, v == Vectors - 1 ? last : lanes<T>);
        });
      }
    }
  }

  // Adds a whole segment, in runs of at most `panel.kc` terms.
  template <int Vectors>
  HWY_INLINE void add_segment(Accumulators<T, Rows, Vectors>& tile, const PanelProduct<T>& panel, std::int64_t at,
                              const T*& b) {
    if constexpr (Mode == Addressing::adjacent_rows) {
      add_to(tile, panel, at, panel.depth, b);
    } else {
      T earlier[Rows * Vectors * lanes<T>];
      for (std::int64_t done = 0;; done += panel.kc) {
        add_to(tile, panel, at + done * panel.a_step, std::min(panel.kc, panel.depth - done), b);
        if (done > 0) tile.add(earlier);
        if (panel.depth - done <= panel.kc) break;
        tile.move_to(earlier);
      }
    }
  }

 private:
  HWY_INLINE void advance(std::int64_t step) {
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) a_[r] = opaque(a_[r] + step);
  }

  const T* a_[Rows];
  std::int64_t position_ = 0;  // how far the pointers have advanced from the start of their rows
};

// Computes one tile for each of the strips [first, last). The tiles share their rows of A, which stay in the L1 cache
// while the strips of B come from L2.
template <class T, Addressing Mode, int Rows, int Vectors>
HWY_NOINLINE void micro_kernel(const PanelProduct<T>& panel, std::int64_t row, std::int64_t first, std::int64_t last) {
  RowsOfA<T, Mode, Rows> a(panel, row);
  const std::int64_t* const c_rows = panel.c_rows + row;
  // Prefetching C helps only if the loop over K is long enough for the lines to arrive before the epilogue.
  const bool prefetches_c = panel.depth * panel.segments > 64;
  for (std::int64_t strip = first; strip < last; ++strip) {
    if (panel.prefetcher != nullptr) panel.prefetcher->advance();
    const std::int64_t column = strip * nr_vectors * lanes<T>;
    if (prefetches_c) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) CATENA_PREFETCH(panel.c + column + c_rows[r], 1);
    }
    const std::int64_t count = panel.columns - column - (Vectors - 1) * lanes<T>;
    const T* b = panel.b + strip * panel.b_strip_step;
    Accumulators<T, Rows, Vectors> tile;
    for (std::int64_t segment = 0; segment < panel.segments; ++segment) {
      const std::int64_t at = panel.segment_offsets[segment];
      if constexpr (Mode != Addressing::per_lane) {
        a.add_segment(tile, panel, at, b);
      } else {
        if (segment > 0) b += panel.b_gap;
        count >= lanes<T> ? a.add_to(tile, panel, at + column, panel.depth, b)
                          : a.add_to(tile, panel, at + column, panel.depth, b, count);
      }
    }
    count >= lanes<T> ? tile.epilogue(panel, c_rows, column, lanes<T>) : tile.epilogue(panel, c_rows, column, count);
  }
}

// Goes down the panel from `row` in tiles of Rows rows, and covers what is left with tiles of 4, 2 and 1.
template <class T, Addressing Mode, int Rows, int Vectors>
HWY_INLINE void loop_over_tiles(const PanelProduct<T>& panel, std::int64_t row, std::int64_t first, std::int64_t last) {
  // Two tiles of four rows keep more multiply-adds in flight than one of six and one of two.
  const std::int64_t end = Rows == 6 && panel.rows > 6 && panel.rows % 6 == 2 ? panel.rows - 8 : panel.rows;
  for (; row + Rows <= end; row += Rows) {
    if constexpr (Mode == Addressing::general && Rows >= 4) {
      if (panel.a_rows[row + Rows - 1] - panel.a_rows[row] == Rows - 1) {
        micro_kernel<T, Addressing::adjacent_rows, Rows, Vectors>(panel, row, first, last);
        continue;
      }
    }
    micro_kernel<T, Mode, Rows, Vectors>(panel, row, first, last);
  }
  if constexpr (Rows > 1) {
    constexpr Addressing mode = Mode == Addressing::contiguous && Rows < 6 ? Addressing::general : Mode;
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
void gemm(const PanelProduct<T>& panel) {
  const std::int64_t vectors = (panel.columns + lanes<T> - 1) / lanes<T>;
  const std::int64_t strips = vectors / nr_vectors;
  if (Mode == Addressing::general && panel.a_step == 1 && panel.b_step == nr_vectors * lanes<T>) {
    if (strips > 0) loop_over_tiles<T, Addressing::contiguous, mr, nr_vectors>(panel, 0, 0, strips);
  } else if (strips > 0) {
    loop_over_tiles<T, Mode, mr, nr_vectors>(panel, 0, 0, strips);
  }
  if (vectors % nr_vectors > 0) edge_strip<T, Mode, nr_vectors - 1>(panel, strips, vectors % nr_vectors);
}

template <class T>
constexpr GemmKernels<T> gemm_kernels_table{.cpu = {lanes<T>, nr_vectors* lanes<T>, sizeof(T)},
                                            .gemm = gemm<T, Addressing::general>,
                                            .gemm_depthwise = gemm<T, Addressing::per_lane>,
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
