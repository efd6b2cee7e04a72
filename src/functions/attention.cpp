#include <catena/functions/attention.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/matmul.hpp>
#include <catena/functions/noise.hpp>
#include <cmath>

#include "core/reduction.hpp"
#include "functions/elementwise.hpp"

namespace catena::functions {
namespace {

constexpr const char* attention = "scaled_dot_product_attention";

// The shape of the scores.
Shape check_attention(const Variable& query, const Variable& key, const Variable& value, const Variable& mask) {
  check_floats(attention, {{"query", query}, {"key", key}, {"value", value}});
  check_min_ndim(attention, "query", query.array(), 2);
  check_min_ndim(attention, "key", key.array(), 2);
  check_min_ndim(attention, "value", value.array(), 2);
  if (query.shape()[-1] != key.shape()[-1] || key.shape()[-2] != value.shape()[-2]) {
    fail<ShapeError>(
        "{}: query has shape {}, key {} and value {}; key needs the last size of query, and as many rows as value",
        attention, query.shape(), key.shape(), value.shape());
  }
  const auto leading = [](const Variable& x) { return part(x.shape(), 0, x.ndim() - 2); };
  const Shape batch = common_shape(attention, leading(query), leading(key));
  common_shape(attention, batch, leading(value));
  Shape scores = join(batch, {query.shape()[-2], key.shape()[-2]});
  if (mask.handle()) {
    check_same_device(attention, "query", query.array(), "the mask", mask.array());
    if (mask.dtype() != Dtype::bool_ && mask.dtype() != query.dtype()) {
      fail<DtypeError>("{}: the mask is {} but must be bool, or {} as query is", attention, mask.dtype(),
                       query.dtype());
    }
    if (!broadcasts_to(mask.shape(), scores)) {
      fail<ShapeError>("{}: the mask has shape {}, which does not broadcast to the scores' {}", attention, mask.shape(),
                       scores);
    }
  }
  return scores;
}

// Undefined if every query sees every key.
Variable visible_keys(const Shape& scores, const Device& device, const AttentionOptions& options) {
  Variable visible = options.mask;
  if (visible.defined() && visible.dtype() != Dtype::bool_) visible = visible != -infinity;
  if (!options.is_causal || options.causal_offset >= scores[-1] - 1) return visible;
  const Variable earlier = lower_triangle(scores[-2], scores[-1], std::max(options.causal_offset, -scores[-2]), device);
  return visible.defined() ? visible & earlier : earlier;
}

Variable attention_weights(const Variable& scores, const Variable& mask, bool may_see_nothing) {
  const int last = scores.ndim() - 1;
  Operation operation("attention_weights", {&scores, &mask});
  operation.with(may_see_nothing);
  const Array visible = optional_array(mask);
  const Array shown =
      visible.defined() ? map(Formula::select, {visible, scores.array(), -infinity}, scores.dtype()) : scores.array();
  Array weights = detail::softmax(shown, last, false);
  if (visible.defined() && may_see_nothing) map_into(Formula::select, {&weights}, {visible, weights, 0.0});
  return operation.record(std::move(weights), retain_output,
                          [last](BackwardContext& c) { return softmax_grad(c.output(), c.grad_output(), last); });
}

}  // namespace

Variable scaled_dot_product_attention(const Variable& query, const Variable& key, const Variable& value,
                                      const AttentionOptions& options) {
  const Variable& mask = options.mask;
  const Shape shape = check_attention(query, key, value, mask);
  check_dropout_ratio(attention, options.dropout);
  const double factor = options.scale.value_or(1 / std::sqrt(std::max(static_cast<double>(query.shape()[-1]), 1.0)));
  Variable scores = matmul(widened(query) * factor, widened(key), {.transb = true});
  if (mask.defined() && mask.dtype() != Dtype::bool_) scores += widened(mask);
  const Variable weights = attention_weights(scores, visible_keys(shape, query.device(), options),
                                             mask.defined() || options.causal_offset < 0);
  return as_dtype(matmul(dropout(weights, options.dropout), widened(value)), query.dtype());
}

}  // namespace catena::functions
