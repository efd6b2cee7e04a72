#include "text/unicode/characters.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace catena::detail {
namespace {

struct CodeRange {
  char32_t first;
  char32_t last;
};
struct CasePair {
  char32_t upper;
  char32_t lower;
};
struct NamedRange {
  CodeRange codes;
  std::string_view name;
};

#include "text/unicode/tables.inc"

constexpr CodeRange white_space_codes[] = {{0x9, 0xd},       {0x20, 0x20},     {0x85, 0x85},     {0xa0, 0xa0},
                                           {0x1680, 0x1680}, {0x2000, 0x200a}, {0x2028, 0x2029}, {0x202f, 0x202f},
                                           {0x205f, 0x205f}, {0x3000, 0x3000}};

bool is_among(std::span<const CodeRange> ranges, char32_t code) {
  if (code < ranges[0].first) return false;
  const auto range = std::ranges::lower_bound(ranges, code, {}, &CodeRange::last);
  return range != ranges.end() && range->first <= code;
}

// Returns the size of the first character, or a negative number if it is invalid.
std::ptrdiff_t read_character(std::string_view bytes, utf8proc_int32_t& code) {
  return utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()), std::ssize(bytes), &code);
}

// Returns how many bytes one U+FFFD stands for: the longest start of the broken character that a valid one could have.
std::size_t broken_size(std::string_view bytes) {
  std::size_t size = 1;
  for (utf8proc_int32_t code = 0; size < std::min<std::size_t>(bytes.size(), 3); ++size) {
    if (read_character(std::string(bytes.substr(0, size + 1)) + "\x80\x80", code) < 0) break;
  }
  return size;
}

// Appends decomposed characters in their normal form, and empties the list. utf8proc's own ordering of marks takes
// quadratic time.
void append_normalized(std::string& text, std::vector<utf8proc_int32_t>& codes, bool is_composed) {
  const auto rank = [](utf8proc_int32_t code) { return utf8proc_get_property(code)->combining_class; };
  std::vector<std::tuple<int, std::size_t, utf8proc_int32_t>> marks;
  for (std::size_t end = 0; end <= codes.size(); ++end) {
    if (end < codes.size() && rank(codes[end]) != 0) {
      marks.emplace_back(rank(codes[end]), end, codes[end]);
      continue;
    }
    std::ranges::sort(marks);
    for (std::size_t at = end; !marks.empty(); marks.pop_back()) codes[--at] = std::get<2>(marks.back());
  }
  if (is_composed) {
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    codes.resize(static_cast<std::size_t>(utf8proc_normalize_utf32(codes.data(), std::ssize(codes), options)));
  }
  for (const utf8proc_int32_t code : codes) append_character(text, static_cast<char32_t>(code));
  codes.clear();
}

constexpr bool is_visible_byte(char32_t byte) { return (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte != 0xad); }

// A byte that is visible in Latin-1 is spelled as itself, and the others take the characters from U+0100 on.
constexpr std::array<char32_t, 256> byte_spellings = [] {
  std::array<char32_t, 256> spellings{};
  for (char32_t byte = 0, spare = 256; byte < 256; ++byte) spellings[byte] = is_visible_byte(byte) ? byte : spare++;
  return spellings;
}();

}  // namespace

char32_t take_character(std::string_view& text) {
  utf8proc_int32_t code = static_cast<unsigned char>(text[0]);
  text.remove_prefix(code < 0x80 ? 1 : static_cast<std::size_t>(read_character(text, code)));
  return static_cast<char32_t>(code);
}

char32_t last_character(std::string_view text) {
  std::size_t start = text.size() - 1;
  while (static_cast<unsigned char>(text[start]) >> 6U == 2) --start;
  text.remove_prefix(start);
  return take_character(text);
}

void append_character(std::string& text, char32_t code) {
  if (code < 0x80) {
    text.push_back(static_cast<char>(code));
    return;
  }
  utf8proc_uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes));
}

std::size_t valid_utf8_size(std::string_view bytes) {
  std::size_t size = 0;
  for (utf8proc_int32_t code = 0; size < bytes.size(); size += character_size(bytes[size])) {
    if (static_cast<unsigned char>(bytes[size]) >= 0x80 && read_character(bytes.substr(size), code) < 0) break;
  }
  return size;
}

