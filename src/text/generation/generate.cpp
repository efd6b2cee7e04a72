#include <catena/functions/activation.hpp>
#include <catena/functions/comparison.hpp>
#include <catena/functions/indexing.hpp>
#include <catena/functions/math.hpp>
#include <catena/functions/sorting.hpp>
#include <catena/text/generate.hpp>
#include <cmath>

#include "functions/common.hpp"

namespace catena {
namespace {

using detail::fail;

void check_request(const std::vector<TokenIds>& prompts, const GenerateOptions& options) {
  if (std::ranges::any_of(prompts, &TokenIds::empty)) fail<ValueError>("generate: a prompt is empty");
  if (options.caches != nullptr && prompts.size() != 1) fail<ValueError>("generate: caches go with a single prompt");
  F::check_not_negative("generate", "max_tokens", static_cast<double>(options.max_tokens));
  F::check_not_negative("generate", "the temperature", options.temperature);
  F::check_positive("generate", "top_k", static_cast<double>(options.top_k.value_or(1)));
  if (!(options.top_p > 0 && options.top_p <= 1))
    fail<ValueError>("generate: top_p is {} but must be in (0, 1]", options.top_p);
}

// Chooses a token for each row of the logits.
TokenIds choose_tokens(const Variable& logits, const GenerateOptions& options) {
  const Variable best = F::max(logits, {.axis = {1}, .keepdims = true});
  if (!std::ranges::all_of(best.array().to_vector<double>(), [](double x) { return std::isfinite(x); }))
    fail<ValueError>("generate: the model's logits are NaN or infinite");
  if (options.temperature == 0) return F::argmax(logits, 1).array().to_vector<std::int32_t>();
  const std::int64_t size = logits.shape()[1];
  const Variable scores = F::widened(logits - best) / std::max(options.temperature, 1e-30);
  if (!options.top_k && options.top_p == 1)
    return random::categorical(scores.array(), {.logits = true, .generator = options.generator})
        .to_vector<std::int32_t>();
  const auto [kept, tokens] = F::top_k(scores, std::min(options.top_k.value_or(size), size));
  Variable chances = F::softmax(kept, 1);
  if (options.top_p < 1) chances = F::where(F::cumsum(chances, 1) - chances < options.top_p, chances, 0);
  const Array ranks = random::categorical(chances.array(), {.generator = options.generator});
  return F::take_along_axis(tokens, F::expand_dims(ranks, 1), 1).array().to_vector<std::int32_t>();
}

// The prompts, padded on the left so that all end in the last column. The mask is undefined if none is padded.
std::pair<Variable, Variable> aligned_prompts(const std::vector<TokenIds>& prompts, const Device& device) {
  const auto [shortest, longest] = std::ranges::minmax(prompts, {}, &TokenIds::size);
  const Shape shape{std::ssize(prompts), std::ssize(longest)};
  const Array tokens = zeros(shape, Dtype::int32);
  const Array mask = zeros(shape, Dtype::bool_);
  for (std::int64_t row = 0; const TokenIds& prompt : prompts) {
    const Slice place{shape[1] - std::ssize(prompt)};
    tokens[{row, place}] = make_array(prompt);
    mask[{row++, place}] = true;
  }
  return {tokens.to(device), shortest.size() < longest.size() ? Variable(mask.to(device)) : Variable()};
}

}  // namespace

Variable LanguageModel::operator()(const Variable& tokens, const LanguageInputs& inputs) {
  return detail::call_link(*this, [&] { return forward(tokens, inputs); }, tokens);
}

Variable LanguageModel::positions_of(const Variable& tokens, const LanguageInputs& inputs) {
  detail::check_ndim("LanguageModel", "tokens", tokens.array(), 2);
  const std::int64_t start = inputs.caches != nullptr && !inputs.caches->empty() ? inputs.caches->front().size() : 0;
  const std::int64_t end = start + tokens.shape()[1];
  if (!inputs.mask.defined()) return arange(start, end, 1, {}, tokens.device());
  detail::check_shape("LanguageModel", "the mask", inputs.mask.array(), {tokens.shape()[0], end});
  const Variable counts = F::cumsum(F::cast(inputs.mask != 0, Dtype::int64), 1);
  return F::maximum(counts[{Slice{}, Slice{start}}] - 1, 0);
}

std::vector<TokenIds> generate_batch(LanguageModel& model, const std::vector<TokenIds>& prompts,
                                     const GenerateOptions& options) {
  check_request(prompts, options);
  if (prompts.empty()) return {};
  const EvalMode evaluating;
  const NoBackprop no_graph;
  std::vector<L::KeyValueCache> caches = options.caches != nullptr ? *options.caches : std::vector<L::KeyValueCache>();
  auto [tokens, mask] = aligned_prompts(prompts, model.device());
  const Shape column{std::ssize(prompts), 1};
  std::vector<TokenIds> results(prompts.size());
  std::vector<bool> is_open(prompts.size(), options.max_tokens > 0);
  const auto any_is_open = [&] { return std::ranges::count(is_open, true) > 0; };
  bool is_cached = false;  // whether the caches hold all that the first text has so far
  while (any_is_open()) {
    const TokenIds chosen = choose_tokens(model(tokens, {mask, &caches, true})[{Slice{}, -1}], options);
    is_cached = std::ranges::count(options.stop_tokens, chosen[0]) > 0;
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      is_open[row] = is_open[row] && std::ranges::count(options.stop_tokens, chosen[row]) == 0;
      if (!is_open[row]) continue;
      results[row].push_back(chosen[row]);
      is_open[row] =
          (!options.on_token || options.on_token(chosen[row], row)) && std::ssize(results[row]) < options.max_tokens;
    }
    tokens = make_array(chosen, column, model.device());
    if (mask.defined()) mask = F::concat({mask, ones(column, Dtype::bool_, model.device())}, 1);
  }
  if (options.caches == nullptr) return results;
  if (!is_cached) model(tokens, {{}, &caches, true});
  *options.caches = std::move(caches);
  return results;
}

TokenIds generate(LanguageModel& model, const TokenIds& prompt, const GenerateOptions& options) {
  return generate_batch(model, {prompt}, options)[0];
}

}  // namespace catena
