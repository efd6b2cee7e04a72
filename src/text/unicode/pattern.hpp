#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace catena::detail {

/// A range of bytes in a text.
struct TextSpan {
  std::size_t start;
  std::size_t end;

  std::string_view of(std::string_view text) const { return text.substr(start, end - start); }
};

/// Returns the matches in a valid UTF-8 text, from left to right and without overlap.
using Pattern = std::function<std::vector<TextSpan>(std::string_view text)>;

Pattern literal_pattern(std::string literal);
/// Each character for which `matches` holds is a match of its own.
Pattern character_pattern(std::function<bool(char32_t)> matches);
/// Compiles a regular expression in Oniguruma's syntax, which tokenizer.json uses. Throws a ValueError if it is
/// invalid, or uses something that has another meaning in PCRE2.
Pattern regex_pattern(std::string_view expression);

std::string replace_all(std::string_view text, const Pattern& pattern, std::string_view replacement);

}  // namespace catena::detail
