// attention_kernels.hpp has the contracts. The scores of a block have a row for each key.
#include "backends/cpu/simd/layers/attention_kernels.hpp"

#include <algorithm>

#include "backends/cpu/simd/dispatch.hpp"

#define HWY_TARGET_INCLUDE "backends/cpu/simd/layers/attention_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/simd/gemm/accumulators-inl.hpp"
#include "backends/cpu/simd/layers/weights-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace catena::cpu::HWY_NAMESPACE {
namespace {

// The vectors in a strip of queries. AVX-512 has registers for four, but a strip scores every key that its last query
// sees, so under a causal mask a wide strip computes many scores that are then hidden.
constexpr int strip_vectors = HWY_ARCH_ARM_A64 ? 4 : 2;

template <class T>
constexpr T hidden = -std::numeric_limits<T>::infinity();

// Both products of attention are C = A B, where B and C have rows of `Vectors` vectors and A is read in place. The next
// two classes add up the tile of C that starts at row `first`. They pass its first term to `start`, which restarts the
// tile.

// A is the keys and B the queries.
template <class T>
struct Scoring {
  template <int Rows, int Vectors, class Start>
  HWY_INLINE void add_to(Accumulators<T, Rows, Vectors>& tile, std::int64_t first, const Start& start) const {
    constexpr std::int64_t width = Vectors * lanes<T>;
    const T* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) a[r] = keys + (first + r) * step;
    const auto column = [&](std::int64_t k) { return [&a, k](int r, int /*v*/) HWY_ATTR { return splat(a[r][k]); }; };
    const T* b = queries;
    const auto advance = [&](int terms) {
      b = opaque(b + terms * width);
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) a[r] = opaque(a[r] + terms);
    };
    start(b, column(0));
    std::int64_t left = size;
    for (; left > unrolled; left -= unrolled, advance(unrolled)) {
#pragma GCC unroll 8
      for (int k = 1; k <= unrolled; ++k) tile.rank1_update(b + k * width, column(k));
    }
#pragma GCC unroll 8
    for (int k = 1; k < unrolled; ++k) {
      if (k == left) break;
      tile.rank1_update(b + k * width, column(k));
    }
  }

  static constexpr int unrolled = 8;
  const T* keys;
  std::int64_t size;
  std::int64_t step;
  const T* queries;
};

// A is the transposed values and B the weights. Unless `shrink` is null, the old C is multiplied by it and added.
template <class T>
struct Averaging {
  template <int Rows, int Vectors, class Start>
  HWY_INLINE void add_to(Accumulators<T, Rows, Vectors>& tile, std::int64_t first, const Start& start) const {
    constexpr std::int64_t width = Vectors * lanes<T>;
    const T* a = values + first;
    const auto column = [&](int r, int /*v*/) HWY_ATTR { return splat(a[r]); };
    start(weights, column);
#pragma GCC unroll 4
    for (const T* b = weights + width; b != weights + count * width; b += width) {
      a = opaque(a + step);
      tile.rank1_update(b, column);
    }
    if (shrink == nullptr) return;
    tile.for_each([&](Vector<T>& sum, int r, std::int64_t j)
                      HWY_ATTR { sum = multiply_add<T>(sum, load(sums + (first + r) * width + j), load(shrink + j)); });
  }

  const T* values;
  std::int64_t step;
  const T* weights;
  std::int64_t count;
  const T* sums;
  const T* shrink;
};

// Computes the rows of C from `row` to `rows` in tiles of Rows rows, and covers what is left with tiles of 4 and 1.
template <class T, int Vectors, int Rows = Vectors == 1 ? 8 : 6, class Product>
HWY_NOINLINE void multiply(const Product product, std::int64_t row, std::int64_t rows, T* c) {
  constexpr std::int64_t width = Vectors * lanes<T>;
  const std::int64_t end = end_of_tiles<Rows>(row, rows);
  if (row < end) {
    Accumulators<T, Rows, Vectors> tile;
    HWY_ALIGN T unused[Rows * width];  // each tile stores the one before it, and the first has none
    T* finished = unused;
    const auto row_at = [&](int r) { return finished + r * width; };
    for (; row < end; finished = c + row * width, row += Rows)
      product.add_to(tile, row, [&](const T* b, const auto& column) HWY_ATTR { tile.restart(row_at, b, column); });
    tile.copy_to(row_at);
  }
  if constexpr (Rows > 1) {
    if (row < rows) multiply<T, Vectors, (Rows > 4 ? 4 : 1)>(product, row, rows, c);
  }
}

