// Byte-pair encoding (BPE) starts from single characters, and keeps joining the two neighbours whose merge was learned
// earliest.
#include <queue>
#include <unordered_map>

#include "text/tokenizer/components.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {
namespace {

class BytePairs {
 public:
  BytePairs(const Settings& model, std::shared_ptr<const Vocabulary> vocabulary)
      : vocabulary_(std::move(vocabulary)),
        prefix_(model.get<std::string>("continuing_subword_prefix", "")),
        suffix_(model.get<std::string>("end_of_word_suffix", "")),
        fuses_unknown_(model.get("fuse_unk", false)),
        has_byte_fallback_(model.get("byte_fallback", false)),
        prefers_whole_words_(model.get("ignore_merges", false)) {
    model.expect("dropout", 0);
    if (model.has("unk_token")) unknown_ = id_of(model, "unk_token", model.get<std::string>("unk_token"));
    if (!model.at("merges").is_array()) model.refuse("merges", "must be a list");
    for (std::int32_t rank = 0; const Json& merge : model.at("merges")) {
      const auto [first, second] = parts_of(model, merge);
      const std::string joined = first + second.substr(std::min(prefix_.size(), second.size()));
      merges_[key_of(id_of(model, "merges", first), id_of(model, "merges", second))] = {rank++,
                                                                                        id_of(model, "merges", joined)};
    }
  }

  void operator()(std::string_view word, const Forbidden& forbidden, TokenIds& ids) const {
    if (const auto whole = prefers_whole_words_ ? vocabulary_->find(word) : std::nullopt; whole && !forbidden(*whole)) {
      ids.push_back(*whole);
      return;
    }
    merge(characters_of(word, forbidden), forbidden, ids);
  }

 private:
  struct Merge {
    std::int32_t rank;
    std::int32_t id;
  };

  static std::uint64_t key_of(std::int32_t first, std::int32_t second) {
    return static_cast<std::uint64_t>(first) << 32U | static_cast<std::uint32_t>(second);
  }

  // A merge is a list of two tokens, or in older files the two with a space between them.
  static std::pair<std::string, std::string> parts_of(const Settings& model, const Json& merge) {
    if (merge.is_array() && merge.size() == 2)
      return model.converted<std::pair<std::string, std::string>>(merge, "merges");
    const std::string line = merge.is_string() ? merge.get<std::string>() : "";
    if (std::ranges::count(line, ' ') != 1)
      model.refuse("merges", format("has {}, which is not two tokens", merge.dump()));
    return {line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1)};
  }

  std::int32_t id_of(const Settings& model, const std::string& key, const std::string& token) const {
    const std::optional<std::int32_t> id = vocabulary_->find(token);
    if (!id) model.refuse(key, format("needs the token {}, which the vocabulary lacks", Json(token).dump()));
    return *id;
  }

  // As in Hugging Face's library, a character without a token is dropped if the model has nothing to put in its place,
  // and the unknown token comes after any bytes that follow it.
  TokenIds characters_of(std::string_view word, const Forbidden& forbidden) const {
    TokenIds ids;
    ids.reserve(word.size());
    bool owes_unknown = false;
    std::string token;
    for (std::size_t at = 0, size = 0; at < word.size(); at += size) {
      size = character_size(word[at]);
      token.assign(at > 0 ? std::string_view(prefix_) : "").append(word.substr(at, size));
      if (at + size == word.size()) token += suffix_;
      if (const std::optional<std::int32_t> id = vocabulary_->find(token); id && !forbidden(*id)) {
        if (std::exchange(owes_unknown, false)) ids.push_back(unknown_);
        ids.push_back(*id);
      } else if (!(has_byte_fallback_ && append_byte_tokens(*vocabulary_, token, ids)) && unknown_ >= 0) {
        if (std::exchange(owes_unknown, true) && !fuses_unknown_) ids.push_back(unknown_);
      }
    }
    if (owes_unknown) ids.push_back(unknown_);
    return ids;
  }

  // The symbols form a linked list, and a heap holds the possible merges, so a long word takes no quadratic time.
  void merge(TokenIds symbols, const Forbidden& forbidden, TokenIds& ids) const {
    const std::size_t end = symbols.size();
    std::vector<std::pair<std::size_t, std::size_t>> links(end);  // the symbol before, and the one after
    for (std::size_t i = 0; i < end; ++i) links[i] = {i - 1, i + 1};
    const auto merge_at = [&](std::size_t at) -> const Merge* {
      if (at >= end || symbols[at] < 0 || links[at].second == end) return nullptr;
      const auto found = merges_.find(key_of(symbols[at], symbols[links[at].second]));
      return found != merges_.end() && !forbidden(found->second.id) ? &found->second : nullptr;
    };
    using Candidate = std::tuple<std::int32_t, std::size_t, std::int32_t>;  // the rank, the place and the result
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](std::size_t at) {
      if (const Merge* found = merge_at(at)) candidates.emplace(found->rank, at, found->id);
    };
    for (std::size_t i = 0; i < end; ++i) consider(i);
    while (!candidates.empty()) {
      const auto [rank, at, id] = candidates.top();
      candidates.pop();
      if (const Merge* current = merge_at(at); current == nullptr || current->id != id) continue;
      symbols[at] = id;
      symbols[links[at].second] = -1;
      links[at].second = links[links[at].second].second;
      if (links[at].second < end) links[links[at].second].first = at;
      consider(links[at].first);
      consider(at);
    }
    for (std::size_t at = 0; at < end; at = links[at].second) ids.push_back(symbols[at]);
  }

  std::shared_ptr<const Vocabulary> vocabulary_;
  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool has_byte_fallback_;
  bool prefers_whole_words_;
  std::int32_t unknown_ = -1;
  std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace

WordModel read_byte_pairs(const Settings& model) {
  const auto vocabulary = std::make_shared<const Vocabulary>(model);
  return {vocabulary, BytePairs(model, vocabulary)};
}

}  // namespace catena::detail
