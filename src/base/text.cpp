#include "base/text.hpp"

#include <algorithm>
#include <bit>
#include <locale>

#include "base/fail.hpp"
#include "base/unicode.hpp"

#ifdef CATENA_WITH_FAST_FLOAT
#include <fast_float/fast_float.h>
#endif

namespace catena::detail {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\u00a0";
  const auto is_blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space)))
    text.remove_prefix(is_blank(text.front()) ? 1 : no_break_space.size());
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space)))
    text.remove_suffix(is_blank(text.back()) ? 1 : no_break_space.size());
  return text;
}

std::string lower_ascii(std::string_view text) {
  std::string lower(text);
  std::use_facet<std::ctype<char>>(std::locale::classic()).tolower(lower.data(), lower.data() + lower.size());
  return lower;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto* end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
    text.remove_prefix(lines.emplace_back(text.begin(), end).size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

std::string quoted_list(const std::vector<std::string>& names, std::size_t most) {
  std::string list = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i)
    list += format("{}'{}'", i > 0 ? ", " : "", displayable(names[i]));
  return names.size() > most ? format("{} and {} more", list, names.size() - most) : list;
}

std::from_chars_result double_from_chars(std::string_view text, double& value) {
#ifdef CATENA_WITH_FAST_FLOAT
  using fast_float::from_chars;
#else
  using std::from_chars;
#endif
  const auto result = from_chars(text.data(), text.data() + text.size(), value);
  return {result.ptr, result.ec};
}

std::string displayable(std::string_view text) {
  const auto is_shown = [](char32_t code) {
    return code >= 0x20 && (code < 0x7f || code >= 0xa0) && (code | 1U) != 0xffff;
  };
  std::string shown;
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text[0]);
    const std::string_view letter = text.substr(0, static_cast<std::size_t>(std::max(std::countl_one(lead), 1)));
    const std::optional<std::u32string> codes = to_utf32(letter);
    const bool is_fine = codes && is_shown(codes->front());
    shown += is_fine ? std::string(letter) : format("\\x{:02x}", lead);
    text.remove_prefix(is_fine ? letter.size() : 1);
  }
  return shown;
}

std::size_t character_count(std::string_view text) {
  const std::optional<std::u32string> codes = to_utf32(text);
  return codes ? codes->size() : text.size();
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : displayable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return escaped;
}

}  // namespace catena::detail
