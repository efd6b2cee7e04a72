// Fused attention. It takes a block of queries at a time, so that their scores stay in the cache between the two GEMMs
// and the softmax. Backward computes the scores again, so memory grows with the sequence length and not with its
// square. For the same reason it draws the dropout mask again. Keys at the end that are hidden from a whole block, by
// the causal mask or as padding, are skipped.
#include "kernels/layers/attention.hpp"

#include <catena/core/threads.hpp>
#include <limits>

#include "backends/cpu/gemm/packed_matrix.hpp"
#include "backends/cpu/runtime/wide_rows.hpp"
#include "backends/cpu/simd/elementwise/random_kernels.hpp"
#include "backends/cpu/simd/layers/softmax_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "kernels/elementwise.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

// The most queries in a block: eight tiles of the micro-kernel.
constexpr std::int64_t max_block_queries = 8 * mr;

// The arguments of `AttentionKernels::attend`. Each array has contiguous rows.
struct Attention : AttentionSettings {
  Array query, key, value, mask;
  std::uint32_t dropout_threshold;
};

// One head of one example: a matrix each of queries, keys and values, all with contiguous rows. Those of
// 16-bit floats are widened for the time that the head takes.
template <class T>
class Head {
 public:
  Head(const Attention& attention, std::int64_t index)
      : attention_(attention),
        index_(index),
        inputs_{rows_of(attention.query), rows_of(attention.key), rows_of(attention.value)},
        query_(loaded(inputs_[0])),
        key_(loaded(inputs_[1])),
        value_(loaded(inputs_[2])),
        score_step_(padded_step(key_.rows)),
        unpadded_(count_unpadded()),
        scaled_(block_size(attention) * query_.columns),
        weights_(block_size(attention) * score_step_),
        is_kept_(attention.dropout_ratio > 0 ? block_size(attention) * score_step_ : 0) {}

  // Returns the number of queries in a block. A block scores every key that its last query sees, so under a causal mask
  // small blocks waste less work. Without one, large blocks are better, since they read the keys less often.
  static std::int64_t block_size(const Attention& attention) {
    const std::int64_t keys = attention.key.shape()[-2];
    const std::int64_t causal = keys <= 256 ? 16 : max_block_queries / 2;
    return std::min(attention.reach < keys - 1 ? causal : max_block_queries, attention.query.shape()[-2]);
  }

  // Computes the blocks first, first + step, ... of y. Interleaving them evens out the work under a causal mask.
  void forward(std::int64_t first, std::int64_t step, const Array& y) {
    if (query_.rows <= thin_size) {
      WideRows<T> results = rows_of(y);
      forward_unpacked(from_row(results, 0));
      results.store();
      return;
    }
    PackedMatrix<T> key_columns(unpadded(key_).transposed());
    PackedMatrix<T> values(unpadded(value_));
    const std::int64_t size = block_size(attention_);
    for (std::int64_t row = first * size; row < query_.rows; row += step * size) {
      const Matrix<T> weights = attention_weights(row, &key_columns);
      WideRows<T> results = rows_of(y, row, weights.rows);
      multiply_packed(dropped(weights, weights_.data()), values, value_.columns, from_row(results, 0));
      results.store();
    }
  }

