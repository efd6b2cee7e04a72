#include "text/tokenizer/added_tokens.hpp"

#include "text/unicode/characters.hpp"

namespace catena::detail {

AddedTokenFinder::AddedTokenFinder(std::vector<AddedToken> tokens, const std::vector<std::string>& spellings)
    : tokens_(std::move(tokens)), tree_(spellings) {
  if (std::ranges::any_of(tokens_, &AddedToken::is_single_word)) word_character_ = regex_pattern(R"([\w\u200c\u200d])");
}

bool AddedTokenFinder::stands_alone(std::string_view text, TextSpan match) const {
  std::string neighbours;
  if (match.start > 0) append_character(neighbours, last_character(text.substr(0, match.start)));
  if (match.end < text.size()) neighbours += text.substr(match.end, character_size(text[match.end]));
  return word_character_(neighbours).empty();
}

void AddedTokenFinder::split(std::string_view text, bool is_first, bool skips_special, TokenIds& ids,
                             const TakePiece& take) const {
  std::size_t done = 0;
  for (TextSpan match{0, 0}; match.start < text.size() && !tokens_.empty(); match.start = match.end) {
    const AddedToken* token = nullptr;
    match.end = match.start + character_size(text[match.start]);
    tree_.for_each_prefix(text.substr(match.start), [&](std::size_t size, std::int32_t index) {
      token = &tokens_[static_cast<std::size_t>(index)];
      match.end = match.start + size;
    });
    if (token == nullptr || (skips_special && token->is_special) ||
        (token->is_single_word && !stands_alone(text, match)))
      continue;
    const std::string_view before = TextSpan{std::min(done, match.start), match.start}.of(text);
    const std::string_view kept = token->strips_left ? without_trailing_space(before) : before;
    if (!kept.empty()) take(kept, is_first && done == 0);
    ids.push_back(token->id);
    done = token->strips_right ? text.size() - without_leading_space(text.substr(match.end)).size() : match.end;
  }
  if (done < text.size()) take(text.substr(done), is_first && done == 0);
}

}  // namespace catena::detail
