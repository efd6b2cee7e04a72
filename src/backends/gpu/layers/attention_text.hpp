// The source of the kernels that attention.cpp launches. They never store the matrix of scores (Dao and others, 2022).
//
// A group of 256 threads works on tiles of 64 queries by 64 keys. Each thread holds 16 values of a tile: those that a
// tensor core would give it, which lie in two rows and eight columns. Both operands of a product pass through shared
// memory, with the summed axis contiguous. Only `multiply` differs between tensor cores and plain multiply-adds.
#pragma once

#include <string_view>

namespace catena::gpu {

// attention.cpp defines PARTS (the head size in 64s), MASK (0, 1 for bools, 2 for floats), DROPS, STORED and TENSOR.
inline constexpr std::string_view attention_helpers = R"(
typedef struct { i64 batch[3], row, column; } Steps;
typedef GLOBAL const Stored_q* Rows;

#define FIND_HEAD(tiles)                                                                         \
  const i64 head = GROUP_ID / (u32)(tiles);                                                      \
  const i64 tile = GROUP_ID % (u32)(tiles);                                                      \
  const i64 inner = (u32)head % (u32)p.sizes[2], middle = (u32)head / (u32)p.sizes[2] % (u32)p.sizes[1]; \
  const i64 outer = (u32)head / (u32)(p.sizes[1] * p.sizes[2]);
#define ENTER(x) x += outer * p.x##_steps.batch[0] + middle * p.x##_steps.batch[1] + inner * p.x##_steps.batch[2];
#define ROW_OF(x, index) (x + (index) * p.x##_steps.row)

// The score of a query and a key from their dot product, or minus infinity if the key is hidden.
#define IS_IN_REACH(query, key) (query < p.queries && key < p.keys && key <= query + p.reach)
#if MASK == 0
#define SCORE(dot, query, key) (IS_IN_REACH(query, key) ? (dot) * SCALAR(p.scale) : LOWEST)
#else
FUNCTION T with_mask(T score, T entry) { return MASK == 1 ? (entry != 0 ? score : LOWEST) : entry == LOWEST ? LOWEST : score + entry; }
#define SCORE(dot, query, key) \
  (IS_IN_REACH(query, key) ? with_mask((dot) * SCALAR(p.scale), load_mask(ROW_OF(mask, query) + (key) * p.mask_steps.column)) : LOWEST)
#endif

// What dropout multiplies a weight by.
#if DROPS
FUNCTION T kept_share(u64 seed, u64 position, u64 index, T ratio) {
  const Block block = philox(seed, position + index / 4, 0);
  const u32 word = index % 4 < 2 ? (index % 2 == 0 ? block.words[0] : block.words[1]) : index % 2 == 0 ? block.words[2] : block.words[3];
  return is_kept(word, ratio) ? 1 / (1 - ratio) : 0;
}
#if STORED
#define DRAWN (u64)load_place(place), (u64)load_place(place + 1)
#else
#define DRAWN p.seed, p.position
#endif
#define KEPT(query, key) kept_share(DRAWN, (head * p.queries + (query)) * p.keys + (key), SCALAR(p.ratio))
#else
#define KEPT(query, key) 1
#endif

// The places of a thread's values in a tile, and its number among the eight threads of a row.
#define HALF(e) ((e) / 2 % 2)
#define ROW(half_index) (LANE / 32 % 4 * 16 + LANE % 32 / 4 + 8 * (half_index))
#define COLUMN(e) (LANE / 128 * 32 + (e) / 4 * 8 + LANE % 4 * 2 + (e) % 2)
#define SLOT (LANE / 128 * 4 + LANE % 4)
#define EACH_VALUE UNROLL for (int e = 0; e < 16; ++e)
#define EACH_HALF UNROLL for (int h = 0; h < 2; ++h)
#define EACH_PART UNROLL for (int part = 0; part < PARTS; ++part)

// The pitches keep the threads of a warp in different banks.
#if TENSOR
typedef u16 Staged;
#define STAGED(x) to_q(x)
#define CHUNK 64
#define LEFT_PITCH 72
#define RIGHT_PITCH 72
#else
typedef T Staged;
#define STAGED(x) (x)
#define CHUNK 32
#define LEFT_PITCH 65
#define RIGHT_PITCH 33
#endif
#define DECLARE_TILES                                     \
  SHARED Staged left[64 * LEFT_PITCH] ALIGNED(16);        \
  SHARED Staged right[64 * RIGHT_PITCH] ALIGNED(16);      \
  SHARED T shared[64 * 8];

// Copies `height` x `span` elements to a tile, with zeros beyond `rows` and `columns`.
FUNCTION void stage(LOCAL Staged* tile, int down, int across, int height, int span, Rows from, i64 step, i64 rows, i64 columns) {
  UNROLL_4 for (int i = LANE * WIDTH; i < height * span; i += GROUP * WIDTH) {
    const int row = i / span, column = i % span;
    T values[WIDTH];
    EACH_LANE values[l] = 0;
    if (row < rows && column < columns) load_n_q(from + row * step + column, values);
    EACH_LANE tile[row * down + (column + l) * across] = STAGED(values[l]);
  }
}

// Adds the product of CHUNK columns of `left` and the transpose of `right` to a thread's values.
FUNCTION void multiply(T* values, LOCAL const Staged* left, LOCAL const Staged* right) {
#if TENSOR
#define PAIR(at) (*(LOCAL const u32*)(at))
  UNROLL for (int k = 0; k < CHUNK; k += 16) {
    LOCAL const Staged* const a_at = left + ROW(0) * LEFT_PITCH + k + LANE % 4 * 2;
    const u32 a[4] = {PAIR(a_at), PAIR(a_at + 8 * LEFT_PITCH), PAIR(a_at + 8), PAIR(a_at + 8 * LEFT_PITCH + 8)};
    UNROLL for (int j = 0; j < 4; ++j) {
      LOCAL const Staged* const b_at = right + (LANE / 128 * 32 + 8 * j + LANE % 32 / 4) * RIGHT_PITCH + k + LANE % 4 * 2;
      const u32 b[2] = {PAIR(b_at), PAIR(b_at + 8)};
      MMA(TENSOR_TYPE, values + 4 * j, a, b);
    }
  }
#else
  UNROLL_4 for (int k = 0; k < CHUNK; ++k) {
    EACH_VALUE values[e] = fma(left[ROW(HALF(e)) * LEFT_PITCH + k], right[COLUMN(e) * RIGHT_PITCH + k], values[e]);
  }
#endif
}

// The dot products of 64 rows of a with 64 rows of b.
FUNCTION void dots(T* values, LOCAL Staged* left, LOCAL Staged* right, Rows a, i64 a_step, i64 a_rows, Rows b, i64 b_step, i64 b_rows, i64 depth) {
  EACH_VALUE values[e] = 0;
  AT_LEAST_ONCE(d, 0, depth, CHUNK) {
    BARRIER();
    stage(left, LEFT_PITCH, 1, 64, CHUNK, a + d, a_step, a_rows, depth - d);
    stage(right, RIGHT_PITCH, 1, 64, CHUNK, b + d, b_step, b_rows, depth - d);
    BARRIER();
    multiply(values, left, right);
  }
}
#define DOTS(values, a, b, depth) \
  dots(values, left, right, ROW_OF(a, query0), p.a##_steps.row, p.queries - query0, ROW_OF(b, key0), p.b##_steps.row, p.keys - key0, depth);

// Adds the product of a tile of weights, or of its transpose, and 64 rows of b to `sums`.
FUNCTION void apply(T* sums, const T* weights, bool transposes, LOCAL Staged* left, LOCAL Staged* right, Rows b, i64 step, i64 rows, i64 depth) {
  BARRIER();
  EACH_VALUE left[transposes ? COLUMN(e) * LEFT_PITCH + ROW(HALF(e)) : ROW(HALF(e)) * LEFT_PITCH + COLUMN(e)] = STAGED(weights[e]);
  EACH_PART for (int k = 0; k < 64; k += CHUNK) {
    BARRIER();
    stage(right, 1, RIGHT_PITCH, CHUNK, 64, b + k * step + 64 * part, step, rows - k, depth - 64 * part);
    BARRIER();
    multiply(sums + 16 * part, left + k, right);
  }
}
#define APPLY(sums, weights, transposes, b, first, count, depth) \
  apply(sums, weights, transposes, left, right, ROW_OF(b, first), p.b##_steps.row, count - first, depth);

// Leaves each thread with the results for its two rows.
#define ACROSS_ROWS(pair, combine)                                                 \
  BARRIER();                                                                       \
  EACH_HALF shared[ROW(h) * 8 + SLOT] = pair[h];                                   \
  BARRIER();                                                                       \
  EACH_HALF {                                                                      \
    pair[h] = shared[ROW(h) * 8];                                                  \
    UNROLL for (int i = 1; i < 8; ++i) pair[h] = combine(pair[h], shared[ROW(h) * 8 + i]); \
  }

#define DECLARE_SUMS(sums) \
  T sums[16 * PARTS];      \
  UNROLL for (int i = 0; i < 16 * PARTS; ++i) sums[i] = 0;
#define STORE_SUMS(x, sums, factor, first, count, depth)                                        \
  EACH_PART EACH_VALUE {                                                                        \
    const i64 row = first + ROW(HALF(e)), column = 64 * part + COLUMN(e);                       \
    if (row < count && column < depth) store_##x(ROW_OF(x, row) + column, sums[16 * part + e] * (factor)); \
  }
#define KEYS_IN_REACH (query0 + 64 + p.reach < p.keys ? query0 + 64 + p.reach : p.keys)

// Computes a tile's weights after dropout, and the gradients of its scores. For each query, `sums` has the number that
// was subtracted from its scores, and the inverse of the total. `deltas` has the dot product of y and gy.
#define WEIGHTS_AND_GRADIENTS                                                      \
  T weights[16], gradients[16];                                                    \
  DOTS(weights, q, k, p.depth)                                                     \
  DOTS(gradients, gy, v, p.value_depth)                                            \
  EACH_VALUE {                                                                     \
    const i64 query = query0 + ROW(HALF(e)), key = key0 + COLUMN(e);               \
    const T weight = exp(SCORE(weights[e], query, key) - bases[HALF(e)]) * shares[HALF(e)]; \
    const T kept = KEPT(query, key);                                               \
    weights[e] = weight * kept;                                                    \
    gradients[e] = weight == 0 ? 0 : weight * (gradients[e] * kept - row_deltas[HALF(e)]); \
  }
#define LOAD_SUMS                                                                  \
  T bases[2], shares[2];                                                           \
  EACH_HALF {                                                                      \
    const i64 at = head * p.queries + (query0 + ROW(h) < p.queries ? query0 + ROW(h) : 0); \
    bases[h] = load_sums(sums + 2 * at);                                           \
    shares[h] = load_sums(sums + 2 * at + 1);                                      \
  }
)";

inline constexpr std::string_view attention_forward = R"(
  DECLARE_TILES
  const i64 query0 = tile * 64;
  DECLARE_SUMS(mixed)
  T largest[2] = {LOWEST, LOWEST}, totals[2] = {0, 0};
  AT_LEAST_ONCE(key0, 0, KEYS_IN_REACH, 64) {
    T scores[16], raised[2] = {largest[0], largest[1]};
    DOTS(scores, q, k, p.depth)
    EACH_VALUE {
      const i64 query = query0 + ROW(HALF(e)), key = key0 + COLUMN(e);
      scores[e] = SCORE(scores[e], query, key);
      raised[HALF(e)] = max_of(raised[HALF(e)], scores[e]);
    }
    ACROSS_ROWS(raised, max_of)
    T bases[2], factors[2];
    EACH_HALF {
      bases[h] = raised[h] == LOWEST ? 0 : raised[h];
      factors[h] = exp(largest[h] - bases[h]);
      largest[h] = raised[h];
      totals[h] *= factors[h];
    }
    EACH_VALUE {
      const T weight = exp(scores[e] - bases[HALF(e)]);
      totals[HALF(e)] += weight;
      scores[e] = weight * KEPT(query0 + ROW(HALF(e)), key0 + COLUMN(e));
      EACH_PART mixed[16 * part + e] *= factors[HALF(e)];
    }
    APPLY(mixed, scores, false, v, key0, p.keys, p.value_depth)
  }
  ACROSS_ROWS(totals, sum_of)
  EACH_HALF {
    totals[h] = totals[h] == 0 ? 0 : 1 / totals[h];
    if (SLOT > 0 || query0 + ROW(h) >= p.queries) continue;
    store_sums(sums + 2 * (head * p.queries + query0 + ROW(h)), largest[h] == LOWEST ? 0 : largest[h]);
    store_sums(sums + 2 * (head * p.queries + query0 + ROW(h)) + 1, totals[h]);
  }
  STORE_SUMS(y, mixed, totals[HALF(e)], query0, p.queries, p.value_depth)
)";

inline constexpr std::string_view attention_query_grad = R"(
  DECLARE_TILES
  const i64 query0 = tile * 64;
  T row_deltas[2] = {0, 0};
  EACH_HALF for (i64 d = SLOT; d < p.value_depth && query0 + ROW(h) < p.queries; d += 8)
    row_deltas[h] = fma(load_y(ROW_OF(y, query0 + ROW(h)) + d), load_gy(ROW_OF(gy, query0 + ROW(h)) + d), row_deltas[h]);
  ACROSS_ROWS(row_deltas, sum_of)
  EACH_HALF if (SLOT == 0 && query0 + ROW(h) < p.queries) store_deltas(deltas + head * p.queries + query0 + ROW(h), row_deltas[h]);
  LOAD_SUMS
  DECLARE_SUMS(totals)
  AT_LEAST_ONCE(key0, 0, KEYS_IN_REACH, 64) {
    WEIGHTS_AND_GRADIENTS
    APPLY(totals, gradients, false, k, key0, p.keys, p.depth)
  }
  STORE_SUMS(gq, totals, SCALAR(p.scale), query0, p.queries, p.depth)
)";