  // Writes the gradients of the query, the key and the value, in that order.
  void backward(const Array& gy, const Arrays& gradients) {
    const std::int64_t size = block_size(attention_);
    WideRows<T> given = rows_of(gy);
    const Matrix<T> gradient = loaded(given);
    WideRows<T> results[] = {rows_of(gradients[0]), rows_of(gradients[1]), rows_of(gradients[2])};
    PackedMatrix<T> keys(unpadded(key_));
    PackedMatrix<T> key_columns(unpadded(key_).transposed());
    PackedMatrix<T> value_columns(unpadded(value_).transposed());
    PackedMatrix<T> queries(size, query_.columns);
    PackedMatrix<T> outputs(size, value_.columns);
    Scratch<T> gscores(size * score_step_);
    // The last block sees the most keys, so it goes first and the others add to its sums.
    const std::int64_t last = (query_.rows - 1) / size * size;
    for (std::int64_t row = last; row >= 0; row -= size) {
      const Matrix<T> weights = attention_weights(row, &key_columns);
      const Matrix<T> block{{weights.rows, gradient.columns, gradient.row_step, 1}, gradient.at(row, 0)};
      outputs.pack(block);
      multiply_packed(dropped(weights, gscores.data()).transposed(), outputs, value_.columns, from_row(results[2], 0),
                      row < last);
      multiply_packed(block, value_columns, weights.columns, {gscores.data(), score_step_});
      const Matrix<T> scores{{weights.rows, weights.columns, score_step_, 1}, gscores.data()};
      dropped(scores, gscores.data());
      loops_.rows.softmax_grad(weights.data, gscores.data(), {weights.rows, weights.columns, score_step_}, false,
                               gscores.data());

      queries.pack(scaled_queries(weights.rows));
      multiply_packed(scores.transposed(), queries, key_.columns, from_row(results[1], 0), row < last);
      const OutputRows<T> gquery = from_row(results[0], row);
      multiply_packed(scores, keys, key_.columns, gquery);
      scale_rows(gquery.data, gquery.step, weights.rows, gquery);
    }
    for (std::int64_t unseen = keys_seen(query_.rows); unseen < key_.rows; ++unseen) {
      std::fill_n(from_row(results[1], unseen).data, key_.columns, T{0});
      std::fill_n(from_row(results[2], unseen).data, value_.columns, T{0});
    }
    for (WideRows<T>& result : results) result.store();
  }

 private:
  static constexpr T hidden = -std::numeric_limits<T>::infinity();

  // A few queries, as in decoding, would not repay packing the keys and the values.
  void forward_unpacked(const OutputRows<T>& y) {
    const Matrix<T> weights = dropped(attention_weights(0, nullptr), weights_.data());
    for (std::int64_t i = 0; i < query_.rows; ++i) {
      std::fill_n(y.data + i * y.step, value_.columns, T{0});
      gemm_kernels<T>().gemv_axpy(weights.at(i, 0), 1, value_.data, value_.row_step, weights.columns, value_.columns,
                                  y.data + i * y.step);
    }
  }

  // This head's rows of an array: all, or `count` of them.
  WideRows<T> rows_of(const Array& array, std::int64_t first = 0, std::optional<std::int64_t> count = {}) const {
    const std::int64_t step = array.strides()[-2];
    return {array,
            batch_offset(array, index_) + first * step,
            {count.value_or(array.shape()[-2]), array.shape()[-1], step}};
  }

  static Matrix<T> loaded(WideRows<T>& x) { return {{x.rows().rows, x.rows().width, x.rows().step, 1}, x.load()}; }

  static OutputRows<T> from_row(WideRows<T>& x, std::int64_t row) {
    return {x.data() + row * x.rows().step, x.rows().step};
  }

  // Returns how many keys the queries before `end` may see. It is at least 1, so that no product is empty; a key that
  // is not really seen gets a weight of zero.
  std::int64_t keys_seen(std::int64_t end) const {
    return std::clamp<std::int64_t>(end + attention_.reach, 1, unpadded_);
  }

  template <class Element>
  const Element* mask_row(std::int64_t query) const {
    const Array& mask = attention_.mask;
    return host_pointer<const Element>(mask) + batch_offset(mask, index_) + query * mask.strides()[-2];
  }

  // Returns the number of keys without those at the end that the mask hides from all queries alike, but at least 1.
  std::int64_t count_unpadded() const {
    const Array& mask = attention_.mask;
    std::int64_t keys = key_.rows;
    if (!mask.defined() || (mask.strides()[-2] != 0 && query_.rows > 1)) return keys;
    if (mask.dtype() == Dtype::bool_) {
      for (const auto* visible = mask_row<std::uint8_t>(0); keys > 1 && visible[keys - 1] == 0;) --keys;
    } else {
      for (const T* terms = mask_row<T>(0); keys > 1 && terms[keys - 1] == hidden;) --keys;
    }
    return keys;
  }

  Matrix<T> unpadded(Matrix<T> matrix) const {
    matrix.rows = unpadded_;
    return matrix;
  }

  Matrix<T> scaled_queries(std::int64_t rows) { return {{rows, query_.columns, query_.columns, 1}, scaled_.data()}; }

