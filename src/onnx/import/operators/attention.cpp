#include <catena/functions/activation.hpp>
#include <catena/functions/attention.hpp>
#include <cmath>

#include "onnx/import/operators/common.hpp"

namespace catena::detail::importer {
namespace {

// Turns (batch, length, heads * size) into (batch, heads, length, size). An input with four axes is that already.
Variable split_heads(const Variable& x, std::int64_t heads) {
  if (x.ndim() == 4) return x;
  check_ndim("the operator", "an input", x.array(), 3);
  if (heads < 1) fail<ValueError>("an input with three axes needs the number of its heads");
  return F::swapaxes(F::reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}), 1, 2);
}

Variable join_heads(const Variable& y) {
  return F::reshape(F::swapaxes(y, 1, 2), {y.shape()[0], y.shape()[2], y.shape()[1] * y.shape()[3]});
}

// Repeats each head, along axis 1, until there are that many.
Variable with_heads(const Variable& x, std::int64_t heads) {
  const std::int64_t own = x.shape()[1];
  if (own != heads && (own == 0 || heads % own != 0)) fail<ShapeError>("{} heads cannot share {}", heads, own);
  return own == heads ? x : F::repeat(x, heads / own, 1);
}

class AttentionOperator {
 public:
  explicit AttentionOperator(A a)
      : query_heads_(a.integer("q_num_heads", 0)),
        key_heads_(a.integer("kv_num_heads", 0)),
        left_(a.integer("left_window_size", -1)),
        right_(a.integer("right_window_size", -1)),
        shown_(a.integer("qk_matmul_output_mode", 0)),
        softcap_(a.real("softcap", 0)),
        scale_(a.has("scale") ? std::optional(a.real("scale", 1)) : std::nullopt),
        needs_doubles_(a.dtype("softmax_precision") == Dtype::float64),
        is_causal_(a.flag("is_causal")),
        shows_scores_(a.has_output(3)) {
    if (shown_ < 0 || shown_ > 3) a.refuse(format("qk_matmul_output_mode = {}", shown_));
    if (a.has_input(4) != a.has_input(5)) a.refuse("only one of past_key and past_value");
  }

  Results operator()(C c) const {
    const Variable query = split_heads(c[0], query_heads_);
    Variable key = split_heads(c[1], key_heads_);
    Variable value = split_heads(c[2], key_heads_);
    if (c.has(4)) std::tie(key, value) = std::pair(F::concat({c[4], key}, 2), F::concat({c[5], value}, 2));
    const Dtype dtype = needs_doubles_ ? Dtype::float64 : query.dtype();
    const auto prepared = [&](const Variable& x) { return F::as_dtype(with_heads(x, query.shape()[1]), dtype); };
    const bool is_simple = is_causal_ && left_ < 0 && !c.has(6) && softcap_ == 0 && !shows_scores_;
    const Variable mask = mask_for(c, query.shape()[2], key.shape()[2], is_causal_ && !is_simple, dtype);
    const auto [y, scores] =
        softcap_ != 0 || shows_scores_
            ? by_parts(prepared(query), prepared(key), prepared(value), mask)
            : std::pair(F::scaled_dot_product_attention(prepared(query), prepared(key), prepared(value),
                                                        {mask, is_simple, c.has(4) ? c[4].shape()[2] : 0, scale_}),
                        Variable());
    const auto rounded = [&](const Variable& x) { return x.defined() ? F::as_dtype(x, query.dtype()) : x; };
    return {rounded(c[0].ndim() == 3 ? join_heads(y) : y), key, value, rounded(scores)};
  }

 private:
  // Returns the terms to add to the scores, or nothing.
  Variable mask_for(C c, std::int64_t queries, std::int64_t keys, bool hides_future, Dtype dtype) const {
    Variable terms = c[3];
    const Variable zero = zeros({}, dtype, c.device());
    if (terms.defined()) {
      terms = terms.dtype() == Dtype::bool_ ? F::where(terms, zero, -HUGE_VAL) : F::as_dtype(terms, dtype);
      Ints none;
      none.resize(terms.ndim());
      Ints missing = none;
      missing[-1] = std::max<std::int64_t>(keys - terms.shape()[-1], 0);
      terms = padded(terms, none, missing, {.constant_values = -HUGE_VAL});
    }
    const auto hide = [&](const Variable& hidden) {
      terms = F::where(hidden, -HUGE_VAL, terms.defined() ? terms : zero);
    };
    const Variable places = arange(keys, {}, c.device());
    Variable own = along(arange(queries, {}, c.device()), 0, 2);
    if (c.has(6)) hide(places >= along(c[6], 0, 4));
    if (c.has(4) || c.has(6)) own = c.has(4) ? own + c[4].shape()[2] : own + along(c[6], 0, 4) - queries;
    if (hides_future || right_ >= 0) hide(places - own > (hides_future ? 0 : right_));
    if (left_ >= 0) hide(own - places > left_);
    return terms;
  }

