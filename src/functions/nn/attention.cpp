#include "kernels/layers/attention.hpp"

#include <catena/functions/attention.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/matmul.hpp>
#include <cmath>

#include "functions/elementwise.hpp"
#include "functions/fused.hpp"
#include "functions/shape/parts.hpp"
#include "kernels/layers/noise.hpp"
#include "kernels/reduction.hpp"

namespace catena::functions {
namespace {

constexpr const char* attention = "scaled_dot_product_attention";

// The sizes of the batch and head axes.
Ints leading_sizes(const Variable& x) { return part(x.shape(), 0, x.ndim() - 2); }

// Returns the shape of the scores.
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
  const Shape batch = common_shape(attention, leading_sizes(query), leading_sizes(key));
  common_shape(attention, batch, leading_sizes(value));
  Shape scores = join(batch, {query.shape()[-2], key.shape()[-2]});
  if (handle_of(mask)) {
    check_same_device(attention, "query", query.array(), "the mask", mask.array());
    if (mask.dtype() != Dtype::bool_ && mask.dtype() != query.dtype() && !autocast_mixes(mask, query)) {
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

// Combines the user's mask and the causal mask into bools. The result is undefined if every query sees every key.
Variable visible_keys(const Shape& scores, const Device& device, const AttentionOptions& options) {
  Variable visible = options.mask;
  if (visible.defined() && visible.dtype() != Dtype::bool_) visible = visible != -infinity;
  if (!options.is_causal || options.causal_offset >= scores[-1] - 1) return visible;
  const Variable earlier = triangle_mask(scores[-2], scores[-1], options.causal_offset, device);
  return visible.defined() ? visible & earlier : earlier;
}

// The softmax over the visible keys. With `may_see_nothing`, a query that sees no key gets zeros instead of NaN.
Variable attention_weights(const Variable& scores, const Variable& mask, bool may_see_nothing) {
  const int last = scores.ndim() - 1;
  Operation operation("attention_weights", {&scores, &mask});
  operation.with<attr::MaskedSoftmax>(may_see_nothing);
  const Array visible = optional_array(mask);
  const Array shown =
      visible.defined() ? map(Formula::select, {visible, scores.array(), -infinity}, scores.dtype()) : scores.array();
  Array weights = detail::softmax(shown, last, false);
  if (visible.defined() && may_see_nothing) map_into(Formula::select, {&weights}, {visible, weights, 0.0});
  return operation.record(std::move(weights), retain_output,
                          [last](BackwardContext& c) { return softmax_grad(c.output(), c.grad_output(), last); });
}

// The inputs are the query, key and value, and the mask.
struct FusedAttention {
  Variables composite(VariableSpan x) const {
    const Variable& mask = x[3];
    Variable scores = matmul(widened(x[0]) * settings.scale, widened(x[1]), {.transb = true});
    const Variable visible = visible_keys(scores.shape(), x[0].device(), {mask, true, settings.reach});
    if (mask.defined() && mask.dtype() != Dtype::bool_) scores += widened(mask);
    Variable weights = attention_weights(scores, visible, mask.defined() || settings.reach < 0);
    if (const double ratio = settings.dropout_ratio; ratio > 0)
      weights = dropout_by(weights, dropout_mask(settings.noise, ratio, scores.shape(), scores.device()), ratio);
    return {as_dtype(matmul(weights, widened(x[2])), x[0].dtype())};
  }

  // The kernels give the mask no gradient.
  bool supports(VariableSpan x) const {
    return has_kernels<AttentionKernels>(x[0]) && x[1].size() > 0 && x[2].size() > 0 &&
           broadcasts_to(leading_sizes(x[2]), batch()) && !(records_graph() && requires_grad(x[3])) &&
           static_cast<float>(settings.dropout_ratio) < 1;
  }

  Arrays forward(VariableSpan x) {
    Arrays results = launch<&AttentionKernels::attend>("attend", x[0].device(), whole(x[0]), whole(x[1]), whole(x[2]),
                                                       whole_mask(x[3]), settings);
    if (results.size() < 2) return results;
    sums = results[1];
    retain = retain_inputs | retain_output;
    return {results[0]};
  }

  Arrays backward(const BackwardContext& c) const {
    const Variable x[] = {c.input(0), c.input(1), c.input(2), c.input(3)};
    Arrays gradients = launch<&AttentionKernels::attend_grad>(
        "attend_grad", x[0].device(), whole(x[0]), whole(x[1]), whole(x[2]), whole_mask(x[3]), c.grad_output().array(),
        sums.defined() ? c.output().array() : Array(), sums, settings);
    for (int i = 0; i < gradients.size(); ++i) gradients[i] = unbroadcast(std::move(gradients[i]), c, i).array();
    return gradients;
  }

  Shape batch() const { return part(scores_shape, 0, scores_shape.ndim() - 2); }

  // These two broadcast the inputs for the kernels.
  Array whole(const Variable& x) const {
    const Shape shape = join(batch(), {x.shape()[-2], x.shape()[-1]});
    return shape == x.shape() ? x.array() : x.array().broadcast_to(shape);
  }
  Array whole_mask(const Variable& mask) const {
    if (!mask.defined()) return {};
    const Dtype dtype = mask.dtype() == Dtype::bool_ ? Dtype::bool_ : accumulator_dtype(mask.dtype());
    return mask.array().astype(dtype).broadcast_to(scores_shape);
  }

  Shape scores_shape;
  AttentionSettings settings = {};
  Array sums = {};
  Retain retain = retain_inputs;
};

// Hides the keys at which `is_hidden` is true, besides those that the optional mask hides.
Variable with_hidden(const Variable& mask, const Variable& is_hidden) {
  if (!mask.defined()) return is_hidden == 0;
  return mask.dtype() == Dtype::bool_ ? mask & (is_hidden == 0) : where(is_hidden, -infinity, mask);
}

// Turns the offset and the window into a mask. An exported graph must apply them at lengths where its example does not.
AttentionOptions as_mask(AttentionOptions options, const Shape& scores, const Device& device) {
  const auto up_to = [&](std::int64_t offset) { return triangle_mask(scores[-2], scores[-1], offset, device); };
  const std::int64_t offset = std::max<std::int64_t>(options.causal_offset, -INT32_MAX);
  options.mask = with_hidden(
      options.mask, options.window ? ~up_to(offset) | up_to(offset - std::min<std::int64_t>(*options.window, INT32_MAX))
                                   : ~up_to(offset));
  options.is_causal = false;
  options.window.reset();
  return options;
}

// Attention within a sliding window, for the `count` queries from `first` on. It passes on only the keys that they see.
Variable attend_within_window(const Variable& query, const Variable& key, const Variable& value,
                              AttentionOptions options, std::int64_t first, std::int64_t count) {
  const std::int64_t keys = key.shape()[-2];
  const std::int64_t window = *std::exchange(options.window, {});
  const std::int64_t place = first + options.causal_offset;  // the key that belongs to the first query
  const std::int64_t start = std::clamp<std::int64_t>(place - window + 1, 0, keys - 1);
  const std::int64_t size = std::clamp<std::int64_t>(place + count - start, 1, keys - start);
  options.causal_offset = place - start;
  Variable& mask = options.mask;
  if (mask.defined() && mask.ndim() >= 1 && mask.shape()[-1] != 1) mask = narrow(mask, mask.ndim() - 1, start, size);
  if (mask.defined() && mask.ndim() >= 2 && mask.shape()[-2] != 1) mask = narrow(mask, mask.ndim() - 2, first, count);
  if (options.causal_offset + count > window)
    mask = with_hidden(mask, lower_triangle(count, size, options.causal_offset - window, query.device()));
  return scaled_dot_product_attention(narrow(query, query.ndim() - 2, first, count),
                                      narrow(key, key.ndim() - 2, start, size),
                                      narrow(value, value.ndim() - 2, start, size), options);
}

// Taking the queries in blocks keeps the time and the masks proportional to the length, and not to its square.
Variable attend_by_windows(const Variable& query, const Variable& key, const Variable& value,
                           const AttentionOptions& options) {
  const std::int64_t queries = query.shape()[-2];
  const std::int64_t block = std::clamp<std::int64_t>(*options.window / 2, 64, 1024);
  std::vector<Variable> parts;
  for (std::int64_t first = 0; first < queries; first += block)
    parts.push_back(attend_within_window(query, key, value, options, first, std::min(block, queries - first)));
  return parts.size() == 1 ? parts[0] : concat(parts, -2);
}

}  // namespace

Variable scaled_dot_product_attention(const Variable& query, const Variable& key, const Variable& value,
                                      const AttentionOptions& options) {
  FusedAttention fused{check_attention(query, key, value, options.mask)};
  check_dropout_ratio(attention, options.dropout);
  if (options.window) {
    check_positive(attention, "the window", static_cast<double>(*options.window));
    if (!options.is_causal) fail<ValueError>("{}: a window needs is_causal", attention);
  }
  if (!may_fuse_layers() && options.is_causal && (options.window || options.causal_offset != 0))
    return scaled_dot_product_attention(query, key, value, as_mask(options, fused.scores_shape, query.device()));
  if (options.window && options.causal_offset > *options.window - query.shape()[-2] &&
      fused.scores_shape.total_size() > 0)
    return attend_by_windows(query, key, value, options);
  AttentionSettings& settings = fused.settings;
  const std::int64_t keys = key.shape()[-2];
  settings.reach = options.is_causal ? std::clamp(options.causal_offset, -query.shape()[-2], keys) : keys;
  settings.scale = options.scale.value_or(1 / std::sqrt(std::max(static_cast<double>(query.shape()[-1]), 1.0)));
  if (is_training() && options.dropout > 0) {
    settings.dropout_ratio = options.dropout;
    settings.noise = reserve_dropout(fused.scores_shape.total_size());
  }
  return apply_fused(attention, fused, {narrowed(query), narrowed(key), narrowed(value), options.mask})[0];
}

}  // namespace catena::functions