  void scale_rows(const T* source, std::int64_t step, std::int64_t rows, const OutputRows<T>& target) const {
    const auto scale = static_cast<T>(attention_.scale);
    for (std::int64_t i = 0; i < rows; ++i, source += step) {
      std::transform(source, source + query_.columns, target.data + i * target.step,
                     [scale](T x) { return x * scale; });
    }
  }

  // Returns softmax(scale * Q K^T) for the block that starts at `row`, and leaves scale * Q in `scaled_`. A query that
  // sees no key gets weights of zero. `key_columns` is the packed K^T, or null. This also draws the block's dropout
  // mask.
  Matrix<T> attention_weights(std::int64_t row, PackedMatrix<T>* key_columns) {
    const std::int64_t rows = std::min(block_size(attention_), query_.rows - row);
    const std::int64_t keys = keys_seen(row + rows);
    scale_rows(query_.at(row, 0), query_.row_step, rows, {scaled_.data(), query_.columns});
    if (key_columns != nullptr)
      multiply_packed(scaled_queries(rows), *key_columns, keys, {weights_.data(), score_step_});
    for (std::int64_t i = 0; key_columns == nullptr && i < rows; ++i) {
      gemm_kernels<T>().gemv_dot(scaled_.data() + i * query_.columns, key_.data, key_.row_step, keys, key_.columns,
                                 weights_.data() + i * score_step_, 1, false);
    }
    bool sees[max_block_queries];
    for (std::int64_t i = 0; i < rows; ++i) sees[i] = mask_scores(row + i, weights_.data() + i * score_step_, keys);
    loops_.weigh(weights_.data(), {rows, keys, score_step_});
    for (std::int64_t i = 0; i < rows; ++i) {
      if (!sees[i]) std::fill_n(weights_.data() + i * score_step_, keys, T{0});
      if (attention_.dropout_ratio > 0) draw_mask(row + i, keys, is_kept_.data() + i * score_step_);
    }
    return {{rows, keys, score_step_, 1}, weights_.data()};
  }

  // Sets the scores of the keys that a query may not see to minus infinity. Returns whether it sees any key.
  bool mask_scores(std::int64_t query, T* scores, std::int64_t keys) const {
    const std::int64_t seen = std::clamp<std::int64_t>(query + attention_.reach + 1, 0, keys);
    std::fill(scores + seen, scores + keys, hidden);
    if (!attention_.mask.defined()) return seen > 0;
    return attention_.mask.dtype() == Dtype::bool_ ? loops_.hide(mask_row<std::uint8_t>(query), seen, scores)
                                                   : loops_.add_mask(mask_row<T>(query), seen, scores);
  }

  // Draws one query's part of the mask that `dropout_mask` gives for all the weights.
  void draw_mask(std::int64_t query, std::int64_t keys, std::uint8_t* is_kept) const {
    constexpr std::int64_t piece = 16 * random_group;
    std::uint32_t words[piece + random_group];
    for (std::int64_t key = 0; key < keys; key += piece) {
      const std::int64_t element = (index_ * query_.rows + query) * key_.rows + key;
      const std::int64_t count = std::min(piece, keys - key);
      random_kernels().philox_words(attention_.noise.seed,
                                    attention_.noise.position + static_cast<std::uint64_t>(element / 4), 0,
                                    round_up(element % 4 + count, random_group), words);
      random_kernels().reaches(words + element % 4, count, attention_.dropout_threshold, is_kept + key);
    }
  }

  // Returns `block` after dropout with the mask of the latest weights. If there is dropout, the result is in `target`.
  Matrix<T> dropped(const Matrix<T>& block, T* target) {
    if (attention_.dropout_ratio == 0) return block;
    const auto scale = static_cast<T>(1 / (1 - attention_.dropout_ratio));
    for (std::int64_t at = 0; at < block.rows * score_step_; at += score_step_)
      loops_.drop(block.data + at, is_kept_.data() + at, block.columns, scale, target + at);
    return {block, target};
  }

