#pragma once

#include <cstdint>

// The micro-kernel of attention's forward pass. It works on a strip of a few queries, one in each lane, so all its
// matrices are transposed and the softmax needs no sum across lanes.
namespace catena::cpu {

/// The most keys in a KeyBlock. Their scores for one strip stay in the L1 cache.
inline constexpr std::int64_t max_block_keys = 96;

/// A strip of queries, with the state of their online softmax (Milakov and Gimelshein, 2018) over the keys so far. Each
/// array has rows of `width` elements, one for each query.
template <class T>
struct QueryStrip {
  std::int64_t width;  // a multiple of the lanes, and at most `AttentionLoops::strip_width`
  const T* queries;    // a row for each feature, already scaled
  T* largest;          // one row: the largest score
  T* total;            // one row: the sum of exp(score - largest)
  T* sums;             // a row for each feature of the values: their sum, weighted with exp(score - largest)
};

/// Some consecutive keys and their values.
template <class T>
struct KeyBlock {
  struct Vectors {
    const T* data;
    std::int64_t size;  // the contiguous features of one key or value
    std::int64_t step;
  };

  std::int64_t count;  // from 1 to `max_block_keys`
  Vectors keys;
  Vectors values;
  const T* terms;      // if not null, a term to add to the scores of each key; minus infinity hides the key
  std::int64_t reach;  // the query in lane j sees no key of this block beyond `j + reach`
  bool is_first;       // whether the strip's state is still unset
};

template <class T>
struct AttentionLoops {
  std::int64_t strip_width;
  /// Adds a block of keys to the state of a strip. A weight that would be denormal may become zero.
  void (*attend)(const QueryStrip<T>& strip, const KeyBlock<T>& block);
  /// Multiplies each of `rows` contiguous rows by `factors`. `width` is a multiple of the lanes.
  void (*scale_columns)(T* matrix, std::int64_t rows, std::int64_t width, const T* factors);
};

template <class T>
const AttentionLoops<T>& attention_loops();

}  // namespace catena::cpu
