// A Unigram model gives each token a log-probability, and finds the likeliest way to cut a word (Viterbi's algorithm).
#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

struct Unigrams {
  // The last token of the best way to cut the start of a word.
  struct Cut {
    double score = 0;
    std::size_t size = 0;
    std::int32_t id = 0;
  };

  void operator()(std::string_view word, const Forbidden& forbidden, TokenIds& ids) const {
    const std::vector<Cut> cuts = best_cuts(word, forbidden);
    const auto first = std::ssize(ids);
    // The tokens are found from the last to the first. A run of unknown characters becomes one token, or its bytes.
    for (std::size_t end = word.size(), start = 0; end > 0; end = start) {
      start = end - cuts[end].size;
      if (cuts[end].id != unknown) {
        ids.push_back(cuts[end].id);
        continue;
      }
      while (start > 0 && cuts[start].id == unknown) start -= cuts[start].size;
      const std::string_view run = word.substr(start, end - start);
      const std::optional<std::int32_t> whole = vocabulary->find(run);
      if (TokenIds bytes; !whole && has_byte_fallback && append_byte_tokens(*vocabulary, run, bytes)) {
        ids.insert(ids.end(), bytes.rbegin(), bytes.rend());
      } else if (unknown < 0) {
        fail<ValueError>("the tokenizer has no token for '{}', and no unknown token", run);
      } else {
        ids.push_back(whole && !forbidden(*whole) ? *whole : unknown);
      }
    }
    std::reverse(ids.begin() + first, ids.end());
  }

  std::vector<Cut> best_cuts(std::string_view word, const Forbidden& forbidden) const {
    std::vector<Cut> cuts(word.size() + 1);
    for (std::size_t start = 0, step = 0; start < word.size(); start += step) {
      step = character_size(word[start]);
      const auto consider = [&](std::size_t size, std::int32_t id, double score) {
        Cut& best = cuts[start + size];
        if (best.size == 0 || cuts[start].score + score > best.score) best = {cuts[start].score + score, size, id};
      };
      bool is_known = false;
      vocabulary->tree.for_each_prefix(word.substr(start), [&](std::size_t size, std::int32_t id) {
        if (forbidden(id)) return;
        consider(size, id, scores[static_cast<std::size_t>(id)]);
        is_known = is_known || size == step;
      });
      if (!is_known) consider(step, unknown, unknown_score);
    }
    return cuts;
  }

  std::shared_ptr<const Vocabulary> vocabulary;
  std::vector<double> scores;
  std::int32_t unknown;
  double unknown_score;
  bool has_byte_fallback;
};

}  // namespace

WordModel read_unigrams(const Settings& model) {
  constexpr double unknown_penalty = 10;  // SentencePiece's
  std::vector<std::string> tokens;
  std::vector<double> scores;
  for (const Json& entry : model.at("vocab")) {
    std::tie(tokens.emplace_back(), scores.emplace_back()) =
        model.converted<std::pair<std::string, double>>(entry, "vocab");
  }
  if (tokens.empty()) model.refuse("vocab", "is empty");
  const std::int32_t unknown = model.get("unk_id", -1);
  if (model.has("unk_id") && (unknown < 0 || unknown >= std::ssize(tokens)))
    model.refuse("unk_id", "is not in the vocabulary");
  const auto vocabulary = std::make_shared<const Vocabulary>(std::move(tokens));
  return {vocabulary, Unigrams{vocabulary, scores, unknown, std::ranges::min(scores) - unknown_penalty,
                               model.get("byte_fallback", false)}};
}

}  // namespace catena::detail