  const SoftmaxLoops<T>& loops_ = softmax_loops<T>();
  const Attention& attention_;
  std::int64_t index_;
  WideRows<T> inputs_[3];
  Matrix<T> query_;
  Matrix<T> key_;
  Matrix<T> value_;
  std::int64_t score_step_;  // from one row of scores to the next
  std::int64_t unpadded_;    // the keys before the padding
  Scratch<T> scaled_;
  Scratch<T> weights_;
  Scratch<std::uint8_t> is_kept_;
};

// Copies x if its rows are not contiguous, but never along an axis that only repeats them.
Array with_contiguous_rows(const Array& x) {
  if (!x.defined() || x.shape()[-1] == 1 || x.strides()[-1] == 1) return x;
  Array distinct = x;
  for (int axis = 0; axis < x.ndim() - 1; ++axis) {
    if (x.strides()[axis] == 0) distinct = distinct.slice(axis, {0, 1});
  }
  return distinct.copy().broadcast_to(x.shape());
}

Attention prepared(const Array& q, const Array& k, const Array& v, const Array& mask,
                   const AttentionSettings& settings) {
  return {settings,
          with_contiguous_rows(q),
          with_contiguous_rows(k),
          with_contiguous_rows(v),
          with_contiguous_rows(mask),
          settings.dropout_ratio > 0 ? dropout_threshold(settings.dropout_ratio) : 0};
}

std::int64_t head_count(const Attention& attention) {
  return product(attention.key.shape(), 0, attention.key.ndim() - 2);
}

// Returns the work of one head's forward pass, in the thread pool's simple operations.
std::int64_t head_cost(const Attention& attention) {
  const std::int64_t products = (attention.key.shape()[-1] + attention.value.shape()[-1]) / multiply_adds_per_operation;
  // A few queries take as long as reading the keys and values does.
  return std::max<std::int64_t>(attention.query.shape()[-2], 16) * attention.key.shape()[-2] * (products + 4);
}

// Returns how many tasks divide the blocks of one head among them. Each packs the keys and values again, so there are
// no more than it takes to keep the threads equally busy.
std::int64_t shares_per_head(std::int64_t heads, std::int64_t queries) {
  const std::int64_t threads = get_num_threads();
  const auto is_balanced = [&](std::int64_t tasks) { return tasks >= (tasks % threads == 0 ? 2 : 16) * threads; };
  std::int64_t shares = 1;
  while (threads > 1 && !is_balanced(heads * shares) && shares * max_block_queries < queries) ++shares;
  return shares;
}

Arrays attend_by_blocks(const Array& q, const Array& k, const Array& v, const Array& mask,
                        const AttentionSettings& settings) {
  const FloatMode mode(FloatMode::flushing_denormals());
  const Attention plain = prepared(q, k, v, mask, settings);
  Array y = allocate_heads(plain.query, plain.value.shape()[-1]);
  const std::int64_t heads = head_count(plain);
  const std::int64_t shares = shares_per_head(heads, y.shape()[-2]);
  with_real_type(y.dtype(), [&]<class T>(T /*type*/) {
    parallel_each(heads * shares, divide_up(head_cost(plain), shares),
                  [&](std::int64_t task) { Head<T>(plain, task / shares).forward(task % shares, shares, y); });
  });
  return {y};
}

Arrays differentiate_by_blocks(const Array& q, const Array& k, const Array& v, const Array& mask, const Array& gy,
                               const Array& /*y*/, const Array& /*sums*/, const AttentionSettings& settings) {
  const FloatMode mode(FloatMode::flushing_denormals());
  const Attention plain = prepared(q, k, v, mask, settings);
  const Array gradient = with_contiguous_rows(gy);
  const auto gradient_of = [](const Array& x) { return allocate_heads(x, x.shape()[-1]); };
  Arrays gradients{gradient_of(plain.query), gradient_of(plain.key), gradient_of(plain.value)};
  with_real_type(gy.dtype(), [&]<class T>(T /*type*/) {
    parallel_each(head_count(plain), 3 * head_cost(plain),
                  [&](std::int64_t index) { Head<T>(plain, index).backward(gradient, gradients); });
  });
  return gradients;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::AttentionKernels* catena::detail::AttentionKernels::of(const Device& device) {
  static constexpr AttentionKernels kernels{cpu::attend_by_blocks, cpu::differentiate_by_blocks};
  return device.is_host() ? &kernels : &gpu::attention_kernels;
}
