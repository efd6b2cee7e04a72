#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace catena::detail {

/// Removes spaces, tabs, line ends and no-break spaces from both ends.
std::string_view trimmed(std::string_view text);
/// Converts the letters A to Z to lower case, whatever the locale.
std::string lower_ascii(std::string_view text);
/// Splits text at LF, CRLF or CR. The lines do not include those.
std::vector<std::string_view> lines_of(std::string_view text);
/// Lists up to `most` names for a message, as in "'a', 'b' and 3 more".
std::string quoted_list(const std::vector<std::string>& names, std::size_t most = 20);

/// Returns the integer that the whole text spells, or nothing if it spells none that fits `Number`.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// Is std::from_chars for a double, which some standard libraries lack.
std::from_chars_result double_from_chars(std::string_view text, double& value);

/// Returns the text as valid UTF-8 on one line: control characters and invalid bytes become escapes such as "\x0a".
std::string displayable(std::string_view text);
/// Returns the number of code points, or of bytes if the text is not valid UTF-8.
std::size_t character_count(std::string_view text);
/// Returns the displayable text, escaped so that it is safe between XML tags and in attributes.
std::string xml_text(std::string_view text);

}  // namespace catena::detail
