#pragma once

#include <algorithm>

#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/cpu/simd/gemm/gemm_kernels.hpp"

// Decides how to compute a matrix product. Everything here is a pure function of its arguments. `plan_gemm` fixes the
// order of every sum and is not told the number of threads. `GemmGrid` is told, but only divides C among them.
namespace catena::cpu {

struct MatrixShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t row_step;
  std::int64_t column_step;
};

constexpr MatrixShape transposed_shape(const MatrixShape& x) { return {x.columns, x.rows, x.column_step, x.row_step}; }

/// Describes `batch` products C = A B. No size is zero, C is contiguous, and B has contiguous rows or columns.
struct GemmShape {
  MatrixShape a;
  MatrixShape b;
  std::int64_t batch = 1;
  bool has_bias = false;
};

enum class GemmStrategy : std::uint8_t {
  dot,       // M or N is thin, and K is contiguous in both operands: each element of C is a `gemv_dot`
  axpy,      // M is thin and B has long contiguous rows: `gemv_axpy` adds them to each row of C
  streamed,  // M is a few tiles and B is large: `gemm` reads B once, unpacked, in shallow panels
  in_place,  // B is compact or is used only once: `gemm` reads it unpacked
  packed,    // the general case: each panel of B is packed for `gemm`
};

struct GemmPlan {
  GemmStrategy strategy = GemmStrategy::packed;
  /// Whether to compute the transpose of C, from swapped and transposed operands. The other fields describe that
  /// product.
  bool swaps_operands = false;
  std::int64_t m = 0;
  std::int64_t n = 0;
  /// Split-K: K is cut into this many parts, whose products are computed apart and then added in order.
  std::int64_t k_parts = 1;
  /// The length of the part that this plan is for. Only the last part may be shorter than the others.
  std::int64_t k = 0;
  /// KC, the terms that the micro-kernel adds up before it starts a new sum.
  std::int64_t kc = 0;
  /// A panel of B has `panel_kcs * kc` rows. A panel with more than KC rows is called deep.
  std::int64_t panel_kcs = 1;
  /// Whether the columns of a transposed A are copied to a buffer, for blocks of C that are at least two strips wide.
  bool packs_a = false;
  /// Whether all of B may be packed once and kept for later calls, as PackedCopy does for unchanged weights.
  bool caches_b = false;
  /// The work of all the products and parts, in the thread pool's simple operations.
  std::int64_t cost = 0;

  constexpr std::int64_t panel_depth() const { return kc * panel_kcs; }
};

/// A matrix with at most this many rows or columns is thin: it uses the other operand too seldom to repay packing it.
inline constexpr std::int64_t thin_size = 4;

/// The KC of `axpy`: the rows that `gemv_axpy` sums in a register.
inline constexpr std::int64_t axpy_kc = 8;

/// The largest deep panel. With AVX2 or NEON, it has room for three strips of three times the largest KC.
inline constexpr std::int64_t max_deep_panel_bytes = 144 << 10;

/// Returns the number of parts for split-K. A small C gives threads nothing to share but the terms of its sums.
constexpr std::int64_t count_k_parts(std::int64_t c_size, std::int64_t k) {
  constexpr std::int64_t max_c_size = 1 << 14;     // 128 x 128; each part needs a C of its own
  constexpr std::int64_t min_part_work = 1 << 20;  // multiply-adds, which make two of the thread pool's grains
  if (c_size > max_c_size || k < 4 * max_kc) return 1;
  // The count must not depend on the threads. 4, 8, 12 or 16 parts divide evenly among two or four of them.
  const std::int64_t parts = std::min<std::int64_t>(k / std::max(max_kc, min_part_work / c_size), 16);
  return parts < 4 ? 1 : parts / 4 * 4;
}

