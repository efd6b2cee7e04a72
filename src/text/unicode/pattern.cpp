#include "text/unicode/pattern.hpp"

#include "base/fail.hpp"
#include "text/unicode/characters.hpp"

namespace catena::detail {

Pattern literal_pattern(std::string literal) {
  if (literal.empty()) return regex_pattern("");
  return [literal = std::move(literal)](std::string_view text) {
    std::vector<TextSpan> matches;
    for (std::size_t at = 0; (at = text.find(literal, at)) != std::string_view::npos; at += literal.size())
      matches.push_back({at, at + literal.size()});
    return matches;
  };
}

Pattern character_pattern(std::function<bool(char32_t)> matches) {
  return [matches = std::move(matches)](std::string_view text) {
    std::vector<TextSpan> found;
    for (std::string_view rest = text; !rest.empty();) {
      const std::size_t start = text.size() - rest.size();
      if (matches(take_character(rest))) found.push_back({start, text.size() - rest.size()});
    }
    return found;
  };
}

#ifndef CATENA_WITH_TOKENIZERS
Pattern regex_pattern(std::string_view /*expression*/) {
  fail<FileError>("this Catena was built without tokenizers; they need CATENA_TOKENIZERS and PCRE2");
}
#endif

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view replacement) {
  std::string replaced;
  std::size_t done = 0;
  for (const TextSpan& match : pattern(text))
    replaced.append(TextSpan{std::exchange(done, match.end), match.start}.of(text)).append(replacement);
  return replaced.append(text.substr(done));
}

}  // namespace catena::detail
