// The entry points of fused attention. They choose a strategy from head.hpp and hand the heads to the threads.
#include <catena/core/threads.hpp>

#include "backends/cpu/attention/head.hpp"
#include "backends/cpu/simd/elementwise/random_kernels.hpp"
#include "backends/gpu/layers/families.hpp"
#include "platform/float_mode.hpp"

namespace catena::cpu {
namespace {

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

// Returns how many tasks divide the blocks of one head among them. Each may copy the keys and values again, so there
// are no more than it takes to keep the threads equally busy.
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
  const bool fills_strips = y.shape()[-2] > thin_size;
  const auto attend =
      fills_strips && plain.masks_queries_alike() && plain.dropout_ratio == 0 ? attend_by_strips : attend_by_rows;
  parallel_each(heads * shares, divide_up(head_cost(plain), shares),
                [&](std::int64_t task) { attend(plain, {task / shares, task % shares, shares}, y); });
  return {y};
}

Arrays differentiate_by_blocks(const Array& q, const Array& k, const Array& v, const Array& mask, const Array& gy,
                               const Array& /*y*/, const Array& /*sums*/, const AttentionSettings& settings) {
  const FloatMode mode(FloatMode::flushing_denormals());
  const Attention plain = prepared(q, k, v, mask, settings);
  const Array gradient = with_contiguous_rows(gy);
  const auto gradient_of = [](const Array& x) { return allocate_heads(x, x.shape()[-1]); };
  Arrays gradients{gradient_of(plain.query), gradient_of(plain.key), gradient_of(plain.value)};
  parallel_each(head_count(plain), 3 * head_cost(plain),
                [&](std::int64_t head) { differentiate_by_rows(plain, head, gradient, gradients); });
  return gradients;
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::AttentionKernels* catena::detail::AttentionKernels::of(const Device& device) {
  static constexpr AttentionKernels kernels{cpu::attend_by_blocks, cpu::differentiate_by_blocks};
  return device.is_host() ? &kernels : &gpu::attention_kernels;
}