/// Returns `panel_kcs` for operands that are both contiguous along K, as in a linear layer. Long runs of memory are
/// cheap to fetch, so their panels are narrow and deep, and C is passed over less often.
constexpr std::int64_t count_panel_kcs(std::int64_t k, std::int64_t kc, const CpuTraits& cpu) {
  constexpr std::int64_t min_strips = 3;
  const std::int64_t most = max_deep_panel_bytes / (min_strips * cpu.nr * cpu.element_bytes * kc);
  return even_block(detail::divide_up(k, kc), std::max<std::int64_t>(most, 1));
}

/// Plans a product. With split-K, the plan is for the part with the index `part`.
constexpr GemmPlan plan_gemm(const GemmShape& shape, const CpuTraits& cpu, std::int64_t part = 0) {
  constexpr std::int64_t dot_kc = 4096;  // a float32 vector of 16 KB, which stays in L1 while the rows pass by
  // Rows of B per panel when B is read unpacked from main memory: few enough for the hardware prefetcher to follow.
  constexpr std::int64_t streamed_kc = 16;
  constexpr std::int64_t large_b_size = 1 << 18;    // 1 MB of float32, which an L2 cache is unlikely to hold
  constexpr std::int64_t compact_bytes = 16 << 10;  // a panel that spans no more than this fits in L1 as it lies
  constexpr std::int64_t far_a_step = 128;          // from here on, the columns of a transposed A lie far apart
  constexpr std::int64_t max_caching_m = 256;       // with more rows, packing B is a small part of the work

  // A single column of C would use one lane of each vector. As a row it fills them, and is the same in memory.
  const bool swaps = shape.b.columns == 1 && shape.a.row_step == 1 && shape.a.column_step > 1 && !shape.has_bias;
  const MatrixShape a = swaps ? transposed_shape(shape.b) : shape.a;
  const MatrixShape b = swaps ? transposed_shape(shape.a) : shape.b;
  const std::int64_t m = a.rows;
  const std::int64_t n = b.columns;
  const bool is_dot = std::min(m, n) <= thin_size && a.column_step == 1 && b.row_step == 1 && a.columns >= cpu.lanes;
  const std::int64_t k_parts = shape.batch == 1 && !is_dot ? count_k_parts(m * n, a.columns) : 1;
  const std::int64_t longest_k = k_parts == 1 ? a.columns : detail::divide_up(a.columns, k_parts);
  const std::int64_t k = std::min(longest_k, a.columns - part * longest_k);
  // A thin product takes as long as reading its operands does, so it counts as `thin_size` rows or columns.
  const std::int64_t results = shape.batch * k_parts * std::max(m, thin_size) * std::max(n, thin_size);
  const std::int64_t cost = results / multiply_adds_per_operation * (longest_k + 8);

  const auto plan = [&](GemmStrategy strategy, std::int64_t kc) {
    // Read in place, a transposed A would take a new cache line for each term of each tile.
    const bool packs_a = a.row_step == 1 && a.column_step >= far_a_step && m > thin_size && !is_dot;
    const bool caches_b = strategy == GemmStrategy::packed && m <= max_caching_m && shape.batch == 1 && !swaps;
    const bool is_deep = strategy == GemmStrategy::packed && a.column_step == 1 && a.row_step != 1 && b.row_step == 1;
    return GemmPlan{strategy, swaps,    m,   n, k_parts, k, kc, is_deep ? count_panel_kcs(k, kc, cpu) : 1,
                    packs_a,  caches_b, cost};
  };
  if (is_dot) return plan(GemmStrategy::dot, dot_kc);
  if (m <= thin_size && b.column_step == 1 && n > 4 * cpu.nr) return plan(GemmStrategy::axpy, axpy_kc);

  // The micro-kernel loads whole vectors of B, so it can read B unpacked only if the rows consist of such.
  const bool can_skip_packing = b.column_step == 1 && n % cpu.lanes == 0;
  // For up to three tiles of rows, packing a large B would take as long as the product.
  if (can_skip_packing && m <= 3 * mr && n >= 2 * cpu.nr && shape.b.rows * shape.b.columns > large_b_size)
    return plan(GemmStrategy::streamed, even_block(k, streamed_kc));

  const std::int64_t kc = even_block(k, max_kc);
  const bool is_compact = b.row_step <= cpu.nr || b.row_step * kc * cpu.element_bytes <= compact_bytes;
  return plan(can_skip_packing && (m <= thin_size || is_compact) ? GemmStrategy::in_place : GemmStrategy::packed, kc);
}