  // Returns the result, and the scores at the stage that the node shows.
  std::pair<Variable, Variable> by_parts(const Variable& query, const Variable& key, const Variable& value,
                                         const Variable& mask) const {
    const double scale = scale_.value_or(1 / std::sqrt(static_cast<double>(query.shape()[-1])));
    Variables stages{F::matmul(F::widened(query) * scale, F::widened(key), {.transb = true})};
    stages.push_back(softcap_ != 0 ? F::tanh(stages[0] / softcap_) * softcap_ : stages[0]);
    stages.push_back(mask.defined() ? stages[1] + F::widened(mask) : stages[1]);
    const Variable sees_nothing = (F::max)(stages[2].detach(), {-1, true}) == -HUGE_VAL;
    stages.push_back(F::where(sees_nothing, 0, F::softmax(F::where(sees_nothing, 0, stages[2]), -1)));
    return {F::matmul(stages[3], F::widened(value)), stages[static_cast<int>(shown_)]};
  }

  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::int64_t left_;
  std::int64_t right_;
  std::int64_t shown_;
  double softcap_;
  std::optional<double> scale_;
  bool needs_doubles_;
  bool is_causal_;
  bool shows_scores_;
};

Kernel rotary_embedding(A a) {
  return [heads = a.integer("num_heads", 0), rotated = a.integer("rotary_embedding_dim", 0),
          is_interleaved = a.flag("interleaved")](C c) {
    const Variable x = F::widened(split_heads(c[0], heads));
    const std::int64_t size = rotated > 0 ? rotated : x.shape()[3];
    const auto table = [&](const Variable& cache) {
      const Variable rows = F::widened(c.has(3) ? F::take(cache, c[3]) : cache);
      check_ndim("the operator", "a table for the positions", rows.array(), 3);
      return F::expand_dims(rows, 1);
    };
    const Variable first = sliced(x, 3, is_interleaved ? Slice{0, size, 2} : Slice{0, size / 2});
    const Variable second = sliced(x, 3, is_interleaved ? Slice{1, size, 2} : Slice{size / 2, size});
    const auto [cosine, sine] = std::pair(table(c[1]), table(c[2]));
    const Variable pairs =
        F::stack({first * cosine - second * sine, first * sine + second * cosine}, is_interleaved ? 4 : 3);
    const Variable y = F::concat({F::reshape(pairs, join(part(x.shape(), 0, 3), size)), sliced(x, 3, {size})}, 3);
    return F::as_dtype(c[0].ndim() == 3 ? join_heads(y) : y, c[0].dtype());
  };
}

// The recurrence, token by token. Each state is (batch, heads, key size, value size).
Kernel linear_attention(A a) {
  a.ignore({"chunk_size"});
  const int rule = a.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
  if (a.has_input(4) != (rule == 0 || rule == 2) || a.has_input(5) != (rule == 0 || rule == 3))
    a.refuse("inputs that do not suit its update_rule");
  const std::int64_t key_heads = a.count("kv_num_heads");
  const std::int64_t heads = a.integer("v_num_heads", 0) == 0 ? key_heads : a.count("v_num_heads");
  return [query_heads = a.count("q_num_heads"), key_heads, heads, given = a.real("scale", 0),
          keeps_all = a.has_output(2)](C c) {
    const auto by_head = [&](int input, std::int64_t count) { return split_heads(F::widened(c[input]), count); };
    const Variable query = with_heads(by_head(0, query_heads), std::max(query_heads, heads));
    const Variable key = with_heads(by_head(1, key_heads), heads);
    const Variable value = by_head(2, heads);
    const Variable decay = c.has(4) ? F::exp(F::swapaxes(by_head(4, heads), 2, 3)) : Variable();
    const Variable rate = c.has(5) ? by_head(5, c[5].shape()[-1]) : Variable();
    const Shape shape{key.shape()[0], heads, key.shape()[3], value.shape()[3]};
    if (c.has(3)) check_shape("the operator", "past_state", c[3].array(), shape);
    Variable state = c.has(3) ? F::as_dtype(c[3], key.dtype()) : F::zeros_as(key, shape);
    // The first entries have no token, and give the results their shapes if there is none.
    std::vector<Variable> outputs{F::zeros_as(key, {shape[0], query.shape()[1], 0, shape[3]})};
    std::vector<Variable> states{F::zeros_as(key, {shape[0], 0, heads, shape[2], shape[3]})};
    for (std::int64_t t = 0; t < key.shape()[2]; ++t) {
      const auto now = [&](const Variable& x, int axis = 2) { return F::narrow(x, axis, t, 1); };
      if (decay.defined()) state *= now(decay, 3);
      const Variable change = rate.defined() ? now(rate) * (now(value) - F::exact_matmul(now(key), state)) : now(value);
      state += F::swapaxes(now(key), 2, 3) * change;
      outputs.push_back(F::exact_matmul(now(query), with_heads(state, query.shape()[1])));
      if (keeps_all) states.push_back(F::expand_dims(state, 1));
    }
    const double scale = given != 0 ? given : 1 / std::sqrt(static_cast<double>(shape[2]));
    const Dtype kept = c[c.has(3) ? 3 : 0].dtype();
    return Results{F::as_dtype(join_heads(F::concat(outputs, 2)) * scale, c[0].dtype()), F::as_dtype(state, kept),
                   F::as_dtype(F::concat(states, 1), kept)};
  };
}

constexpr Operator attention_table[] = {
    {"Attention", "xxx?xxxx", [](A a) -> Kernel { return AttentionOperator(a); }, 4},
    {"RotaryEmbedding", "xff?x", rotary_embedding},
    {"LinearAttention", "xxx?xxx", linear_attention, 3},
};

}  // namespace

Operators attention_operators() { return attention_table; }

}  // namespace catena::detail::importer
