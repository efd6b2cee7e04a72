// Attention with a row of scores for each query, which suits any mask, dropout and backward. It takes a block of
// queries at a time, so that their scores stay in the cache between the two GEMMs and the softmax. Backward computes
// the scores again, so memory grows with the sequence length and not with its square. For the same reason it draws the
// dropout mask again.
#include "backends/cpu/attention/head.hpp"
#include "backends/cpu/gemm/packed_matrix.hpp"
#include "backends/cpu/simd/elementwise/random_kernels.hpp"
#include "backends/cpu/simd/layers/softmax_kernels.hpp"

namespace catena::cpu {
namespace {

// The most queries in a block: eight tiles of the micro-kernel.
constexpr std::int64_t max_rows = 8 * mr;

template <class T>
class RowBlocks {
 public:
  RowBlocks(const Attention& attention, std::int64_t index)
      : attention_(attention),
        index_(index),
        head_(attention, index),
        score_step_(padded_step(attention.all_keys())),
        scaled_(block_size(attention) * query_.columns),
        weights_(block_size(attention) * score_step_),
        is_kept_(attention.dropout_ratio > 0 ? block_size(attention) * score_step_ : 0) {}

  // Returns the number of queries in a block. A block scores every key that its last query sees, so under a causal mask
  // small blocks waste less work. Without one, large blocks are better, since they read the keys less often.
  static std::int64_t block_size(const Attention& attention) {
    const std::int64_t keys = attention.key.shape()[-2];
    const std::int64_t causal = keys <= 256 ? 16 : max_rows / 2;
    return std::min(attention.reach < keys - 1 ? causal : max_rows, attention.query.shape()[-2]);
  }

  // Computes the blocks first, first + step, ... of y.
  void forward(std::int64_t first, std::int64_t step, const Array& y) {
    if (query_.rows <= thin_size) {
      WideRows<T> results = head_.rows_of(y);
      forward_unpacked(from_row(results, 0));
      results.store();
      return;
    }
    PackedMatrix<T> key_columns(key_.transposed(), key_.columns, attention_.all_keys());
    PackedMatrix<T> values(value_, attention_.all_keys(), value_.columns);
    const std::int64_t size = block_size(attention_);
    for (std::int64_t row = first * size; row < query_.rows; row += step * size) {
      const Matrix<T> weights = attention_weights(row, &key_columns);
      WideRows<T> results = head_.rows_of(y, row, weights.rows);
      multiply_packed(dropped(weights, weights_.data()), values, value_.columns, from_row(results, 0));
      results.store();
    }
  }

  void backward(const Array& gy, const Arrays& gradients) {
    const std::int64_t size = block_size(attention_);
    WideRows<T> given = head_.rows_of(gy);
    const Matrix<T> gradient = head_.loaded(given);
    WideRows<T> results[] = {head_.rows_of(gradients[0]), head_.rows_of(gradients[1]), head_.rows_of(gradients[2])};
    PackedMatrix<T> keys(key_, attention_.all_keys(), key_.columns);
    PackedMatrix<T> key_columns(key_.transposed(), key_.columns, attention_.all_keys());
    PackedMatrix<T> value_columns(value_.transposed(), value_.columns, attention_.all_keys());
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
    for (std::int64_t unseen = head_.keys_seen(query_.rows); unseen < attention_.all_keys(); ++unseen) {
      std::fill_n(from_row(results[1], unseen).data, key_.columns, T{0});
      std::fill_n(from_row(results[2], unseen).data, value_.columns, T{0});
    }
    for (WideRows<T>& result : results) result.store();
  }

 private:
  // A few queries, as in decoding, would not repay packing the keys and the values.
  void forward_unpacked(const OutputRows<T>& y) {
    const Matrix<T> weights = dropped(attention_weights(0, nullptr), weights_.data());
    for (std::int64_t i = 0; i < query_.rows; ++i) {
      std::fill_n(y.data + i * y.step, value_.columns, T{0});
      gemm_kernels<T>().gemv_axpy(weights.at(i, 0), 1, value_.data, value_.row_step, weights.columns, value_.columns,
                                  y.data + i * y.step);
    }
  }

  static OutputRows<T> from_row(WideRows<T>& x, std::int64_t row) {
    return {x.data() + row * x.rows().step, x.rows().step};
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
    const std::int64_t keys = head_.keys_seen(row + rows);
    scale_rows(query_.at(row, 0), query_.row_step, rows, {scaled_.data(), query_.columns});
    if (key_columns != nullptr)
      multiply_packed(scaled_queries(rows), *key_columns, keys, {weights_.data(), score_step_});
    for (std::int64_t i = 0; key_columns == nullptr && i < rows; ++i) {
      gemm_kernels<T>().gemv_dot(scaled_.data() + i * query_.columns, key_.data, key_.row_step, keys, key_.columns,
                                 weights_.data() + i * score_step_, 1, false);
    }
    bool sees[max_rows];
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
    std::fill(scores + seen, scores + keys, Head<T>::hidden);
    if (!attention_.mask.defined()) return seen > 0;
    return attention_.mask.dtype() == Dtype::bool_
               ? loops_.hide(head_.template mask_row<std::uint8_t>(query), seen, scores)
               : loops_.add_mask(head_.template mask_row<T>(query), seen, scores);
  }

  // Draws one query's part of the mask that `dropout_mask` gives for all the weights.
  void draw_mask(std::int64_t query, std::int64_t keys, std::uint8_t* is_kept) const {
    constexpr std::int64_t piece = 16 * random_group;
    std::uint32_t words[piece + random_group];
    for (std::int64_t key = 0; key < keys; key += piece) {
      const std::int64_t element = (index_ * query_.rows + query) * attention_.all_keys() + key;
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
  Head<T> head_;
  const Matrix<T>& query_ = head_.query;
  const Matrix<T>& key_ = head_.key;
  const Matrix<T>& value_ = head_.value;
  std::int64_t score_step_;  // from one row of scores to the next
  Scratch<T> scaled_;
  Scratch<T> weights_;
  Scratch<std::uint8_t> is_kept_;
};

}  // namespace

void attend_by_rows(const Attention& attention, const HeadShare& share, const Array& y) {
  with_real_type(y.dtype(), [&]<class T>(T /*type*/) {
    RowBlocks<T>(attention, share.head).forward(share.index, share.count, y);
  });
}

void differentiate_by_rows(const Attention& attention, std::int64_t head, const Array& gy, const Arrays& gradients) {
  with_real_type(gy.dtype(), [&]<class T>(T /*type*/) { RowBlocks<T>(attention, head).backward(gy, gradients); });
}

}  // namespace catena::cpu
