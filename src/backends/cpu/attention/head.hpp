#pragma once

#include <limits>

#include "backends/cpu/gemm/loops.hpp"
#include "backends/cpu/runtime/wide_rows.hpp"
#include "kernels/layers/attention.hpp"

// What the strategies of attention share: their arguments, and a view of one head.
namespace catena::cpu {

/// The arguments of `AttentionKernels::attend`. Each array has contiguous rows.
struct Attention : AttentionSettings {
  /// Whether all queries of a head have the same mask, or none.
  bool masks_queries_alike() const { return !mask.defined() || mask.strides()[-2] == 0 || query.shape()[-2] == 1; }
  /// The keys of a head, with the padding. Scratch memory is sized by this, since a real-time replay can only provide
  /// the sizes that it has recorded.
  std::int64_t all_keys() const { return key.shape()[-2]; }

  Array query, key, value, mask;
  std::uint32_t dropout_threshold;
};

/// One task's part of a forward pass: the blocks of queries `index`, `index + count`, ... of one head. Interleaving
/// them evens out the work under a causal mask.
struct HeadShare {
  std::int64_t head;
  std::int64_t index;
  std::int64_t count;
};

/// The most queries in a block of either strategy.
inline constexpr std::int64_t max_block_queries = 64;

/// Writes a share of y. It takes neither dropout nor a mask that differs between queries.
void attend_by_strips(const Attention& attention, const HeadShare& share, const Array& y);
/// Writes a share of y, for any arguments.
void attend_by_rows(const Attention& attention, const HeadShare& share, const Array& y);
/// Writes one head's gradients of the query, the key and the value, in that order.
void differentiate_by_rows(const Attention& attention, std::int64_t head, const Array& gy, const Arrays& gradients);

/// One head of one example: a matrix each of queries, keys and values, all with contiguous rows. Those of 16-bit floats
/// are widened for the time that the head takes. The keys and values end before the padding, which is the keys at the
/// end that the mask hides from all queries alike.
template <class T>
class Head {
 public:
  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  Head(const Attention& attention, std::int64_t index)
      : attention_(attention),
        index_(index),
        inputs_{rows_of(attention.query), rows_of(attention.key), rows_of(attention.value)} {}

  /// This head's rows of an array: all, or `count` of them.
  WideRows<T> rows_of(const Array& array, std::int64_t first = 0, std::optional<std::int64_t> count = {}) const {
    const std::int64_t step = array.strides()[-2];
    return {array,
            batch_offset(array, index_) + first * step,
            {count.value_or(array.shape()[-2]), array.shape()[-1], step}};
  }

  static Matrix<T> loaded(WideRows<T>& x) { return {{x.rows().rows, x.rows().width, x.rows().step, 1}, x.load()}; }

  /// Returns how many keys the queries before `end` may see. It is at least 1, so that no product is empty; a key that
  /// is not really seen gets a weight of zero.
  std::int64_t keys_seen(std::int64_t end) const {
    return std::clamp<std::int64_t>(end + attention_.reach, 1, key.rows);
  }

  template <class Element>
  const Element* mask_row(std::int64_t row) const {
    const Array& mask = attention_.mask;
    return host_pointer<const Element>(mask) + batch_offset(mask, index_) + row * mask.strides()[-2];
  }

 private:
  // Returns the rows before the padding, but at least one.
  Matrix<T> unpadded(Matrix<T> x) const {
    const Array& mask = attention_.mask;
    if (!mask.defined() || !attention_.masks_queries_alike()) return x;
    if (mask.dtype() == Dtype::bool_) {
      for (const auto* visible = mask_row<std::uint8_t>(0); x.rows > 1 && visible[x.rows - 1] == 0;) --x.rows;
    } else {
      for (const T* terms = mask_row<T>(0); x.rows > 1 && terms[x.rows - 1] == hidden;) --x.rows;
    }
    return x;
  }

  const Attention& attention_;
  std::int64_t index_;
  WideRows<T> inputs_[3];

 public:
  const Matrix<T> query = loaded(inputs_[0]);
  const Matrix<T> key = unpadded(loaded(inputs_[1]));
  const Matrix<T> value = unpadded(loaded(inputs_[2]));
};

}  // namespace catena::cpu