std::string repaired_utf8(std::string_view bytes) {
  std::string text;
  while (true) {
    const std::size_t valid = valid_utf8_size(bytes);
    text += bytes.substr(0, valid);
    if (valid == bytes.size()) return text;
    text += replacement_character;
    bytes.remove_prefix(valid + broken_size(bytes.substr(valid)));
  }
}

bool is_white_space(char32_t code) { return (code <= 0x20 || code >= 0x85) && is_among(white_space_codes, code); }
bool is_number(char32_t code) { return is_among(number_codes, code); }
bool is_punctuation(char32_t code) { return is_among(punctuation_codes, code); }
bool is_mark(char32_t code) { return is_among(mark_codes, code); }
bool is_control(char32_t code) { return is_among(control_codes, code); }
bool is_accent(char32_t code) { return is_among(accent_codes, code); }
bool is_ideograph(char32_t code) { return is_among(ideograph_codes, code); }

std::string_view without_leading_space(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_white_space(take_character(rest));) text = rest;
  return text;
}

std::string_view without_trailing_space(std::string_view text) {
  while (!text.empty() && is_white_space(last_character(text))) {
    const char32_t code = last_character(text);
    text.remove_suffix(code < 0x800 ? 1 + std::size_t{code >= 0x80} : 3);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    const auto* const newer = std::ranges::lower_bound(newer_capitals, code, {}, &CasePair::upper);
    const bool is_newer = newer != std::end(newer_capitals) && newer->upper == code;
    append_character(
        lower, is_newer ? newer->lower : static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))));
    if (code == U'\u0130') lower += "\u0307";  // the only capital that becomes two characters
  }
  return lower;
}

std::string in_normal_form(std::string_view text, NormalForm form) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  constexpr char32_t archaic_vowel = 0x11a7;  // utf8proc before 2.9 takes it for an empty final of a Hangul syllable
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (form.is_compatible ? UTF8PROC_COMPAT : 0));
  std::string normal;
  std::vector<utf8proc_int32_t> codes;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    if (is_among(unnormalized_codes, code) || code == archaic_vowel) {
      append_normalized(normal, codes, form.is_composed);
      append_character(normal, code);
      continue;
    }
    utf8proc_int32_t parts[32];  // the longest decomposition has 18
    int unused = 0;
    codes.insert(codes.end(), parts,
                 parts + utf8proc_decompose_char(static_cast<utf8proc_int32_t>(code), parts, std::ssize(parts), options,
                                                 &unused));
  }
  append_normalized(normal, codes, form.is_composed);
  return normal;
}

std::string_view take_grapheme(std::string_view& text) {
  const std::string_view whole = text;
  utf8proc_int32_t state = 0;
  auto last = static_cast<utf8proc_int32_t>(take_character(text));
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const auto next = static_cast<utf8proc_int32_t>(take_character(rest));
    if (utf8proc_grapheme_break_stateful(std::exchange(last, next), next, &state)) break;
  }
  return whole.substr(0, whole.size() - text.size());
}

bool is_known_script(std::string_view name) { return std::ranges::count(known_scripts, name) > 0; }

std::string newer_members_of(std::string_view property) {
  const bool is_script = is_known_script(property);
  std::string members;
  for (const auto& [codes, name] : is_script ? std::span<const NamedRange>(newer_scripts) : newer_categories) {
    if (is_script ? name == property : name.starts_with(property))
      members += format("\\x{{{:x}}}-\\x{{{:x}}}", std::uint32_t{codes.first}, std::uint32_t{codes.last});
  }
  return members;
}

void append_spelled_bytes(std::string& text, std::string_view bytes) {
  for (const char byte : bytes) append_character(text, byte_spellings[static_cast<unsigned char>(byte)]);
}

std::string bytes_spelled_by(std::string_view token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const auto* const found = std::ranges::find(byte_spellings, take_character(rest));
    if (found == byte_spellings.end()) return std::string(token);
    bytes += static_cast<char>(found - byte_spellings.begin());
  }
  return bytes;
}

}  // namespace catena::detail