/// A rectangle of C, MC by NC, which one task computes.
struct GemmBlock {
  std::int64_t row;
  std::int64_t rows;
  std::int64_t column;
  std::int64_t columns;
};

/// Cuts C into blocks of whole tiles. The cut changes no bit of the result, so it may suit the number of threads.
class GemmGrid {
 public:
  /// `products` is the size of the batch, or the number of parts with split-K. Each of them gets this grid.
  constexpr GemmGrid(const GemmPlan& plan, const CpuTraits& cpu, std::int64_t products, std::int64_t threads,
                     bool is_b_cached)
      : m_(plan.m), n_(plan.n), nr_(cpu.nr) {
    // Each block packs its panels of B again. Deep panels are narrow, so their blocks can be higher.
    const bool is_deep = plan.panel_kcs > 1;
    const std::int64_t max_mc = is_deep ? 1024 : 512;
    constexpr std::int64_t ample_side = 96;  // a block that keeps a side this long is still worth cutting for balance
    // NC is the most whole strips that keep a panel within its limit. Each block copies a transposed A again,
    // so it then gets twice as many.
    const std::int64_t panel_bytes = is_deep ? max_deep_panel_bytes : (plan.packs_a ? 2 : 1) * max_panel_bytes;
    const std::int64_t depth = plan.strategy == GemmStrategy::dot ? even_block(plan.k, max_kc) : plan.panel_depth();
    const std::int64_t strips = detail::divide_up(n_, nr_);
    down_ = detail::divide_up(m_, max_mc);
    across_ = detail::divide_up(strips, std::max<std::int64_t>(panel_bytes / cpu.element_bytes / depth / nr_, 1));

    // Each further cut packs an operand once more, but with several blocks each, a fast thread can help a slow one.
    threads = std::min(threads, plan.cost / parallel_grain);
    while (threads > 1) {
      const std::int64_t tasks = products * count();
      // The sides that a block would have after one more cut in that direction.
      const std::int64_t height = m_ / (down_ + 1);
      const std::int64_t width = across_ < strips ? n_ / (across_ + 1) : 0;
      const bool is_balanced = tasks % threads == 0 || tasks >= 8 * threads;
      // A cached B needs no packing, and cutting between its strips lets each thread read a different part of it.
      // Such a cut costs little in deep panels too, whose blocks read A from memory anyway.
      if (is_b_cached ? width > 0 && (tasks < 4 * threads || !is_balanced)
                      : is_deep && !is_balanced && width >= 2 * nr_) {
        ++across_;
        continue;
      }
      if (is_balanced && (tasks >= 2 * threads || std::max(height, width) < ample_side)) break;
      if (height < 2 * mr && width == 0) break;
      ++(height >= std::max(width, 2 * mr) ? down_ : across_);
    }
  }

  constexpr std::int64_t count() const { return down_ * across_; }

  /// Returns a block. They are numbered in row-major order.
  constexpr GemmBlock operator[](std::int64_t index) const {
    const auto edge = [](std::int64_t size, std::int64_t unit, std::int64_t part, std::int64_t parts) {
      return std::min(size, detail::divide_up(size, unit) * part / parts * unit);
    };
    const std::int64_t row = edge(m_, mr, index / across_, down_);
    const std::int64_t column = edge(n_, nr_, index % across_, across_);
    return {row, edge(m_, mr, index / across_ + 1, down_) - row, column,
            edge(n_, nr_, index % across_ + 1, across_) - column};
  }

 private:
  std::int64_t m_;
  std::int64_t n_;
  std::int64_t nr_;
  std::int64_t down_ = 1;    // blocks along M
  std::int64_t across_ = 1;  // blocks along N
};

}  // namespace catena::cpu