// Adds the block's terms to its scores, and hides the keys beyond each query's reach.
template <class T, int Vectors>
HWY_INLINE void mask(const KeyBlock<T>& block, T* scores) {
  constexpr std::int64_t width = Vectors * lanes<T>;
  for (std::int64_t key = 0; block.terms != nullptr && key < block.count; ++key) {
    const T term = block.terms[key];
    for (T* at = scores + key * width; at < scores + (key + 1) * width; at += lanes<T>)
      store(term == hidden<T> ? splat(term) : hn::Add(load(at), splat(term)), at);
  }
  for (std::int64_t key = std::max<std::int64_t>(block.reach + 1, 0); key < block.count; ++key) {
    const Lanes<T> first_seeing(static_cast<double>(std::min(key - block.reach, width)));
    for (std::int64_t j = 0; j < width; j += lanes<T>) {
      T* const at = scores + key * width + j;
      const Lanes<T> query = hn::Iota(Tag<T>(), static_cast<T>(j));
      store(where<T>(query < first_seeing, splat(hidden<T>), load(at)).raw, at);
    }
  }
}

// Turns the scores of one vector of queries into weights, and updates their `largest` and `total`. Returns the factor
// by which the earlier weights have shrunk. `rows` must be a multiple of 4.
template <class T, int Vectors>
HWY_INLINE Vector<T> weigh(T* scores, std::int64_t rows, bool is_first, T* largest, T* total) {
  constexpr std::int64_t width = Vectors * lanes<T>;
  const Lanes<T> before = is_first ? splat(hidden<T>) : load(largest);
  // This maximum may lose a NaN, which then shows in the total.
  Vector<T> tops[4] = {before.raw, before.raw, before.raw, before.raw};
  for (std::int64_t row = 0; row < rows; row += 4) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) tops[i] = hn::Max(tops[i], load(scores + (row + i) * width));
  }
  const Lanes<T> top = hn::Max(hn::Max(tops[0], tops[1]), hn::Max(tops[2], tops[3]));
  store(top.raw, largest);

  // A query that has seen no key yet gets weights of zero, and not NaN.
  const Lanes<T> offset = where(top == splat(hidden<T>), Lanes<T>(0), top);
  Lanes<T> sum(0);
  for (std::int64_t row = 0; row < rows; row += 4) {
    Lanes<T> weights[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) weights[i] = Lanes<T>(load(scores + (row + i) * width)) - offset;
    exponentiate(weights);
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) store(weights[i].raw, scores + (row + i) * width);
    sum = sum + ((weights[0] + weights[1]) + (weights[2] + weights[3]));
  }
  Lanes<T> shrink[] = {before - offset};
  exponentiate(shrink);
  store((is_first ? sum : fma<T>(load(total), shrink[0], sum)).raw, total);
  return shrink[0].raw;
}

// The recursion turns the strip's width into a constant number of vectors.
template <class T, int Vectors = strip_vectors>
void attend(const QueryStrip<T>& strip, const KeyBlock<T>& block) {
  constexpr std::int64_t width = Vectors * lanes<T>;
  if constexpr (Vectors > 1) {
    if (strip.width < width) {
      attend<T, Vectors - 1>(strip, block);
      return;
    }
  }
  HWY_ALIGN T scores[max_block_keys * width];
  HWY_ALIGN T shrink[width];
  multiply<T, Vectors>(Scoring<T>{block.keys.data, block.keys.size, block.keys.step, strip.queries}, 0, block.count,
                       scores);
  mask<T, Vectors>(block, scores);
  static_assert(max_block_keys % 4 == 0);
  const std::int64_t rows = (block.count + 3) / 4 * 4;
  for (std::int64_t at = block.count * width; at < rows * width; at += lanes<T>) store(splat(hidden<T>), scores + at);
  for (std::int64_t j = 0; j < width; j += lanes<T>)
    store(weigh<T, Vectors>(scores + j, rows, block.is_first, strip.largest + j, strip.total + j), shrink + j);
  const Averaging<T> values{block.values.data, block.values.step, scores,
                            block.count,       strip.sums,        block.is_first ? nullptr : shrink};
  multiply<T, Vectors>(values, 0, block.values.size, strip.sums);
}

template <class T>
void scale_columns(T* matrix, std::int64_t rows, std::int64_t width, const T* factors) {
  for (std::int64_t j = 0; j < width; j += lanes<T>) {
    const Vector<T> factor = load(factors + j);
    for (std::int64_t i = j; i < rows * width; i += width) store(hn::Mul(load(matrix + i), factor), matrix + i);
  }
}

template <class T>
constexpr AttentionLoops<T> attention_loops_table{strip_vectors * lanes<T>, attend<T>, scale_columns<T>};
CATENA_TARGET_TABLES(attention_loops)

}  // namespace
}  // namespace catena::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
CATENA_DISPATCH_TABLES(AttentionLoops, attention_loops)
#endif
