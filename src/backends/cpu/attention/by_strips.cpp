// Attention's forward pass on strips of queries, one query in each lane. An online softmax takes the keys in blocks, so
// the scores never leave the L1 cache, however long the sequence is.
#include "backends/cpu/attention/head.hpp"
#include "backends/cpu/simd/layers/attention_kernels.hpp"

namespace catena::cpu {
namespace {

template <class T>
class QueryStrips {
 public:
  QueryStrips(const Attention& attention, std::int64_t index)
      : attention_(attention),
        head_(attention, index),
        compact_keys_(is_worth_copying(head_.key) ? attention.all_keys() * head_.key.columns : 0),
        compact_values_(is_worth_copying(head_.value) ? attention.all_keys() * head_.value.columns : 0),
        keys_(compact(head_.key, compact_keys_.data())),
        values_(compact(head_.value, compact_values_.data())),
        terms_(attention.mask.defined() ? attention.all_keys() : 0),
        states_(max_block_queries * state_rows()) {
    if (attention.mask.defined()) read_mask();
  }

  void forward(const HeadShare& share, const Array& y) {
    // The blocks are counted from the end, so that a partial strip gets the queries that see the fewest keys.
    for (std::int64_t end = head_.query.rows - share.index * max_block_queries; end > 0;
         end -= share.count * max_block_queries)
      attend_block(std::max<std::int64_t>(end - max_block_queries, 0), end, y);
  }

 private:
  struct Strip {
    std::int64_t first;  // the first query
    std::int64_t count;
    QueryStrip<T> state;
  };

  // Rows that lie far apart compete for a few sets of the cache, which matters if several strips read them.
  bool is_worth_copying(const Matrix<T>& x) const {
    return x.row_step != x.columns && head_.query.rows > loops_.strip_width;
  }

  Matrix<T> compact(const Matrix<T>& x, T* buffer) const {
    if (!is_worth_copying(x)) return x;
    kernels_.copy_rows(x.data, x.row_step, x.rows, x.columns, buffer, x.columns);
    return {{x.rows, x.columns, x.columns, 1}, buffer};
  }

  void read_mask() {
    T* const terms = terms_.data();
    if (attention_.mask.dtype() == Dtype::bool_) {
      const auto* const visible = head_.template mask_row<std::uint8_t>(0);
      std::transform(visible, visible + keys_.rows, terms,
                     [](auto is_visible) { return is_visible ? 0 : Head<T>::hidden; });
    } else {
      std::copy_n(head_.template mask_row<T>(0), keys_.rows, terms);
    }
    has_terms_ = std::any_of(terms, terms + keys_.rows, [](T term) { return term != 0; });
    while (first_visible_ < keys_.rows && terms[first_visible_] == Head<T>::hidden) ++first_visible_;
  }

  // The rows of a QueryStrip.
  std::int64_t state_rows() const { return keys_.columns + 2 + values_.columns; }

  // The strips of a block take each block of keys in turn, so that only the first reads it from far away.
  void attend_block(std::int64_t first, std::int64_t end, const Array& y) {
    SmallVector<Strip, max_block_queries> strips;
    for (std::int64_t row = first; row < end; row += strips.back().count) {
      const std::int64_t count = (end - row - 1) % loops_.strip_width + 1;  // only the first strip may be partial
      strips.push_back(start(row, count, states_.data() + strips.size() * loops_.strip_width * state_rows()));
    }

    const std::int64_t size = even_block(keys_.rows, max_block_keys, 2 * mr);
    for (std::int64_t key = 0; key < head_.keys_seen(end); key += size) {
      for (const Strip& strip : strips) {
        const std::int64_t count = std::min(size, head_.keys_seen(strip.first + strip.count) - key);
        if (count <= 0) continue;
        loops_.attend(strip.state, {.count = count,
                                    .keys = {keys_.at(key, 0), keys_.columns, keys_.row_step},
                                    .values = {values_.at(key, 0), values_.columns, values_.row_step},
                                    .terms = has_terms_ ? terms_.data() + key : nullptr,
                                    .reach = strip.first + attention_.reach - key,
                                    .is_first = key == 0});
      }
    }
    for (const Strip& strip : strips) finish(strip, y);
  }

  // Lays out a strip in `memory`, and fills in its transposed and scaled queries.
  Strip start(std::int64_t first, std::int64_t count, T* memory) const {
    const std::int64_t width = round_up(count, kernels_.cpu.lanes);
    T* const largest = memory + keys_.columns * width;
    if (count < width) std::fill(memory, largest, T{0});
    kernels_.transpose(head_.query.at(first, 0), head_.query.row_step, memory, width, count, keys_.columns);
    std::fill_n(largest, width, static_cast<T>(attention_.scale));  // that row is free until the first keys come
    loops_.scale_columns(memory, keys_.columns, width, largest);
    return {first, count, {width, memory, largest, largest + width, largest + 2 * width}};
  }

  // Divides the strip's sums by their total weights, and transposes them into y.
  void finish(const Strip& strip, const Array& y) const {
    const QueryStrip<T>& state = strip.state;
    std::transform(state.total, state.total + state.width, state.total, [](T total) { return 1 / total; });
    loops_.scale_columns(state.sums, values_.columns, state.width, state.total);
    WideRows<T> results = head_.rows_of(y, strip.first, strip.count);
    const std::int64_t step = results.rows().step;
    kernels_.transpose(state.sums, state.width, results.data(), step, values_.columns, strip.count);
    for (std::int64_t i = 0; i < strip.count && sees_nothing(strip.first + i); ++i)
      std::fill_n(results.data() + i * step, values_.columns, T{0});
    results.store();
  }

  bool sees_nothing(std::int64_t query) const {
    return first_visible_ == keys_.rows || first_visible_ > query + attention_.reach;
  }

  const GemmKernels<T>& kernels_ = gemm_kernels<T>();
  const AttentionLoops<T>& loops_ = attention_loops<T>();
  const Attention& attention_;
  Head<T> head_;
  Scratch<T, 64> compact_keys_;
  Scratch<T, 64> compact_values_;
  Matrix<T> keys_;
  Matrix<T> values_;
  Scratch<T> terms_;  // the mask, as a term for the scores of each key
  bool has_terms_ = false;
  std::int64_t first_visible_ = 0;  // the first key that the mask does not hide
  Scratch<T> states_;
};

}  // namespace

void attend_by_strips(const Attention& attention, const HeadShare& share, const Array& y) {
  with_real_type(y.dtype(), [&]<class T>(T /*type*/) { QueryStrips<T>(attention, share.head).forward(share, y); });
}

}  // namespace catena::cpu
