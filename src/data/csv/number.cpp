#include "data/csv/number.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/text.hpp"

namespace catena::detail::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::array units{"%"sv, "$"sv, "€"sv, "£"sv, "¥"sv, "₹"sv};
constexpr std::array minus_signs{"-"sv, "\u2212"sv, "\u2013"sv};
constexpr std::array group_spaces{"\u00a0"sv, "\u202f"sv, "\u2009"sv, "'"sv, "\u2019"sv};
constexpr std::array missing_words{""sv,     "na"sv,   "n/a"sv, "#n/a"sv, "nan"sv, "<na>"sv,
                                   "null"sv, "none"sv, "?"sv,   "-"sv,    "."sv};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Removes one of `signs` from either end of the text, and returns it.
template <std::size_t Count>
std::string_view take_sign(std::string_view& text, const std::array<std::string_view, Count>& signs) {
  for (const std::string_view sign : signs) {
    if (!text.starts_with(sign) && !text.ends_with(sign)) continue;
    text = trimmed(text.substr(text.starts_with(sign) ? sign.size() : 0, text.size() - sign.size()));
    return sign;
  }
  return {};
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const auto [end, error] = double_from_chars(text, value);
  const bool is_whole_text = error == std::errc() && end == text.data() + text.size();
  return is_whole_text && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

// Accepts 1,234,567 and India's 12,34,567, but not a version such as 1.10.100.
bool is_well_grouped(std::string_view whole, char mark) {
  const std::size_t first = whole.find(mark);
  if (first == 0 || first > 3 || whole[0] == '0') return false;
  for (std::size_t at = first, next = 0; (next = whole.find(mark, at + 1)) != std::string_view::npos; at = next) {
    if (next - at != 4 && (next - at != 3 || mark == '.')) return false;
  }
  return whole.size() - whole.rfind(mark) == 4;
}

// Parses digits with the given decimal mark. The caller has removed the sign, and has replaced thousands separators
// other than the point and the comma by spaces.
std::optional<double> unsigned_number(std::string text, char decimal) {
  if (text.empty() || (!is_digit(text[0]) && text[0] != decimal)) return std::nullopt;
  const std::size_t end = std::min(text.find(decimal), text.size());
  const std::array marks{' ', decimal == ',' ? '.' : ',', '\0'};
  if (const std::size_t first = text.find_first_of(marks.data()); first != std::string::npos) {
    const char mark = text[first];
    if (text.rfind(mark) > end || text.find_first_of("eE") != std::string::npos ||
        text.find(marks[marks[0] == mark ? 1 : 0]) != std::string::npos ||
        !is_well_grouped(std::string_view(text).substr(0, end), mark)) {
      return std::nullopt;
    }
    std::erase(text, mark);
  }
  std::ranges::replace(text, decimal, '.');
  return plain_number(text);
}

// Reads a number as spreadsheets display it: with a unit, thousands separators, or parentheses for a minus.
Reading read_dressed_number(std::string_view cell) {
  if (cell.size() > 3 && cell.starts_with("=\"") && cell.ends_with('"')) cell = cell.substr(2, cell.size() - 3);
  Reading reading;
  reading.unit = take_sign(cell, units);
  bool is_negative = !take_sign(cell, minus_signs).empty();
  if (!is_negative && cell.starts_with('(') && cell.ends_with(')')) {  // an accountant's minus
    is_negative = true;
    cell = trimmed(cell.substr(1, cell.size() - 2));
  } else if (!is_negative && cell.starts_with('+')) {
    cell.remove_prefix(1);
  }
  if (reading.unit.empty()) reading.unit = take_sign(cell, units);

  std::string digits(cell);
  for (const std::string_view space : group_spaces) {
    for (std::size_t at = 0; (at = digits.find(space, at)) != std::string::npos;) digits.replace(at, space.size(), " ");
  }
  const auto value = [&](char decimal) -> std::optional<double> {
    const std::optional<double> size = unsigned_number(digits, decimal);
    if (!size) return std::nullopt;
    return (is_negative ? -*size : *size) / (reading.unit == "%" ? 100 : 1);
  };
  reading.with_point = value('.');
  reading.with_comma = value(',');
  return reading;
}

}  // namespace

Reading read_number(std::string_view cell) {
  // A fast path for numbers as programs print them, unless they have a point that could separate thousands.
  if (const std::optional<double> value = plain_number(cell)) {
    const std::size_t point = cell.find('.');
    if (point == std::string_view::npos) return {value, value};
    if (cell.size() - point != 4) return {value};
  }
  if (std::ranges::any_of(cell, is_digit)) return read_dressed_number(cell);
  const std::string word = lower_ascii(cell);
  if (word != "true" && word != "false") return {};
  const double truth = word == "true" ? 1 : 0;
  return {truth, truth};
}

bool is_missing(std::string_view cell) {
  return cell.size() <= 4 && std::ranges::find(missing_words, lower_ascii(cell)) != missing_words.end();
}

}  // namespace catena::detail::csv