inline constexpr std::string_view attention_key_grad = R"(
  DECLARE_TILES
  const i64 key0 = tile * 64;
  DECLARE_SUMS(key_totals)
  DECLARE_SUMS(value_totals)
  AT_LEAST_ONCE(query0, key0 > p.reach ? key0 - p.reach : 0, p.queries, 64) {
    LOAD_SUMS
    T row_deltas[2];
    EACH_HALF row_deltas[h] = query0 + ROW(h) < p.queries ? load_deltas(deltas + head * p.queries + query0 + ROW(h)) : 0;
    WEIGHTS_AND_GRADIENTS
    APPLY(value_totals, weights, true, gy, query0, p.queries, p.value_depth)
    APPLY(key_totals, gradients, true, q, query0, p.queries, p.depth)
  }
  STORE_SUMS(gk, key_totals, SCALAR(p.scale), key0, p.keys, p.depth)
  STORE_SUMS(gv, value_totals, 1, key0, p.keys, p.value_depth)
)";

// This kernel serves decoding, where a tile would be nearly empty. A group of threads takes one query, and walks the
// keys in blocks. Each thread scores one key of a block, and then sums part of one column of the weighted values.
inline constexpr std::string_view attention_of_one_query = R"(
  SHARED T shared[GROUP];
  SHARED T weights[GROUP];
  const i64 query = tile;
  const i64 keys = query + 1 + p.reach < p.keys ? query + 1 + p.reach : p.keys;
  const u32 column = LANE % (64 * PARTS), slice = LANE / (64 * PARTS);
  T largest = LOWEST, total = 0, mixed = 0;
  AT_LEAST_ONCE(key0, 0, keys, GROUP) {
    const i64 key = key0 + LANE;
    T dot = 0;
    for (i64 d = 0; d < p.depth && key < keys; d += WIDTH) {
      T a[WIDTH], b[WIDTH];
      load_n_q(ROW_OF(q, query) + d, a);
      load_n_q(ROW_OF(k, key) + d, b);
      EACH_LANE dot = fma(a[l], b[l], dot);
    }
    const T score = SCORE(dot, query, key);
    T raised = max_of(largest, score);
    ACROSS_TEAM(raised, max_of, GROUP)
    const T base = raised == LOWEST ? 0 : raised;
    const T factor = exp(largest - base), weight = exp(score - base);
    largest = raised;
    total = fma(total, factor, weight);
    mixed *= factor;
    weights[LANE] = weight * KEPT(query, key);
    BARRIER();
    const i64 count = column >= p.value_depth ? 0 : keys - key0 < GROUP ? keys - key0 : GROUP;
    UNROLL_4 for (i64 i = slice; i < count; i += GROUP / (64 * PARTS)) mixed = fma(weights[i], load_v(ROW_OF(v, key0 + i) + column), mixed);
  }
  ACROSS_TEAM(total, sum_of, GROUP)
  shared[LANE] = mixed;
  BARRIER();
  if (LANE >= p.value_depth) return;
  for (u32 other = LANE + 64 * PARTS; other < GROUP; other += 64 * PARTS) mixed += shared[other];
  const T share = total == 0 ? 0 : 1 / total;
  store_y(ROW_OF(y, query) + LANE, mixed * share);
  if (LANE > 0) return;
  store_sums(sums + 2 * (head * p.queries + query), largest == LOWEST ? 0 : largest);
  store_sums(sums + 2 * (head * p.queries + query) + 1, share);
)";

}  // namespace catena::gpu
