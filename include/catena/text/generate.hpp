#pragma once

#include <catena/core/random.hpp>
#include <catena/links/attention.hpp>
#include <catena/text/tokenizer.hpp>
#include <functional>

// catena.hpp does not include this header.
namespace catena {

/// The optional inputs of a LanguageModel.
struct LanguageInputs {
  /// For padded texts, (batch, cached and new tokens): true for a token, and false for padding.
  Variable mask = {};
  /// The KV caches, one for each layer, if the tokens continue earlier ones. An empty list starts new texts.
  std::vector<L::KeyValueCache>* caches = nullptr;
  /// If true, the model computes the logits of the last position only, (batch, 1, vocabulary).
  bool last_only = false;
};

/// The base of models that predict the next token. `generate` works with any of them.
class LanguageModel : public Chain {
 public:
  /// Maps integer tokens (batch, length) to the logits of the token after each, (batch, length, vocabulary).
  virtual Variable forward(const Variable& tokens, const LanguageInputs& inputs) = 0;
  /// See the other `forward`.
  Variable forward(const Variable& tokens) { return forward(tokens, {}); }
  Variable operator()(const Variable& tokens, const LanguageInputs& inputs = {});

 protected:
  /// Returns the positions of `tokens` in their texts, (length,) or with a mask (batch, length). Padding does not
  /// count.
  static Variable positions_of(const Variable& tokens, const LanguageInputs& inputs);
};

/// Options for `generate`. A token is drawn from those that pass both `top_k` and, after that, `top_p`.
struct GenerateOptions {
  /// The most tokens to add to a prompt.
  std::int64_t max_tokens = 64;
  /// The divisor of the logits. At 0, the likeliest token is taken (greedy decoding).
  double temperature = 0;
  /// Keeps only this many of the likeliest tokens.
  std::optional<std::int64_t> top_k = {};
  /// Keeps only the likeliest tokens whose probabilities together reach this value (nucleus sampling).
  double top_p = 1;
  /// The tokens that end a text. They are not part of the result.
  TokenIds stop_tokens = {};
  /// For streaming: gets each new token and the index of its prompt. If it returns false, that text ends with the
  /// token.
  std::function<bool(std::int32_t token, std::size_t prompt)> on_token = {};
  /// For a conversation: the KV caches of the text that a single prompt continues. Afterwards they also hold the prompt
  /// and the result. If `generate` throws, they are unchanged.
  std::vector<L::KeyValueCache>* caches = nullptr;
  /// The source of randomness. The default is the thread's generator.
  Generator* generator = nullptr;
};

/// Returns the tokens with which the model continues a prompt. It runs in evaluation mode, and records no graph.
///
///     TokenIds reply = generate(model, tokenizer.encode("Once upon a time"), {.temperature = 0.7, .top_p = 0.9});
TokenIds generate(LanguageModel& model, const TokenIds& prompt, const GenerateOptions& options = {});
/// Continues several prompts of any lengths in one batch.
std::vector<TokenIds> generate_batch(LanguageModel& model, const std::vector<TokenIds>& prompts,
                                     const GenerateOptions& options = {});

}  // namespace catena
