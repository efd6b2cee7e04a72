#pragma once

#include <algorithm>
#include <cstdint>

#include "array/layout.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "base/compiler.hpp"

// The micro-kernels behind matmul, convolution and attention, with their contracts and block sizes. docs/cpu-kernels.md
// describes the loops around them. The terms are those of BLIS, for C (M x N) = A (M x K) B (K x N):
//
//   tile   MR x NR elements of C, which a micro-kernel sums in registers
//   strip  NR columns of B; BLIS calls it a micro-panel
//   panel  KC rows of one or more strips, or a multiple of KC, few enough to stay in the L2 cache
//   step   a stride, counted in elements
//
// Every micro-kernel runs on the calling thread, allocates nothing and needs no alignment.
namespace catena::cpu {

/// MR, the rows of a full tile. `nr_vectors` in packing-inl.hpp shows how such a tile fills the registers.
inline constexpr std::int64_t mr = 6;

/// The largest KC. A tile's sums leave the registers once for each KC multiply-adds, so a large KC hides that cost. A
/// larger one would make the sums less accurate, and leave room for too few strips in `max_panel_bytes`.
inline constexpr std::int64_t max_kc = 256;

/// The largest panel of B, unless it is deep. It takes only a part of the L2 cache, since A, C and the next panel pass
/// through it too.
inline constexpr std::int64_t max_panel_bytes = 128 << 10;

/// The most columns that `gemm_narrow` takes. Its 3 x 3 vectors of sums and their operands fit in 16 registers.
inline constexpr int max_narrow_columns = 3;

/// The thread pool counts work in simple elementwise operations. This many multiply-adds of a GEMM count as one.
inline constexpr std::int64_t multiply_adds_per_operation = 16;

/// All that a plan needs to know about the processor, for one element type.
struct CpuTraits {
  /// Returns the columns in one packed strip of a matrix with n columns: NR, or fewer whole vectors if those hold all.
  constexpr std::int64_t strip_width(std::int64_t n) const { return n >= nr ? nr : detail::round_up(n, lanes); }

  std::int64_t lanes;  // elements in a vector
  std::int64_t nr;     // columns of a full tile, a multiple of `lanes`
  std::int64_t element_bytes;
};

/// Returns a step for the rows of a buffer that is an odd multiple of 16 elements. With a power of two, all rows would
/// compete for the same few cache sets.
constexpr std::int64_t padded_step(std::int64_t width) { return detail::round_up(width, 32) + 16; }

/// Prefetches a block of memory that a later panel will read into the L2 cache. The tiles of the current panel request
/// it line by line among their multiply-adds, because many requests at once would stall until the first are served.
class Prefetcher {
 public:
  static constexpr std::int64_t terms_per_request = 4;

  /// The block has `rows` rows of `width` elements, `step` apart. It is spread over `tiles` tiles of `terms` terms
  /// each.
  template <class T>
  Prefetcher(const T* first, std::int64_t rows, std::int64_t width, std::int64_t step, std::int64_t tiles,
             std::int64_t terms)
      : Prefetcher(first) {
    if (rows == 0) return;
    width_ = width * std::int64_t{sizeof(T)};
    step_ = step * std::int64_t{sizeof(T)};
    rows_ = rows;
    row_end_ = next_ + width_;
    const std::int64_t bytes_per_tile = rows * (width_ + cache_line / 2) / tiles + 1;
    bytes_per_request_ = std::min(bytes_per_tile * terms_per_request / terms + 1, cache_line);
    lines_per_tile_ = std::min(bytes_per_tile / cache_line + 1, max_lines_per_tile);
  }
  /// An idle one, which only ever requests `address`.
  explicit Prefetcher(const void* address) : next_(reinterpret_cast<std::intptr_t>(address)), row_end_(next_ + 1) {}

  /// Requests the share of `terms_per_request` terms.
  void request() noexcept { advance(bytes_per_request_); }

  /// Requests the share of a whole tile, for one whose loop has no room for requests.
  void request_for_tile() noexcept {
    for (std::int64_t i = 0; i < lines_per_tile_; ++i) advance(cache_line);
  }

 private:
  static constexpr std::int64_t cache_line = 64;
  static constexpr std::int64_t max_lines_per_tile = 48;

  void advance(std::int64_t bytes) noexcept {
    CATENA_PREFETCH(reinterpret_cast<const void*>(next_), 0, 2);  // NOLINT(performance-no-int-to-ptr): only a hint
    next_ += bytes;
    if (next_ < row_end_) [[likely]]
      return;
    if (--rows_ > 0) {
      row_end_ += step_;
    } else {
      bytes_per_request_ = lines_per_tile_ = 0;
    }
    next_ = row_end_ - width_;
  }

  // Addresses are integers, since a block may reach beyond its array. All sizes are in bytes.
  std::intptr_t next_;
  std::intptr_t row_end_;
  std::int64_t rows_ = 0;  // rows that are left
  std::int64_t width_ = 0;
  std::int64_t step_ = 0;
  std::int64_t bytes_per_request_ = 0;
  std::int64_t lines_per_tile_ = 0;
};

/// The `segment_offsets` of an ordinary matrix, whose K axis is a single segment.
inline constexpr std::int64_t one_segment = 0;

/// The arguments of a GEMM micro-kernel: some rows of A times one panel of B.
///
/// A is read in place through two tables of offsets, one for its rows and one for the segments into which its K axis is
/// cut. A convolution uses them to address its im2col matrix without building it. For r < rows and j < columns,
///
///     c[c_rows[r] + j] = sum over s < segments and k < depth of A(r, s, k) * B(s * depth + k, j)
///     A(r, s, k) = a[a_rows[r] + segment_offsets[s] + k * a_step]
///     B(i, j)    = b[j / NR * b_strip_step + i * b_step + j % NR]
///
/// The terms are added in that order. There must be at least one, and the sum starts from it, so it may be -0. A single
/// segment may be deeper than `kc`. A new sum then starts after that many terms, and these sums are added in order. The
/// epilogue then adds the bias, and last the old value of C. `a_rows` must ascend or be evenly spaced, and `b_step`
/// must not be zero. The rows of B must be readable up to a whole number of vectors; C and the bias are not touched
/// beyond `columns`.
template <class T>
struct PanelProduct {
  const T* a;
  const std::int64_t* a_rows;
  std::int64_t a_step = 1;
  const std::int64_t* segment_offsets = &one_segment;
  std::int64_t segments = 1;
  std::int64_t depth;
  std::int64_t kc = INT64_MAX;
  const T* b;
  std::int64_t b_step;
  std::int64_t b_strip_step;
  std::int64_t b_gap = 0;  // elements of B to skip between two segments; only `gemm_depthwise` reads it
  T* c = nullptr;
  const std::int64_t* c_rows;
  std::int64_t rows = 0;
  std::int64_t columns;
  const T* bias = nullptr;           // if not null, one value for each column
  bool accumulate = false;           // whether to add to C instead of overwriting it
  Prefetcher* prefetcher = nullptr;  // if not null, each tile requests its share
};

/// The micro-kernels for one element type, compiled for one instruction set.
template <class T>
struct GemmKernels {
  CpuTraits cpu;
  /// Computes a PanelProduct, tile by tile.
  void (*gemm)(const PanelProduct<T>& panel);
  /// Like `gemm`, but column j reads A at a further offset of j. The columns are then the channels of a depthwise
  /// convolution, each with inputs of its own.
  void (*gemm_depthwise)(const PanelProduct<T>& panel);
  /// Like `gemm` for at most `max_narrow_columns` columns, with the vectors along K. Each column of B is contiguous:
  /// B(i, j) = b[j * b_strip_step + i]. `a_step` must be 1, `depth` a multiple of the lanes, and `accumulate` false.
  void (*gemm_narrow)(const PanelProduct<T>& panel);
  /// Sets out[i * out_step] to the dot product of `vector` and row i of `matrix`, plus its old value if `accumulate`.
  /// The vector and the rows have `depth` contiguous elements.
  void (*gemv_dot)(const T* vector, const T* matrix, std::int64_t row_step, std::int64_t rows, std::int64_t depth,
                   T* out, std::int64_t out_step, bool accumulate);
  /// Adds factors[i * factor_step] times row i of `matrix` to `out`, for each i < rows. The rows and `out` have
  /// `columns` contiguous elements.
  void (*gemv_axpy)(const T* factors, std::int64_t factor_step, const T* matrix, std::int64_t row_step,
                    std::int64_t rows, std::int64_t columns, T* out);
  /// Packs a matrix with contiguous rows: target[j / width * strip_step + i * width + j % width] = source[i][j]. The
  /// last strip is padded with zeros. `width` must be a multiple of the lanes and at most NR.
  void (*pack_strips)(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                      std::int64_t width, std::int64_t strip_step);
  /// Packs a transposed A, so that each tile reads contiguous memory: target[j / MR * tile_step + i * MR + j % MR] =
  /// source[i][j].
  void (*pack_tiles)(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                     std::int64_t tile_step);
  /// Copies a matrix with short contiguous rows.
  void (*copy_rows)(const T* source, std::int64_t source_step, std::int64_t rows, std::int64_t columns, T* target,
                    std::int64_t target_step);
  /// Sets target[j][i] = source[i][j] for a source of `rows` by `columns`. The two must not overlap.
  void (*transpose)(const T* source, std::int64_t source_step, T* target, std::int64_t target_step, std::int64_t rows,
                    std::int64_t columns);
};

/// Returns the micro-kernels for the best instruction set that this processor has. T is float or double.
template <class T>
const GemmKernels<T>& gemm_kernels();

}  // namespace catena::cpu
